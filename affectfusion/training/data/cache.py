"""The feature cache. A result is keyed by the clip's content and by the code that made it.

Face crops and speech never reach it: a worker perceives a clip, measures it, and hands back
only the measures. So a run leaves none behind, however it ends.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from affectfusion.core.errors import AffectFusionError, MediaError
from affectfusion.core.keys import key_of
from affectfusion.core.progress import Progress, unreported
from affectfusion.core.workers import WorkerDied, Workers
from affectfusion.corpora.clip import Clip
from affectfusion.face.tracks import ALWAYS, FACE_TRACKS
from affectfusion.segments.records import Segment
from affectfusion.training.data.fingerprints import fingerprint
from affectfusion.training.data.perception import perceive
from affectfusion.training.data.store import Store

_BUNDLE = 32
_Job = tuple[Clip, list[str]]


@dataclass(frozen=True)
class Measure:
    """Something to compute from a clip's segments, which must have the tracks that it `needs`.

    `key` says all that `work` depends on. Unless it is `kept`, the result stays in memory.
    """

    work: Callable[[list[Segment]], Any]
    needs: Collection[str]
    key: object
    kept: bool = True


def engine_key(needs: Collection[str]) -> str:
    """Names the engine with these tracks, whatever other tracks there are."""
    tracks = [FACE_TRACKS[name] for name in sorted({*ALWAYS, *needs} - {"speech"})]
    modules = [perceive.__module__, *(track.__module__ for track in tracks)]
    code = fingerprint(*modules, without=["affectfusion.face.tracks"])
    return key_of(code, [track.__qualname__ for track in tracks])


class Cache:
    """Computes what is missing, in parallel, and saves each result as it comes."""

    def __init__(self, workers: Workers, progress: Progress = unreported) -> None:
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
        """For each clip, the results of the `wanted` measures by name, or why it is unreadable."""
        stems = {name: key_of(engine_key(one.needs), one.key) for name, one in measures.items()}
        places: dict[str, Any] = {
            name: self._disk if one.kept else self._memory for name, one in measures.items()
        }

        def keys(clip: Clip) -> dict[str, str]:
            own = (*clip.content, clip.cropped)
            return {name: key_of(stems[name], own) for name in measures if wanted(clip, name)}

        jobs: dict[object, _Job] = {}
        for clip in clips:
            if missing := [name for name, key in keys(clip).items() if key not in places[name]]:
                jobs[tuple(keys(clip).values())] = clip, missing
        errors = {}
        for done, (clip, found) in enumerate(self._run(list(jobs.values()), measures), 1):
            if isinstance(found, AffectFusionError):
                errors[clip.content] = found
            else:
                own = keys(clip)
                for name, value in found.items():
                    places[name][own[name]] = value
            self._progress("Reading faces and speech", done, len(jobs))
        return [
            errors.get(clip.content)
            or {name: places[name][key] for name, key in keys(clip).items()}
            for clip in clips
        ]

    def _run(self, jobs: list[_Job], measures: Mapping[str, Measure]) -> Iterator[tuple[Clip, Any]]:
        """Clips travel in bundles. Those of a worker that died go again, alone."""
        for size in (_BUNDLE, 1):
            bundles, jobs = [jobs[at : at + size] for at in range(0, len(jobs), size)], []
            if not bundles:
                return
            for bundle, results in self._workers.map(partial(_measured, measures), bundles):
                if not isinstance(results, WorkerDied):
                    yield from zip((clip for clip, _ in bundle), results, strict=True)
                elif size > 1:
                    jobs += bundle
                else:
                    yield bundle[0][0], results


def _measured(measures: Mapping[str, Measure], jobs: list[_Job]) -> list[Any]:
    results: list[Any] = []
    for clip, names in jobs:
        try:
            segments = perceive(clip, {need for name in names for need in measures[name].needs})
            results.append({name: measures[name].work(segments) for name in names})
        except MediaError as error:
            results.append(error)
    return results
