"""`Recognizer` and `load`: the entry point of scoring, for Python and the command line alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Unpack, cast

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.keywords import check_keywords, expand_signature
from affectfusion.core.progress import Progress, no_progress
from affectfusion.core.settings import SettingsSource, SettingValues
from affectfusion.core.workers import Workers
from affectfusion.media.events import Source
from affectfusion.media.paths import expand_paths, printable_path
from affectfusion.media.recording import Scorable, as_medium
from affectfusion.model.folder import load_model
from affectfusion.model.lookup import model_folder
from affectfusion.model.model import Model
from affectfusion.personal.profile import Profile
from affectfusion.results.prediction import Prediction
from affectfusion.results.timeline import Timeline
from affectfusion.scoring import saving
from affectfusion.scoring.batch import score_files
from affectfusion.scoring.options import OptionKeywords, Options
from affectfusion.scoring.recording import Interrupted, ScoredRecording, score_recording
from affectfusion.scoring.settings import Settings
from affectfusion.scoring.side_inputs import SideInputs, resolve_side_inputs
from affectfusion.scoring.stream import Stream
from affectfusion.scoring.task import Task

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
# This decorator lists each option and its default in a method's signature, in place of `**options`.
_with_options = expand_signature(OptionKeywords, SimpleNamespace(**vars(Options()), settings=None))


@dataclass(frozen=True)
class Recognizer:
    """Scores recordings and live input with a loaded model. Get one from `load`.

    The scoring methods share their `**options`, which are the command line's: see `Options` and
    docs/scoring.md. Among them, `settings` overrides the recognizer's for that call.

    Attributes
    ----------
    model
        The experts and the fusion.
    profile
        One person's profile, or None.
    """

    model: Model
    profile: Profile | None = None
    _overrides: SettingValues = field(default_factory=dict, repr=False)

    @cached_property
    def settings(self) -> Settings:
        """The model's stored settings, overridden by those that `load` was given."""
        return Settings.of_model(self.model).override(self._overrides)

    @property
    def labels(self) -> list[str]:
        """The model's emotion labels."""
        return self.model.labels

    @_with_options
    def score(
        self,
        recording: Scorable,
        *,
        jobs: int | None = 1,
        progress: Progress = no_progress,
        **options: Unpack[OptionKeywords],
    ) -> Timeline:
        """Score one recording, or every recording in a folder.

        Parameters
        ----------
        recording
            A path, an open binary file, bytes, `Arrays`, a PIL image or an RGB array.
        jobs
            How many cores to use, or None for all. With more than one, a long video is spread
            over several, which changes no row.
        progress
            Is called as `progress(task, done, total)`, with seconds of recording.
        **options
            The scoring options.

        Returns
        -------
        Timeline
            By default, a row for each person and segment. An unreadable file, or part of one, has
            a row whose status is "error".

        Raises
        ------
        MediaError
            If there is a single recording, and nothing of it can be read.
        UsageError
            If an option is wrong.

        Examples
        --------
        >>> timeline = affectfusion.load().score("talk.mp4", extras="branches")
        >>> table = timeline.to_pandas()
        """
        if isinstance(recording, str | PathLike) and Path(recording).is_dir():
            timeline = self.score_many(recording, jobs=jobs, progress=progress, **options)
        else:
            task, medium = self.task(**options), as_medium(recording)
            (side_inputs,) = resolve_side_inputs(task, [medium.path]).values()
            duration_s = medium.header_duration_s()
            rows, sidecar_entry = score_recording(
                medium,
                task,
                side_inputs,
                lambda time_s: progress("Scoring", time_s, max(time_s, duration_s)),
                spread=Workers(jobs).count > 1,
            )
            sidecar = task.sidecar_with({medium.name: sidecar_entry})
            timeline = Timeline(list(rows), task.columns, sidecar)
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
        progress: Progress = no_progress,
        **options: Unpack[OptionKeywords],
    ) -> Timeline:
        """Score many recordings in parallel.

        Parameters
        ----------
        paths
            Files and folders.
        jobs
            How many workers to use, or None for one per core.
        cluster
            The address of a Dask scheduler whose workers are to score the files.
        progress
            Is called as `progress(task, done, total)`, with seconds of recording.
        **options
            The scoring options.

        Returns
        -------
        Timeline
            The recordings' rows in the order of `paths`. A file that fails has an "error" row.

        Raises
        ------
        UsageError
            If an option is wrong, or there are no paths.
        KeyboardInterrupt
            On Ctrl-C. Its `rows` are those that were finished.
        """
        task = self.task(**options)
        files = _find_recordings(paths, task)
        scored: dict[Path, ScoredRecording] = {}

        def rows_in_order() -> list[Prediction]:
            return list(chain.from_iterable(scored[file].rows for file in files if file in scored))

        try:
            scored.update(score_files(files, task, Workers(jobs, cluster), progress))
        except KeyboardInterrupt:
            raise Interrupted(rows_in_order()) from None
        sidecar = task.sidecar_with(
            {printable_path(file): scored[file].sidecar_entry for file in files}
        )
        return Timeline(rows_in_order(), task.columns, sidecar)

    @_with_options
    def score_into(
        self,
        output: str | PathLike[str],
        paths: Paths,
        *,
        overwrite: bool = False,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress = no_progress,
        **options: Unpack[OptionKeywords],
    ) -> list[Prediction]:
        """Score many recordings into a file, storing each one's rows as it finishes.

        Memory does not grow with the batch, and repeating the call resumes an interrupted batch.

        Parameters
        ----------
        output
            The file to write. Its suffix chooses the format.
        paths, jobs, cluster, progress, **options
            As for `score_many`.
        overwrite
            Whether to replace an output that scoring did not write, that was edited since, or
            whose corrections would not fit the new rows.

        Returns
        -------
        list of Prediction
            Only the "error" rows.
        """
        task = self.task(**options)
        files = _find_recordings(paths, task)
        workers = Workers(jobs, cluster)
        return saving.score_into(Path(output), files, task, workers, progress, overwrite=overwrite)

    @_with_options
    def embed(self, recording: Scorable, **options: Unpack[OptionKeywords]) -> dict[str, Array]:
        """Compute each expert's features, averaged over time, for each row that `score` gives.

        Parameters
        ----------
        recording, **options
            As for `score`.

        Returns
        -------
        dict
            A (rows, features) array by each expert's name. A row is NaN where the expert abstained.
        """
        options["extras"] = [*self.task(**options).options.extras, "embeddings"]
        timeline = self.score(recording, **options)
        embeddings = {}
        for name, fitted in self.model.experts.items():
            vectors = [row.embeddings.get(name) for row in timeline]
            widths = (len(vector) for vector in vectors if vector is not None)
            missing = np.full(next(widths, fitted.width or 1), np.nan, np.float32)
            embeddings[name] = np.stack(
                [missing if vector is None else vector for vector in vectors]
            )
        return embeddings

    @_with_options
    def stream(self, source: Source, **options: Unpack[OptionKeywords]) -> Iterator[Prediction]:
        """Score live input as it comes, with online identity assignment.

        Parameters
        ----------
        source
            `Devices`, a `Replay`, or any iterable of frames and sound in order of time.
        **options
            The scoring options, except those that need a whole file.

        Yields
        ------
        Prediction
            Provisional rows for the segments that are going on, several times a second, and a row
            whose `final` is true when a segment has ended.
        """
        return iter(Stream(self.task(**options), source))

    @_with_options
    def task(self, **options: Unpack[OptionKeywords]) -> Task:
        """Check the options, and bundle them with the model, profile and settings. Score nothing.

        Raises
        ------
        UsageError
            If an option is unknown, is out of range, or conflicts with another or with the model.
        """
        check_keywords(options, OptionKeywords)
        settings = self.settings.override_for_scoring(options.pop("settings", None))
        checked = Options(**cast(dict[str, Any], options))
        task = Task(self.model, checked, self.profile, settings=settings)
        if not task.branches:
            names = ", ".join(branch.name for branch in replace(task, options=Options()).branches)
            raise UsageError(f"this model has no {checked.only} expert. Its branches are: {names}.")
        if not task.reads_sound and (checked.audio or checked.track or checked.channels == "split"):
            raise UsageError(
                f"audio, track and split channels are for the voice, which only {checked.only} "
                "leaves out."
            )
        if len(task.branches) == 1 and not task.reads_picture:
            # A model with only a voice branch gets `only` too, so that the sidecar records that
            # the picture was not analysed.
            return replace(task, options=replace(checked, only=task.branches[0].name))
        return task


def load(
    model: str | Path | None = None,
    *,
    profile: str | Path | Profile | None = None,
    settings: SettingsSource = None,
) -> Recognizer:
    """Load a model for scoring.

    Parameters
    ----------
    model
        A folder that `train` wrote, or "large", which downloads a network on its first use. By
        default, the shipped model.
    profile
        One person's profile from `calibrate`, or its file.
    settings
        A TOML file, or a mapping by section and key, whose values override the model's settings.

    Returns
    -------
    Recognizer

    Raises
    ------
    AffectFusionError
        If the model, the profile or the settings cannot be used.
    """
    loaded_model = load_model(model_folder(model))
    overrides = Settings.of_model(loaded_model).override_for_scoring(settings).to_dict()
    if isinstance(profile, str | Path):
        profile = Profile.read(Path(profile))
    return Recognizer(loaded_model, profile.for_model(loaded_model) if profile else None, overrides)


def _find_recordings(paths: Paths, task: Task) -> dict[Path, SideInputs]:
    """List the recordings in these files and folders, each with its side inputs."""
    items = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    for item in items:
        if not isinstance(item, str | PathLike):
            raise UsageError(f"a batch takes paths. Give each {type(item).__name__} to `score`.")
    if not items:
        raise UsageError("there are no paths to score.")
    return resolve_side_inputs(
        task, expand_paths(map(Path, items), separate_audio=task.options.audio)
    )
