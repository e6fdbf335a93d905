"""Scoring a source as it happens."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike

import numpy as np

from affectfusion.core.branches import VOICE
from affectfusion.core.errors import UsageError
from affectfusion.core.shipped import perception_graphs
from affectfusion.media.events import Event, Frame, Source, drained
from affectfusion.media.medium import Medium
from affectfusion.model.model import Model
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.records import Segment
from affectfusion.segments.segmenter import Window

_RECENT_S = 15.0


class Stream:
    """Iterates over final predictions, and provisional ones in between.

    The last few seconds' segments stay in memory, so that a correction can learn from them.
    """

    def __init__(self, task: Task, source: Source) -> None:
        options = task.options
        if isinstance(source, str | PathLike | Medium):
            raise UsageError("a stream takes Devices or a Replay. Give a recording to `score`.")
        for_files = (options.every, options.segments, options.audio, options.track)
        if options.per == "file" or any(for_files):
            raise UsageError("per file, every, segments, track and audio are not for a stream.")
        self._name = getattr(source, "name", "live")
        self.scorer = Scorer(task, self._name)
        self.segmenter = self.scorer.segmenter()
        self._source, self._task = source, task
        self._closed: deque[Segment] = deque()
        self._slot, self._interval_s = 0, task.settings.live_updates.update_interval_s
        _warm_up(task.model)

    def __iter__(self) -> Iterator[Prediction]:
        return drained(self._source, self.push, self.finish)

    def push(self, event: Event) -> Iterator[Prediction]:
        if not (self._task.reads_picture if isinstance(event, Frame) else self._task.reads_sound):
            return
        self.scorer.listen()
        for segment in self._believed(self.segmenter.push(event)):
            self._closed.append(segment)
            while self._closed[0].end_s < segment.end_s - _RECENT_S:
                self._closed.popleft()
            yield from self.scorer.final(segment)
        # Right after a frame where there are frames, so that an update has the newest face.
        late_s = 0.0 if isinstance(event, Frame) else self._interval_s / 2
        slot = int((event.time_s - late_s) / self._interval_s + 0.125)
        if slot > self._slot:
            self._slot = slot
            yield from map(self.scorer.provisional, self._current())

    def finish(self) -> Iterator[Prediction]:
        """Close the open segment."""
        if self.segmenter.end_s > 0:
            for segment in self._believed(self.segmenter.finish()):
                yield from self.scorer.final(segment)
        for fault in self.segmenter.faces.faults:
            yield Prediction(self._name, None, fault.start_s, fault.end_s, error=str(fault))

    def recent(self, person: str, start_s: float, end_s: float) -> list[Segment]:
        """A person's segments within the last few seconds, cut down to the given stretch."""
        found = []
        for segment in [*self._closed, *self._believed(self.segmenter.peek())]:
            part = segment.between(max(start_s, segment.start_s), min(end_s, segment.end_s))
            if segment.person and segment.person.name == person and part.duration_s >= 0.5:
                # The speech cannot be cut by time, so it counts only where most of it is inside.
                mostly = part.duration_s >= min(segment.duration_s, end_s - start_s) / 2
                found.append(part if mostly else replace(part, speech=None))
        return found

    def _believed(self, windows: Iterable[Window]) -> list[Segment]:
        return [segment for window in windows for segment in self.segmenter.believed(window)]

    def _current(self) -> list[Segment]:
        """The segments that are still going on, up to now; an empty one if there is none."""
        current = []
        for window in self.segmenter.peek():
            going_on = [segment for segment in self.segmenter.believed(window) if segment.last]
            current += [
                replace(segment, end_s=window[0].end_s) for segment in going_on or window[:1]
            ]
        return current


def _warm_up(model: Model) -> None:
    """Load everything now, which would otherwise hold up the first seconds."""
    noise = np.random.default_rng(0).normal(0, 0.1, 8192).astype(np.float32)
    model.features(Segment(None, 0.0, 0.5, speech=noise), model.experts_in(VOICE.name))
    for graph in (*perception_graphs(), *(one.graph for one in model.networks.values())):
        graph.load()
