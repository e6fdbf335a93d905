"""The feature cache. A result is keyed by the clip's content and by the code that made it.

A *measure* is any function of a clip's segments. A worker cuts a clip into segments, and returns
only the measures' results. Measures that give face crops or speech are not `persistent`, so those
never reach the disk, however a run ends.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from affectfusion.core.errors import AffectFusionError, MediaError
from affectfusion.core.keys import hash_key
from affectfusion.core.progress import Progress, no_progress
from affectfusion.core.workers import WorkerDied, Workers
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.loading import load_segments
from affectfusion.face.extractors import ALWAYS_EXTRACTED, FACE_EXTRACTORS
from affectfusion.segments.segment import Segment
from affectfusion.segments.settings import EngineSettings
from affectfusion.training.data.code_hash import hash_code
from affectfusion.training.data.store import Store

# Clips that are sent to a worker together.
_CLIPS_PER_BATCH = 32


class _Job(NamedTuple):
    """A clip, and the names of the measures that the cache lacks for it."""

    clip: Clip
    measure_names: list[str]


@dataclass(frozen=True)
class Measure:
    """Something to compute from a clip's segments, such as an expert's features.

    Attributes
    ----------
    compute
        Computes the result from all segments of one clip. It is pickled to the workers.
    needs
        The names of the feature series that the segments must have, or "speech".
    key
        A value whose `repr` covers all that `compute` depends on.
    persistent
        Whether results are stored on disk. Otherwise they stay in memory.
    """

    compute: Callable[[list[Segment]], Any]
    needs: Collection[str]
    key: object
    persistent: bool = True


def engine_key(needs: Collection[str]) -> str:
    """Hash the code that makes segments with the feature series in `needs`.

    The code of other feature series does not count, so adding one invalidates nothing.
    """
    extractors = [
        FACE_EXTRACTORS[name] for name in sorted({*ALWAYS_EXTRACTED, *needs} - {"speech"})
    ]
    modules = [load_segments.__module__, *(extractor.__module__ for extractor in extractors)]
    code_hash = hash_code(*modules, without=["affectfusion.face.extractors"])
    return hash_key(code_hash, [extractor.__qualname__ for extractor in extractors])


class Cache:
    """Measures of clips. Missing ones are computed in parallel, and saved as they arrive.

    Parameters
    ----------
    workers
        Where clips are decoded and measured.
    settings
        The settings under which clips become segments. Only the fields of `EngineSettings` are
        used, and they are part of every key.
    progress
        Is called with the number of clips that are done.
    """

    def __init__(
        self, workers: Workers, settings: EngineSettings, progress: Progress = no_progress
    ) -> None:
        self._settings = EngineSettings.from_superset(settings)
        self._workers = workers
        self._progress = progress
        self._disk = Store()
        self._memory: dict[str, Any] = {}

    def measure(
        self,
        clips: Sequence[Clip],
        measures: Mapping[str, Measure],
        wanted: Callable[[Clip, str], bool] = lambda clip, name: True,
    ) -> list[dict[str, Any] | AffectFusionError]:
        """Look up or compute the measures of each clip.

        Parameters
        ----------
        clips
            The clips. Those with the same content are decoded once.
        measures
            What to compute, by name.
        wanted
            Says whether a clip needs the measure of a given name.

        Returns
        -------
        list
            For each clip, its wanted results by name, or the error that makes it unreadable.
        """
        measure_keys = {
            name: hash_key(engine_key(measure.needs), self._settings.to_dict(), measure.key)
            for name, measure in measures.items()
        }
        stores: dict[str, Any] = {
            name: self._disk if measure.persistent else self._memory
            for name, measure in measures.items()
        }

        def result_keys(clip: Clip) -> dict[str, str]:
            clip_key = (*clip.content_key, clip.cropped)
            names = [name for name in measures if wanted(clip, name)]
            return {name: hash_key(measure_keys[name], clip_key) for name in names}

        jobs: dict[tuple[str, ...], _Job] = {}
        for clip in clips:
            keys = result_keys(clip)
            if missing := [name for name, key in keys.items() if key not in stores[name]]:
                jobs[tuple(keys.values())] = _Job(clip, missing)
        errors = {}
        for done, (clip, results) in enumerate(self._compute(list(jobs.values()), measures), 1):
            if isinstance(results, AffectFusionError):
                errors[clip.content_key] = results
            else:
                keys = result_keys(clip)
                for name, value in results.items():
                    stores[name][keys[name]] = value
            self._progress("Reading faces and speech", done, len(jobs))

        def look_up(clip: Clip) -> dict[str, Any]:
            return {name: stores[name][key] for name, key in result_keys(clip).items()}

        return [errors.get(clip.content_key) or look_up(clip) for clip in clips]

    def _compute(
        self, jobs: list[_Job], measures: Mapping[str, Measure]
    ) -> Iterator[tuple[Clip, Any]]:
        """Yield each job's clip with its results or its error, as they finish.

        The clips of a batch whose worker died are retried one by one, so that only the clip that
        kills a worker is lost.
        """
        for size in (_CLIPS_PER_BATCH, 1):
            if not jobs:
                return
            batches = [jobs[start : start + size] for start in range(0, len(jobs), size)]
            retries: list[_Job] = []
            work = partial(_measure_batch, measures, self._settings)
            for batch, results in self._workers.map(work, batches):
                if not isinstance(results, WorkerDied):
                    yield from zip((job.clip for job in batch), results, strict=True)
                elif size > 1:
                    retries += batch
                else:
                    yield batch[0].clip, results
            jobs = retries


def _measure_batch(
    measures: Mapping[str, Measure], settings: EngineSettings, jobs: list[_Job]
) -> list[Any]:
    """In a worker, return each job's results by name, or its `MediaError`."""
    results: list[Any] = []
    for clip, names in jobs:
        needs = set[str]().union(*(measures[name].needs for name in names))
        try:
            segments = load_segments(clip, needs, settings)
            results.append({name: measures[name].compute(segments) for name in names})
        except MediaError as error:
            results.append(error)
    return results
