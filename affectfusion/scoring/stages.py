"""How a file's decoding and the search for faces run ahead of its scoring. No row depends on it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from affectfusion.core.ahead import Rivals, Stage, in_process, in_turn, on_thread
from affectfusion.core.errors import MediaError
from affectfusion.core.workers import WorkerDied
from affectfusion.media.events import Event, Frame, Source
from affectfusion.media.faults import Fault
from affectfusion.media.files import MediaFile
from affectfusion.media.recording import Recording
from affectfusion.segments.face_pipeline import AnalysedFrame, FacePipeline

# A shorter video is done before a process has paid for its start.
_LONG_S = 20.0
# A larger one's time goes into decoding, for which a thread does as well, in less memory.
_LARGE_PIXELS = 1920 * 1200
_RUN_PIXELS, _RUN_FACES, _RUN_EVENTS = 8e6, 40, 100
# So many keep up with the one that cuts out the faces.
_MESH_THREADS = 2


def staged(source: Recording, pipeline: FacePipeline | None, *, spread: bool) -> Stage[Event]:
    """The source's events, through the `pipeline` if there is one. With `spread`, a long video
    takes more cores."""
    file = source.medium
    if not isinstance(file, MediaFile):  # A user's frames may all lie in one buffer.
        yield from source
        return
    long = spread and source.picture and file.stated_duration_s() > _LONG_S
    area = file.stated_area() if long else 0
    apart = 0 < area <= _LARGE_PIXELS
    if apart and pipeline and isinstance(path := file.content, Path) and _opens_anywhere(path):
        # The sound is read here, so that the pipeline shares Python's lock with little else.
        with closing(in_process(partial(_analyse, file, pipeline), _weight)) as analysed:
            yield from in_turn(replace(source, medium=_AnalysedFile(path, analysed)), _weight)
    elif pipeline:
        with closing(_analysed(source, pipeline, spread=area > 0)) as events:
            yield from in_turn(events, _weight)
    else:
        yield from (on_thread if area else in_turn)(source, _weight)


def _analysed(source: Source, pipeline: FacePipeline, *, spread: bool) -> Stage[Event]:
    with (
        closing((on_thread if spread else in_turn)(pipeline.due(source), _weight)) as due,
        ThreadPoolExecutor(_MESH_THREADS) as threads,
    ):
        yield from pipeline.all(due, threads.map if spread else map)


def _opens_anywhere(path: Path) -> bool:
    """To another process, a name such as /dev/stdin means something else."""
    return not any(map(path.absolute().is_relative_to, ("/dev", "/proc")))


def _analyse(file: MediaFile, pipeline: FacePipeline) -> Iterator[Event | Fault]:
    """The file's frames, analysed, and then its picture's faults."""
    faults: list[Fault] = []
    rival = Rivals()
    frames = rival(file.read_frames(0.0, faults, pipeline.fps))
    yield from rival(_analysed(frames, pipeline, spread=True))
    yield from faults


class _AnalysedFile(MediaFile):
    """A file whose picture another process reads."""

    def __init__(self, path: Path, analysed: Iterator[Event | Fault]) -> None:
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


def _weight(event: Event | Fault) -> float:
    """Its share of a run, by the memory that it takes."""
    faces = len(event.analysis.faces) if isinstance(event, AnalysedFrame) else 0
    pixels = event.area if isinstance(event, Frame) else 0
    return max(pixels / _RUN_PIXELS, faces / _RUN_FACES, 1 / _RUN_EVENTS)
