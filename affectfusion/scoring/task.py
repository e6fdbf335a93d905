"""All that decides the results, besides the recordings."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from affectfusion.core.branches import Branch, reads_picture, reads_sound, stored_branches
from affectfusion.core.shipped import WEIGHTS
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile
from affectfusion.results.columns import Columns
from affectfusion.scoring.intervals import Intervals, carried_names
from affectfusion.scoring.options import Options
from affectfusion.scoring.settings import Settings


@dataclass(frozen=True)
class Task:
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
        """Whether the sound is analysed. Without `only` it always is, since it cuts segments."""
        return not self.options.only or any(reads_sound(branch.needs) for branch in self.branches)

    @cached_property
    def intervals(self) -> Intervals | None:
        return Intervals(self.options.segments) if self.options.segments else None

    @cached_property
    def columns(self) -> Columns:
        wanted = {"speaker": self.options.segments, "profiled": self.profile, "overlap": True}
        extras = (*self.options.extras, *(name for name, asked in wanted.items() if asked))
        model = self.model
        ours = Columns(
            tuple(model.labels),
            tuple(model.experts),
            extras,
            ratings=tuple(model.scales),
            branches=model.branches,
        )
        given = self.intervals.columns if self.intervals else []
        return replace(ours, carried=carried_names(given, ours))

    @property
    def live_columns(self) -> Columns:
        asked, extras = self.options.extras, self.columns.extras
        return replace(self.columns, extras=(*asked, "final", *extras[len(asked) :]))

    @cached_property
    def about(self) -> dict[str, Any]:
        """What the sidecar records."""
        return {
            "model": self.model.identity,
            "model_folder": self.model_folder and str(self.model_folder),
            "profile": self.profile and self.profile.identity,
            "ratings": {name: list(scale.limits) for name, scale in self.model.scales.items()},
            **stored_branches(self.model.branches),
            "settings": json.loads(json.dumps(vars(self.options), default=str)),
            "stage_settings": self.settings.to_dict(),
        }

    def about_with(self, recordings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """The sidecar, with what was found of each recording, by its name in the rows."""
        carried = {"carried": list(self.columns.carried)} if self.columns.carried else {}
        return {**self.about, **carried, "recordings": dict(recordings)}

    @property
    def model_folder(self) -> Path | None:
        """None for the shipped model, which each machine has in its own place."""
        return None if self.model.folder == WEIGHTS.absolute() else self.model.folder
