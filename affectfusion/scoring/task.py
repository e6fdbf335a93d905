"""All that decides the results, besides the recordings."""

from dataclasses import dataclass
from pathlib import Path

from affectfusion.core.shipped import WEIGHTS
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile
from affectfusion.results.columns import Columns
from affectfusion.scoring.options import Options


@dataclass(frozen=True)
class Task:
    model: Model
    options: Options
    profile: Profile | None = None

    @property
    def columns(self) -> Columns:
        extras = (*self.options.extras, *(["speaker"] if self.options.segments else []))
        return Columns(tuple(self.model.labels), tuple(self.model.experts), extras)

    @property
    def model_folder(self) -> Path | None:
        """None for the shipped model, which each machine has in its own place."""
        return None if self.model.folder == WEIGHTS.absolute() else self.model.folder
