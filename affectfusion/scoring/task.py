"""`Task`: everything that determines the results, other than the recordings."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from affectfusion.core.branches import Branch, reads_picture, reads_sound, stored_branches
from affectfusion.core.shipped import WEIGHTS
from affectfusion.model.lookup import model_name
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile
from affectfusion.results.columns import Columns
from affectfusion.scoring.options import Options
from affectfusion.scoring.settings import Settings
from affectfusion.scoring.user_intervals import IntervalFile, rename_user_columns


@dataclass(frozen=True)
class Task:
    """A model with the options, profile and settings under which it scores.

    `Recognizer.task` makes one, and checks the options against the model.
    """

    model: Model
    options: Options
    profile: Profile | None = None
    settings: Settings = field(kw_only=True, repr=False)

    @cached_property
    def branches(self) -> list[Branch]:
        """The branches that are scored: those that have experts, or the one that `only` names."""
        return [
            branch
            for branch in self.model.branches
            if self.model.experts_in(branch.name) and self.options.only in (None, branch.name)
        ]

    @cached_property
    def reads_picture(self) -> bool:
        """Whether the picture is analysed."""
        return any(reads_picture(branch.needs) for branch in self.branches)

    @cached_property
    def reads_sound(self) -> bool:
        """Whether the sound is analysed. Without `only` it always is, as pauses end windows."""
        return not self.options.only or any(reads_sound(branch.needs) for branch in self.branches)

    @cached_property
    def interval_file(self) -> IntervalFile | None:
        """The user's intervals (`--segments`), if any. The file is read on first use."""
        return IntervalFile(self.options.segments) if self.options.segments else None

    @cached_property
    def columns(self) -> Columns:
        """The columns of the results, with those that are copied from the user's intervals."""
        # The column groups that the user asked for come first, and then the automatic ones.
        groups = list(self.options.extras)
        if self.interval_file:
            groups.append("speaker")
        if self.profile:
            groups.append("profiled")
        groups.append("overlap")
        model = self.model
        columns = Columns(
            tuple(model.labels),
            tuple(model.experts),
            tuple(groups),
            ratings=tuple(model.scales),
            branches=model.branches,
        )
        user_columns = self.interval_file.columns if self.interval_file else []
        return replace(columns, user_columns=rename_user_columns(user_columns, columns))

    @property
    def live_columns(self) -> Columns:
        """The columns of live results, which have "final" after the requested column groups."""
        requested = self.options.extras
        automatic = self.columns.groups[len(requested) :]
        return replace(self.columns, groups=(*requested, "final", *automatic))

    @cached_property
    def sidecar(self) -> dict[str, Any]:
        """The part of the sidecar that does not depend on the recordings.

        In the stored format, "settings" has the `Options`, and "stage_settings" the `Settings`.
        """
        return {
            "model": self.model.identity,
            "model_folder": self.model_folder and model_name(self.model_folder),
            "profile": self.profile and self.profile.identity,
            "ratings": {name: list(scale.limits) for name, scale in self.model.scales.items()},
            **stored_branches(self.model.branches),
            "settings": json.loads(json.dumps(vars(self.options), default=str)),
            "stage_settings": self.settings.to_dict(),
        }

    def sidecar_with(self, recordings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """Return the whole sidecar, given each recording's entry by its name in the rows."""
        sidecar = dict(self.sidecar)
        if self.columns.user_columns:  # These columns were copied from the file of intervals.
            sidecar["carried"] = list(self.columns.user_columns)
        return {**sidecar, "recordings": dict(recordings)}

    @property
    def model_folder(self) -> Path | None:
        """The model's folder, or None for the shipped model, whose path varies by machine."""
        return None if self.model.folder == WEIGHTS.absolute() else self.model.folder
