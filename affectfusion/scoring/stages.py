"""Pipeline parallelism within one file: decoding and face analysis run ahead of scoring.

The choice between one thread, several threads and a second process changes no row.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from affectfusion.core.errors import MediaError
from affectfusion.core.prefetch import (
    PriorityBalancer,
    Stage,
    prefetch_in_process,
    prefetch_inline,
    prefetch_on_thread,
)
from affectfusion.core.workers import WorkerDied
from affectfusion.media.events import Frame, MediaEvent, Source
from affectfusion.media.faults import Fault
from affectfusion.media.files import MediaFile
from affectfusion.media.recording import Recording
from affectfusion.segments.face_pipeline import AnalysedFrame, FacePipeline

# A video of up to this many seconds is not spread, as starting a process would cost more.
_MIN_SPREAD_DURATION_S = 20.0
# With more pixels in a frame, the time goes into decoding. A thread then does as well as a second
# process, in less memory.
_MAX_PROCESS_PIXELS = 1920 * 1200
# Events are prefetched in chunks. A chunk is full at this many pixels, faces or events.
_CHUNK_PIXELS = 8e6
_CHUNK_FACES = 40
_CHUNK_EVENTS = 100
# Threads that run the face mesh. This many keep up with the thread that crops the faces.
_MESH_THREADS = 2


def prefetch_events(
    source: Recording, pipeline: FacePipeline | None, *, spread: bool
) -> Stage[MediaEvent]:
    """Decode a recording and analyse its faces, ahead of the caller.

    Parameters
    ----------
    source
        The recording.
    pipeline
        The face analysis to apply to the frames, or None to only decode. It is not applied to
        frames that the user supplies in memory.
    spread
        Whether a long video may take more threads, or a second process.

    Yields
    ------
    MediaEvent
        The source's frames and sound, in its order. Close the generator to stop the threads and
        the process.
    """
    file = source.medium
    if not isinstance(file, MediaFile):
        # A user's frames may all share one buffer, so none may be read ahead.
        yield from source
        return
    may_spread = spread and source.picture and file.header_duration_s() > _MIN_SPREAD_DURATION_S
    frame_pixels = file.header_area() if may_spread else 0
    use_threads = frame_pixels > 0
    use_process = use_threads and frame_pixels <= _MAX_PROCESS_PIXELS
    path = file.content
    if not pipeline:
        yield from _prefetch(source, use_thread=use_threads)
    elif use_process and isinstance(path, Path) and _opens_in_any_process(path):
        # The sound is decoded in this process, so that the face pipeline shares its GIL with
        # little else.
        with closing(
            prefetch_in_process(partial(_analyse_file, file, pipeline), _chunk_share)
        ) as frames:
            yield from prefetch_inline(
                replace(source, medium=_AnalysedFile(path, frames)), _chunk_share
            )
    else:
        with closing(_analyse_events(source, pipeline, use_threads=use_threads)) as events:
            yield from prefetch_inline(events, _chunk_share)


def _prefetch(events: Source, *, use_thread: bool) -> Stage[MediaEvent]:
    return (
        prefetch_on_thread(events, _chunk_share)
        if use_thread
        else prefetch_inline(events, _chunk_share)
    )


def _analyse_events(
    source: Source, pipeline: FacePipeline, *, use_threads: bool
) -> Stage[MediaEvent]:
    """Pass the source's events through the face pipeline."""
    with (
        closing(_prefetch(pipeline.subsample(source), use_thread=use_threads)) as events,
        ThreadPoolExecutor(_MESH_THREADS) as threads,
    ):
        yield from pipeline.analyse_events(events, threads.map if use_threads else map)


def _opens_in_any_process(path: Path) -> bool:
    """Return False for a name such as /dev/stdin, which means another file to another process."""
    return not any(path.absolute().is_relative_to(folder) for folder in ("/dev", "/proc"))


def _analyse_file(file: MediaFile, pipeline: FacePipeline) -> Iterator[MediaEvent | Fault]:
    """In the second process, yield the file's analysed frames, and then its decoding faults."""
    faults: list[Fault] = []
    balance = PriorityBalancer()
    frames = balance(file.read_frames(0.0, faults, pipeline.fps))
    yield from balance(_analyse_events(frames, pipeline, use_threads=True))
    yield from faults


class _AnalysedFile(MediaFile):
    """A file whose frames come from the second process, already analysed."""

    def __init__(self, path: Path, analysed: Iterator[MediaEvent | Fault]) -> None:
        super().__init__(path)
        self._analysed = analysed

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        try:
            for item in self._analysed:
                if isinstance(item, Frame):
                    yield item
                elif isinstance(item, Fault):
                    faults.append(item)
        except WorkerDied as error:
            raise MediaError(str(error)) from None


def _chunk_share(event: MediaEvent | Fault) -> float:
    """Return the fraction of a chunk that an event fills, by the memory that it takes."""
    faces = len(event.analysis.faces) if isinstance(event, AnalysedFrame) else 0
    pixels = event.area if isinstance(event, Frame) else 0
    return max(pixels / _CHUNK_PIXELS, faces / _CHUNK_FACES, 1 / _CHUNK_EVENTS)
