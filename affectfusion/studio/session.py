"""One browser's camera and microphone, through the live path.

A binary message is two little-endian doubles, its kind and its time in seconds, and then a
JPEG picture (kind 0) or float32 samples at 16 kHz (kind 1).
"""

import io
import math
import struct
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.live.analysis import Analysis
from affectfusion.live.view import HISTORY_S
from affectfusion.media.events import Frame, Sound
from affectfusion.media.feed import Feed
from affectfusion.people.tracklets import Person
from affectfusion.personal.profile import Sample
from affectfusion.results.prediction import Prediction
from affectfusion.studio.logs import Log, Mark
from affectfusion.studio.teaching import Lesson, Owner
from affectfusion.studio.workspace import Workspace

_HEADER = struct.Struct("<dd")
_LARGEST_SIDE = 1920
_SAME_MOMENT_S = 1.5


class Session:
    def __init__(self, workspace: Workspace) -> None:
        self._teaching, self._feed = workspace.teaching, _BrowserFeed()
        task = workspace.recognizer.task(extras="branches,aus")
        extras = (*task.columns.extras, "profiled", "clock")
        self._log = Log(workspace.live_folder, replace(task.columns, extras=extras))
        self._size = (0, 0)
        self.analysis = Analysis(task, self._feed, self._keep)
        self._model, self._personal = task.model, self.analysis.stream.scorer.personaliser
        self._owner: Owner | None = None
        self._marks: list[tuple[Mark, Lesson]] = []
        self._corrected_s = -math.inf
        self.catch_up()

    @property
    def behind(self) -> bool:
        """Whether the profile has been changed, perhaps in another tab."""
        teaching = self._teaching
        return self._personal.profile is not teaching.applied or self._owner is not teaching.owner

    def catch_up(self) -> None:
        """Only its owner gets the profile, in whichever tab and however often it reconnects."""
        with self.analysis.lock:
            self._personal.use(self._teaching.applied)
            if self._owner is not (owner := self._teaching.owner):
                identities = self.analysis.stream.segmenter.faces.identities
                self._owner = owner
                self._personal.owner = identities.known_by(owner.appearance) if owner else None

    def receive(self, message: bytes) -> None:
        """Raises `ValueError` or `OSError` for what the page would never send."""
        if len(message) <= _HEADER.size:
            raise ValueError("a message without content")
        (kind, time_s), content = _HEADER.unpack_from(message), message[_HEADER.size :]
        if not 0 <= time_s < self._feed.age_s() + 60:
            raise ValueError("a time far from the session's clock")
        if kind:
            self._feed.put(Sound(time_s, np.nan_to_num(np.frombuffer(content, "<f4")).clip(-1, 1)))
        else:
            picture = Image.open(io.BytesIO(content), formats=["JPEG"])
            if max(picture.size) > _LARGEST_SIDE:
                raise ValueError("a picture over the limit")
            self._size = picture.size
            self._feed.put(Frame(time_s, 0.0, partial(_pixels, picture)))
        self._feed.latest_s = max(self._feed.latest_s, time_s)

    def state(self) -> dict[str, Any]:
        """The scene for the page, with the mesh as shares of the picture's sides."""
        scene = self.analysis.view.scene
        mesh = None if scene.mesh is None else (scene.mesh[:, :2] / self._size).round(4).tolist()
        history = [[round(t, 2), [round(p, 3) for p in own.values()]] for t, own in scene.history]
        owner = self._personal.owner
        applies = self._personal.profile and scene.person
        recent = (mark for mark, _ in self._marks if mark.end_s > scene.time_s - HISTORY_S)
        return {
            "type": "scene",
            **vars(scene),
            "profiled": bool(owner and owner.name == scene.person) if applies else None,
            "mesh": mesh,
            "history": history,
            "marks": [(m.start_s, m.end_s, m.label) for m in recent if m.person == scene.person],
            "problem": self._log.problem,
        }

    def teach(self, label: str, seconds: float, needs: Collection[str] | None) -> dict[str, Any]:
        """Learn the subject's last few seconds as `label`: as an example that `needs` a "face", a
        "voice" or both, or without, as a correction. Says what it `learned` from, or `lacks`."""
        scene, teaching = self.analysis.view.scene, self._teaching
        if label not in self._model.labels or not 0 < seconds < math.inf:
            raise UsageError(f'"{label}" for {seconds} seconds cannot be learned.')
        if not teaching.on:
            raise UsageError("The profile is switched off.")
        self.catch_up()
        with self.analysis.lock:
            since_s = scene.time_s - seconds
            candidates = self.analysis.stream.recent_candidates(
                scene.person or "", since_s, scene.time_s
            )
            if teaching.applied and not all(map(self._personal.owns, candidates)):
                raise UsageError("The profile is someone else's. Reset it to teach it yourself.")
        # With speech where there is any, so that the voice is learned too.
        best = max(
            candidates,
            key=lambda part: (part.segment.has("speech"), part.segment.duration_s),
            default=None,
        )
        sample = best and Sample.of(self._model, best.segment, label, correction=needs is None)
        experts = sample.for_experts_of(self._model) if sample else ()
        learned = sorted({self._model.experts[name].expert.modality for name in experts})
        possible = {fitted.expert.modality for fitted in self._model.experts.values()}
        if lacks := sorted(possible.intersection(needs or ()).difference(learned)):
            return {"lacks": lacks}
        if not (best and best.person and sample and learned):
            raise UsageError("No whole face was seen and nothing was said, so nothing was learned.")
        mark = Mark(best.person.name, best.start_s, best.end_s, label)
        self._learn(sample, best.person, mark, scene.time_s)
        return {"learned": learned}

    def _learn(self, sample: Sample, person: Person, mark: Mark, now_s: float) -> None:
        """A second correction of the same moment, as by a double click, replaces the first."""
        again = sample.correction and now_s - self._corrected_s < _SAME_MOMENT_S
        same = (lesson for last, lesson in self._marks[-1:] if again and last.person == mark.person)
        owner = self._owner or (Owner(person.appearance) if person.seen else None)
        lesson = self._teaching.learn(sample, owner, instead=next(same, None))
        self._owner, self._personal.owner = owner, person
        self.catch_up()
        if sample.correction:
            self._marks, self._corrected_s = [*self._marks, (mark, lesson)], now_s
            self._log.mark(mark)
            lesson.undone = partial(self._unmark, mark)

    def _unmark(self, mark: Mark) -> None:
        self._marks = [pair for pair in self._marks if pair[0] is not mark]
        self._log.unmark(mark)

    def _keep(self, prediction: Prediction) -> None:
        if not prediction.final:
            return
        self._log.append(prediction, self._feed.latest_s)
        person = self._personal.owner
        if self._personal.profile and person and person.seen and not self.behind:
            self._owner = self._teaching.owner = self._owner or Owner(person.appearance)
            self._owner.appearance = person.appearance


class _BrowserFeed(Feed):
    """Its clock is the browser's, which stands still when a hidden tab stops sending."""

    latest_s = 0.0

    def age_s(self) -> float:
        return super().clock()

    def clock(self) -> float:
        return self.latest_s


def _pixels(picture: Image.Image) -> Array:
    return np.asarray(picture.convert("RGB"))
