"""Editing the studio's personal profile, which all its tabs share: learn, reset and undo."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from affectfusion.core.errors import UsageError
from affectfusion.core.outputs import output_lock
from affectfusion.media.paths import printable_path
from affectfusion.model.model import Model
from affectfusion.people.embeddings import AppearanceStats
from affectfusion.personal.profile import Profile, ProfileSampleSettings, Sample


@dataclass(eq=False)
class ProfileOwner:
    """The person whom the profile belongs to.

    Attributes
    ----------
    appearance
        Their appearance embedding, by which other tabs re-identify them. It is never stored.
    """

    appearance: AppearanceStats


@dataclass(eq=False)
class ProfileEdit:
    """One change of the profile, with what it takes to undo it.

    Attributes
    ----------
    description
        A phrase for the page, such as "the correction to fear".
    added, removed
        The samples that the profile gained and lost.
    previous_owner
        The profile's owner before the change.
    on_undo
        Called after the change has been undone.
    """

    description: str
    added: Sequence[Sample]
    removed: Sequence[Sample]
    previous_owner: ProfileOwner | None
    on_undo: Callable[[], None] = lambda: None


class ProfileEditor:
    """The studio's profile, with an undo history. Any thread may call it.

    Parameters
    ----------
    model
        The model that the profile is used with.
    profile
        The profile to start from, or None for an empty one.
    path
        Where each change is saved. If saving fails, the change raises and has no effect.
    settings
        How many samples the profile keeps.

    Attributes
    ----------
    profile
        The present profile. Each change replaces it with a new object.
    enabled
        Whether the user has the profile switched on.
    owner
        Whose profile it is, or None if no face has been linked to it in this run.
    """

    def __init__(
        self,
        model: Model,
        profile: Profile | None,
        path: Path | None,
        settings: ProfileSampleSettings,
    ) -> None:
        self.profile = profile or Profile()
        self.enabled = True
        self.owner: ProfileOwner | None = None
        self._model = model
        self._path = path
        self._settings = settings
        self._history: list[ProfileEdit] = []
        self._lock = threading.RLock()

    @property
    def active_profile(self) -> Profile | None:
        """The profile to score with, or None if it is switched off or empty."""
        return self.profile if self.enabled and self.profile.samples else None

    def to_json(self) -> dict[str, Any]:
        """Return what the page shows of the profile."""
        corrections = sum(sample.correction for sample in self.profile.samples)
        return {
            "examples": len(self.profile.samples) - corrections,
            "corrections": corrections,
            "on": self.enabled,
            "undo": self._history[-1].description if self._history else None,
            "path": printable_path(self._path.absolute()) if self._path else None,
        }

    def learn(
        self, sample: Sample, owner: ProfileOwner | None, *, replaces: ProfileEdit | None
    ) -> ProfileEdit:
        """Add an example or a correction to the profile.

        Parameters
        ----------
        sample
            The labelled features to add.
        owner
            Whose profile it is from now on.
        replaces
            An earlier change to undo first. It is undone only if it is still the latest.

        Returns
        -------
        ProfileEdit
            The change, which is now the last in the undo history.
        """
        with self._lock:
            if self._history and self._history[-1] is replaces:
                self.undo()
            kind = "correction to" if sample.correction else "example of"
            return self._apply_undoably(
                f"the {kind} {sample.label}",
                lambda profile: profile.with_samples([sample], self._settings),
                owner,
            )

    def reset(self) -> None:
        """Empty the profile, forget its owner, and switch it on. The first two can be undone."""
        with self._lock:
            self._apply_undoably("the reset", lambda profile: replace(profile, samples=[]), None)
            self.enabled = True

    def undo(self) -> None:
        """Take back the last change, or raise `UsageError` if there is none."""
        with self._lock:
            if not self._history:
                raise UsageError("there is nothing to undo.")
            last = self._history[-1]

            def revert(profile: Profile) -> Profile:
                remaining = _difference(profile.samples, last.added)
                return replace(profile, samples=[*last.removed, *remaining])

            self._apply(revert)
            self._history.pop()
            self.owner = last.previous_owner
            last.on_undo()

    def _apply_undoably(
        self, description: str, change: Callable[[Profile], Profile], new_owner: ProfileOwner | None
    ) -> ProfileEdit:
        before = self._apply(change).samples
        after = self.profile.samples
        added, removed = _difference(after, before), _difference(before, after)
        edit = ProfileEdit(description, added, removed, previous_owner=self.owner)
        self._history.append(edit)
        self.owner = new_owner
        return edit

    def _apply(self, change: Callable[[Profile], Profile]) -> Profile:
        """Change the profile and save it. Return the profile as it was before."""
        path, before = self._path, self.profile
        with output_lock(path) if path else nullcontext():
            if path and path.exists():  # `calibrate` may have added to the file meanwhile.
                before = Profile.read(path).for_model(self._model)
            # `inputs` is cleared, so that running `calibrate` again will not overwrite this edit.
            after = replace(change(before), inputs="")
            if path:
                after.save(path)
        self.profile = after
        return before


def _difference(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    """Return the samples that are not among `others`, comparing their content."""
    excluded = {sample.checksum for sample in others}
    return [sample for sample in samples if sample.checksum not in excluded]
