"""The feature cache: segments and features, keyed by content and extractor."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from affectfusion.corpora.clip import Clip
from affectfusion.errors import AffectFusionError, MediaError
from affectfusion.keys import key_of
from affectfusion.parallel import WorkerDied, Workers
from affectfusion.progress import Progress, unreported
from affectfusion.segments.records import Segment
from affectfusion.training.perception import ENGINE_VERSION, perceive
from affectfusion.training.store import Store

# Whatever one expert needs, the others' usual tracks come with it, so that configs share work.
_USUAL_NEEDS = {"speech", "crop", "pose"}
_BUNDLE = 32


class Cache:
    """Computes what is missing, in parallel, and saves each result as it comes."""

    def __init__(
        self, needs: Collection[str], workers: Workers, progress: Progress = unreported
    ) -> None:
        self._needs = tuple(sorted({*needs, *_USUAL_NEEDS} - {"mesh", "box"}))
        self._workers = workers
        self._progress = progress
        self._store = Store()
        self._media: set[str] = set()

    def perceive(self, clips: Sequence[Clip]) -> dict[int, str]:
        """Run the clips through the engine. Returns the unreadable ones' errors, by index."""
        keys = [self._key(clip) for clip in clips]
        self._media.update(keys)
        new = [
            clip for clip, key in zip(clips, keys, strict=True) if f"{key} read" not in self._store
        ]
        errors = self._perceive(new)
        for key in {self._key(clip) for clip in new} - errors.keys():
            self._store[f"{key} read"] = True
        return {index: errors[key] for index, key in enumerate(keys) if key in errors}

    def segments(self, clip: Clip) -> list[Segment]:
        if self._key(clip) not in self._store:
            self._store[self._key(clip)] = perceive(clip, self._needs)
        return self._store[self._key(clip)]

    def forget_media(self) -> None:
        """Erase the segments, which hold face crops and speech. Their features stay."""
        self._store.erase(self._media)

    def derive(
        self,
        task: str,
        clips: Sequence[Clip],
        work: Callable[[list[Segment]], Any],
        extractor: object,
    ) -> list[Any]:
        """`work` on each perceived clip's segments. `extractor` says all that it depends on."""
        keys = [key_of(self._key(clip), extractor) for clip in clips]
        self._perceive(
            [clip for clip, key in zip(clips, keys, strict=True) if key not in self._store]
        )
        errors = self._fill(task, dict(zip(keys, clips, strict=True)), work, self.segments)
        if errors:
            raise AffectFusionError(f"{task}: {next(iter(errors.values()))}")
        return [self._store[key] for key in keys]

    def _perceive(self, clips: Sequence[Clip]) -> dict[str, str]:
        work = partial(perceive, needs=self._needs)
        return self._fill("Finding faces and speech", {self._key(c): c for c in clips}, work)

    def _key(self, clip: Clip) -> str:
        return key_of(ENGINE_VERSION, self._needs, *clip.content, clip.cropped)

    def _fill(
        self,
        task: str,
        clips: dict[str, Clip],
        work: Callable[[Any], Any],
        prepare: Callable[[Clip], Any] = lambda clip: clip,
    ) -> dict[str, str]:
        missing = [key for key in clips if key not in self._store]
        errors, done = {}, 0
        # Clips travel in bundles. Those of a worker that died go again, alone.
        for size in (_BUNDLE, 1):
            waiting, missing = missing, []
            if not waiting:
                break
            inputs = ((key, prepare(clips[key])) for key in waiting)
            bundles: Iterator[dict[str, Any]] = iter(lambda: dict(islice(inputs, size)), {})  # noqa: B023
            total = done + len(waiting)
            for bundle, results in self._workers.map(partial(_each, work), bundles):
                if isinstance(results, WorkerDied) and size > 1:
                    missing += bundle
                    continue
                for key in bundle:
                    result = results if isinstance(results, WorkerDied) else results[key]
                    if isinstance(result, AffectFusionError):
                        errors[key] = str(result)
                    else:
                        self._store[key] = result
                done += len(bundle)
                self._progress(task, done, total)
        return errors


def _each(work: Callable[[Any], Any], inputs: dict[str, Any]) -> dict[str, Any]:
    results = {}
    for key, value in inputs.items():
        try:
            results[key] = work(value)
        except MediaError as error:
            results[key] = error
    return results
