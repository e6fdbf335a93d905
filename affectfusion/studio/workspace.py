"""What the studio keeps while it runs, across reconnections: the profile and the results."""

import io
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from affectfusion.core.outputs import locked
from affectfusion.people.likeness import Looks
from affectfusion.personal.profile import Profile, Sample
from affectfusion.results.prediction import Prediction
from affectfusion.results.tables import write_csv
from affectfusion.scoring.recognizer import Recognizer
from affectfusion.scoring.task import Task

MOST_ROWS = 50_000


class Workspace:
    """With `profile_path`, every change of the profile is saved there."""

    def __init__(self, recognizer: Recognizer, profile_path: Path | None = None) -> None:
        self.recognizer = recognizer
        self.results: deque[Prediction] = deque(maxlen=MOST_ROWS)
        self.sessions = 0
        # How the profile's owner looks in this sitting. It is never stored.
        self.owner: Looks | None = None
        self._profile_path = profile_path
        self._lock = threading.Lock()

    @property
    def task(self) -> Task:
        return self.recognizer.task(extras="branches,aus")

    def learn(self, samples: Sequence[Sample]) -> Profile:
        path = self._profile_path
        with self._lock, locked(path) if path else nullcontext():
            before = self.recognizer.profile or Profile()
            if path and path.exists():  # `calibrate` may have added to it.
                before = Profile.read(path).fitted_to(self.recognizer.model)
            profile = before.learning(samples)
            if path:
                profile.save(path)
            self.recognizer = replace(self.recognizer, profile=profile)
        return profile

    def results_csv(self) -> str:
        columns, text = self.task.columns, io.StringIO()
        write_csv(text, map(columns.row, list(self.results)), columns.declared)
        return text.getvalue()
