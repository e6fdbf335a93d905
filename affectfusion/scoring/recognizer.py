"""The one way in to scoring, for Python and the command line alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Unpack, cast

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.keywords import check_keywords, spelled_out
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.settings import SettingsSource, SettingValues
from affectfusion.core.workers import Workers
from affectfusion.media.events import Source
from affectfusion.media.paths import expand, printable
from affectfusion.media.recording import Scorable, medium_of
from affectfusion.model.folder import load_model, model_folder
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from affectfusion.scoring import saving
from affectfusion.scoring.batch import score_files
from affectfusion.scoring.options import Keywords, Options
from affectfusion.scoring.recording import Interrupted, Scored, score_recording
from affectfusion.scoring.settings import Settings
from affectfusion.scoring.side_inputs import SideInputs, side_inputs
from affectfusion.scoring.stream import Stream
from affectfusion.scoring.task import Task

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
_with_options = spelled_out(Keywords, SimpleNamespace(**vars(Options()), settings=None))


@dataclass(frozen=True)
class Recognizer:
    """A loaded model, and perhaps one person's profile. Get one from `load`."""

    model: Model
    profile: Profile | None = None
    _overrides: SettingValues = field(default_factory=dict, repr=False)

    @cached_property
    def settings(self) -> Settings:
        """The model's stored settings, overridden by those that `load` was given."""
        return Settings.of_model(self.model).override(self._overrides)

    @property
    def labels(self) -> list[str]:
        return self.model.labels

    @_with_options
    def score(
        self,
        recording: Scorable,
        *,
        jobs: int | None = 1,
        progress: Progress = unreported,
        **options: Unpack[Keywords],
    ) -> Timeline:
        """Score a file or folder, an open binary file, `Arrays`, a PIL image or an RGB array.

        A single recording of which nothing can be read raises `MediaError`. Any other failure is
        a row whose status is "error". With more `jobs`, or None, a long video uses several cores.
        """
        if isinstance(recording, str | PathLike) and Path(recording).is_dir():
            timeline = self.score_many(recording, jobs=jobs, progress=progress, **options)
        else:
            task, medium = self.task(**options), medium_of(recording)
            (sides,) = side_inputs(task, [medium.path]).values()
            length_s = medium.stated_duration_s()
            rows, about = score_recording(
                medium,
                task,
                sides,
                lambda s: progress("Scoring", s, max(s, length_s)),
                spread=Workers(jobs).count > 1,
            )
            timeline = Timeline(list(rows), task.columns, task.about_with({medium.name: about}))
        if len(timeline) == 1 and timeline[0].error:
            raise MediaError(f"{timeline[0].file}: {timeline[0].error}")
        return timeline

    @_with_options
    def score_many(
        self,
        paths: Paths,
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress = unreported,
        **options: Unpack[Keywords],
    ) -> Timeline:
        """Score files and folders side by side, on all cores unless `jobs` says otherwise.

        The rows are in the order given, and a file that fails has an "error" row.
        """
        task = self.task(**options)
        files = _files(paths, task)
        scored: dict[Path, Scored] = {}

        def rows() -> list[Prediction]:
            return [row for file in files if file in scored for row in scored[file].rows]

        try:
            scored.update(score_files(files, task, Workers(jobs, cluster), progress))
        except KeyboardInterrupt:
            raise Interrupted(rows()) from None
        recordings = {printable(file): scored[file].about for file in files}
        return Timeline(rows(), task.columns, task.about_with(recordings))

    @_with_options
    def score_into(
        self,
        output: str | PathLike[str],
        paths: Paths,
        *,
        overwrite: bool = False,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress = unreported,
        **options: Unpack[Keywords],
    ) -> list[Prediction]:
        """As `score_many`, but written to `output` as files finish, so that memory is flat and
        the same call continues after an interruption. Gives the "error" rows."""
        task = self.task(**options)
        files = _files(paths, task)
        workers = Workers(jobs, cluster)
        return saving.score_into(Path(output), files, task, workers, progress, overwrite=overwrite)

    @_with_options
    def embed(self, recording: Scorable, **options: Unpack[Keywords]) -> dict[str, Array]:
        """Each expert's mean features, with a row for each prediction of `score`, and NaN where
        it abstained."""
        options["extras"] = [*self.task(**options).options.extras, "embeddings"]
        timeline, tables = self.score(recording, **options), {}
        for name, fitted in self.model.experts.items():
            found = [one.embeddings.get(name) for one in timeline]
            width = next((len(one) for one in found if one is not None), fitted.width or 1)
            missing = np.full(width, np.nan, np.float32)
            tables[name] = np.stack([missing if one is None else one for one in found])
        return tables

    @_with_options
    def stream(self, source: Source, **options: Unpack[Keywords]) -> Iterator[Prediction]:
        """Provisional and final predictions, as `Devices`, a `Replay` or any source goes on."""
        return iter(Stream(self.task(**options), source))

    @_with_options
    def task(self, **options: Unpack[Keywords]) -> Task:
        """This model and profile with the options, which are checked against it."""
        check_keywords(options, Keywords)
        settings = self.settings.override(options.pop("settings", None))
        chosen = Options(**cast(dict[str, Any], options))
        task = Task(self.model, chosen, self.profile, settings=settings)
        if not task.branches:
            names = ", ".join(branch.name for branch in replace(task, options=Options()).branches)
            raise UsageError(f"this model has no {chosen.only} expert. Its branches are: {names}.")
        if not task.reads_sound and (chosen.audio or chosen.track or chosen.channels == "split"):
            raise UsageError(
                f"audio, track and split channels are for the voice, which only {chosen.only} "
                "leaves out."
            )
        if len(task.branches) == 1 and not task.reads_picture:
            # The sidecar is to say that the picture was not analysed.
            return replace(task, options=replace(chosen, only=task.branches[0].name))
        return task


def load(
    model: str | Path | None = None,
    *,
    profile: str | Path | Profile | None = None,
    settings: SettingsSource = None,
) -> Recognizer:
    """The shipped model, or the one in a folder that `train` wrote.

    `settings` is a TOML file, or a mapping by section and key, whose values override the model's.
    """
    loaded = load_model(model_folder(model))
    overrides = Settings.of_model(loaded).override(settings).to_dict()
    if isinstance(profile, str | Path):
        profile = Profile.read(Path(profile))
    return Recognizer(loaded, profile.fitted_to(loaded) if profile else None, overrides)


def _files(paths: Paths, task: Task) -> dict[Path, SideInputs]:
    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    for other in (one for one in given if not isinstance(one, str | PathLike)):
        raise UsageError(f"a batch takes paths. Give each {type(other).__name__} to `score`.")
    if not given:
        raise UsageError("there are no paths to score.")
    return side_inputs(task, expand(map(Path, given), but=task.options.audio))
