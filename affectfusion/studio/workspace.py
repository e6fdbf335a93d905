"""What the studio keeps while it runs, across reconnections: the profile and the results."""

import io
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from affectfusion.fusion.profile import Profile, Sample
from affectfusion.outputs.tables import write_csv
from affectfusion.prediction import Prediction
from affectfusion.recognizer import Recognizer

MOST_ROWS = 50_000


class Workspace:
    """With `profile_path`, every change of the profile is saved there."""

    def __init__(self, recognizer: Recognizer, profile_path: Path | None = None) -> None:
        self.recognizer = recognizer
        self.options = recognizer.options(extras="branches,aus")
        self.results: deque[Prediction] = deque(maxlen=MOST_ROWS)
        self.sessions = 0
        self._profile_path = profile_path
        self._lock = threading.Lock()

    def learn(self, samples: Sequence[Sample]) -> Profile:
        with self._lock:
            before = self.recognizer.profile or Profile()
            profile = before.learning(samples)
            self.recognizer = replace(self.recognizer, profile=profile)
            if self._profile_path:
                profile.save(self._profile_path)
        return profile

    def results_csv(self) -> str:
        columns, text = self.recognizer.columns(self.options), io.StringIO()
        write_csv(text, map(columns.row, list(self.results)), columns.types)
        return text.getvalue()
