"""The studio's profile, which all its tabs share."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError
from affectfusion.core.outputs import locked
from affectfusion.media.paths import printable
from affectfusion.model.model import Model
from affectfusion.people.embeddings import Appearance
from affectfusion.personal.profile import Profile, Sample


@dataclass(eq=False)
class Owner:
    """How the profile's person looks in this sitting. It is never stored."""

    appearance: Appearance


@dataclass(eq=False)
class Lesson:
    """One change, in `words`, with the owner before it. `undone` is called if it is taken back."""

    words: str
    added: Sequence[Sample]
    removed: Sequence[Sample]
    owner: Owner | None
    undone: Callable[[], None] = lambda: None


class Teaching:
    """With a `path`, a change is saved there first, and has not happened if that fails."""

    def __init__(self, model: Model, profile: Profile | None, path: Path | None) -> None:
        self.profile, self.on = profile or Profile(), True
        self.owner: Owner | None = None
        self._model, self._path = model, path
        self._lessons: list[Lesson] = []
        self._lock = threading.RLock()

    @property
    def applied(self) -> Profile | None:
        return self.profile if self.on and self.profile.samples else None

    def about(self) -> dict[str, Any]:
        corrections = sum(sample.correction for sample in self.profile.samples)
        return {
            "examples": len(self.profile.samples) - corrections,
            "corrections": corrections,
            "on": self.on,
            "undo": self._lessons[-1].words if self._lessons else None,
            "path": self._path and printable(self._path.absolute()),
        }

    def learn(self, sample: Sample, owner: Owner | None, *, instead: Lesson | None) -> Lesson:
        """It takes the place of `instead`, if that was the last."""
        with self._lock:
            if instead and self._lessons[-1:] == [instead]:
                self.undo()
            words = f"the {'correction to' if sample.correction else 'example of'} {sample.label}"
            return self._record(words, lambda profile: profile.learning([sample]), owner)

    def reset(self) -> None:
        with self._lock:
            self._record("the reset", lambda profile: replace(profile, samples=[]), None)
            self.on = True

    def undo(self) -> None:
        with self._lock:
            if not self._lessons:
                raise UsageError("there is nothing to undo.")
            last = self._lessons[-1]
            self._change(
                lambda p: replace(p, samples=[*last.removed, *_but(p.samples, last.added)])
            )
            self.owner = self._lessons.pop().owner
            last.undone()

    def _record(
        self, words: str, change: Callable[[Profile], Profile], owner: Owner | None
    ) -> Lesson:
        old, new = self._change(change).samples, self.profile.samples
        self._lessons.append(lesson := Lesson(words, _but(new, old), _but(old, new), self.owner))
        self.owner = owner
        return lesson

    def _change(self, change: Callable[[Profile], Profile]) -> Profile:
        """Gives the profile as it was."""
        path, before = self._path, self.profile
        with locked(path) if path else nullcontext():
            if path and path.exists():  # `calibrate` may have added to it.
                before = Profile.read(path).fitted_to(self._model)
            after = replace(change(before), inputs="")
            if path:
                after.save(path)
        self.profile = after
        return before


def _but(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    theirs = {sample.digest for sample in others}
    return [sample for sample in samples if sample.digest not in theirs]
