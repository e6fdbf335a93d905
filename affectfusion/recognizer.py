"""The Python interface to scoring."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from affectfusion.errors import MediaError, UsageError
from affectfusion.fusion.profile import Profile
from affectfusion.media.events import Source
from affectfusion.media.paths import expand
from affectfusion.model import Model
from affectfusion.model_folder import load_model, model_folder
from affectfusion.outputs.columns import Columns
from affectfusion.prediction import Prediction
from affectfusion.scoring.options import Options
from affectfusion.scoring.recording import score_recording
from affectfusion.scoring.stream import Stream
from affectfusion.timeline import Timeline


@dataclass(frozen=True)
class Recognizer:
    """A loaded model, and perhaps one person's profile. Get one from `load`."""

    model: Model
    profile: Profile | None = None

    @property
    def labels(self) -> list[str]:
        return self.model.labels

    def score(self, path: str | Path, **options: Any) -> Timeline:
        """Score a video, sound file, picture or folder, with the keywords of `Options`.

        A single file of which nothing can be read raises `MediaError`. Any other failure is
        a row whose status is "error".
        """
        chosen = self.options(**options)
        files = expand([Path(path)], but=Path(chosen.audio) if chosen.audio else None)
        chosen.check_files(files)
        rows = [
            row for file in files for row in score_recording(file, self.model, chosen, self.profile)
        ]
        if len(rows) == 1 and rows[0].error:
            raise MediaError(f"{rows[0].file}: {rows[0].error}")
        return Timeline(rows, self.columns(chosen))

    def stream(self, source: Source, **options: Any) -> Iterator[Prediction]:
        """Provisional and final predictions, as `Devices`, a `Replay` or any source goes on."""
        return iter(Stream(self.model, self.options(**options), self.profile, source))

    def options(self, **options: Any) -> Options:
        """The options, checked against this model."""
        chosen = Options(**options)
        if not self.model.needs(chosen.modalities):
            raise UsageError(f"this model has no {chosen.only} expert.")
        if not self.model.needs(["face"]):
            return Options(**{**options, "only": "voice"})
        return chosen

    def columns(self, options: Options) -> Columns:
        extras = [*options.extras, *(["speaker"] if options.segments else [])]
        return Columns(tuple(self.labels), tuple(self.model.members), tuple(extras))


def load(
    model: str | Path | None = None, *, profile: str | Path | Profile | None = None
) -> Recognizer:
    """The shipped model, or the one in a folder that `train` wrote."""
    loaded = load_model(model_folder(model))
    if isinstance(profile, str | Path):
        profile = Profile.read(Path(profile))
    return Recognizer(loaded, profile.fitted_to(loaded) if profile else None)
