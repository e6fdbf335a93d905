"""Online scoring: predictions for a source while it is still going on."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike

import numpy as np

from affectfusion.core.branches import VOICE
from affectfusion.core.errors import UsageError
from affectfusion.core.shipped import perception_graphs
from affectfusion.media.events import Frame, MediaEvent, Source, drain_source
from affectfusion.media.medium import Medium
from affectfusion.model.model import Model
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.candidate import Candidate, WindowCandidates
from affectfusion.segments.segment import Segment

# Finished segments stay in memory for this many seconds, so that a correction can learn from them.
_HISTORY_S = 15.0
# The shortest part of a segment, in seconds, that a correction learns from.
_MIN_RECENT_PART_S = 0.5
# An update is due this fraction of its interval early, since a timestamp may be rounded down.
_EARLY_UPDATE_SHARE = 0.125


class Stream:
    """Iterates over a live source's final predictions, with provisional ones in between.

    Parameters
    ----------
    task
        The model, options, profile and settings.
    source
        The frames and audio, as from `Devices` or a `Replay`. Instead of iterating, a caller may
        read the source itself and call `push` and `finish`.

    Raises
    ------
    UsageError
        If the source is a file, or an option applies only to files.
    """

    def __init__(self, task: Task, source: Source) -> None:
        options = task.options
        if isinstance(source, str | PathLike | Medium):
            raise UsageError("a stream takes Devices or a Replay. Give a recording to `score`.")
        file_options = (options.every, options.segments, options.audio, options.track)
        if options.per == "file" or any(file_options):
            raise UsageError("per file, every, segments, track and audio are not for a stream.")
        if options.channels == "split":
            raise UsageError("a stream mixes its channels. To split them, `score` a recording.")
        self._source, self._task = source, task
        self._name = getattr(source, "name", "live")
        self.scorer = Scorer(task, self._name)
        self.segmenter = self.scorer.make_segmenter()
        self._history: deque[Candidate] = deque()
        self._update_interval_s = task.settings.live_updates.update_interval_s
        self._last_update_number = 0
        _warm_up(task.model)

    def __iter__(self) -> Iterator[Prediction]:
        return drain_source(self._source, self.push, self.finish)

    def push(self, event: MediaEvent) -> Iterator[Prediction]:
        """Take a frame or a chunk of audio, and yield the rows that are then due."""
        is_frame = isinstance(event, Frame)
        if not (self._task.reads_picture if is_frame else self._task.reads_sound):
            return
        self.scorer.refresh_voices()
        for candidate in self._select(self.segmenter.push(event)):
            self._history.append(candidate)
            while self._history[0].end_s < candidate.end_s - _HISTORY_S:
                self._history.popleft()
            yield from self.scorer.score_final(candidate)

        # Provisional rows are due once in each update interval. Audio triggers them half an
        # interval late, so that a frame, if there is one, does it first with the newest face.
        delay_s = 0.0 if is_frame else self._update_interval_s / 2
        update_number = int(
            (event.time_s - delay_s) / self._update_interval_s + _EARLY_UPDATE_SHARE
        )
        if update_number > self._last_update_number:
            self._last_update_number = update_number
            yield from map(self.scorer.score_provisional, self._ongoing_candidates())

    def finish(self) -> Iterator[Prediction]:
        """Yield the open window's final rows, and an error row for each fault in the frames."""
        if self.segmenter.end_s > 0:
            for candidate in self._select(self.segmenter.finish()):
                yield from self.scorer.score_final(candidate)
        for fault in self.segmenter.faces.faults:
            yield Prediction(self._name, None, fault.start_s, fault.end_s, error=str(fault))

    def recent_candidates(self, person: str, start_s: float, end_s: float) -> list[Candidate]:
        """Return one person's recent candidates, from which a live correction learns.

        Parameters
        ----------
        person
            The person's name in the live rows.
        start_s, end_s
            The interval to which the candidates are clipped. Only the last `_HISTORY_S` are kept.

        Returns
        -------
        list of Candidate
            Finished and open ones, except those of which too little lies in the interval.
        """
        parts = []
        for candidate in [*self._history, *self._select(self.segmenter.peek())]:
            if not candidate.person or candidate.person.name != person:
                continue
            segment = candidate.segment
            part = segment.between(max(start_s, segment.start_s), min(end_s, segment.end_s))
            if part.duration_s < _MIN_RECENT_PART_S:
                continue
            # The speech is not clipped, so it is kept only if the part is at least half of the
            # segment or of the interval.
            if part.duration_s < min(segment.duration_s, end_s - start_s) / 2:
                part = replace(part, speech=None)
            parts.append(replace(candidate, segment=part))
        return parts

    def _select(self, windows: Iterable[WindowCandidates]) -> list[Candidate]:
        selected = []
        for window in windows:
            selected += self.segmenter.select_online(window)
        return selected

    def _ongoing_candidates(self) -> list[Candidate]:
        """Return the selected candidates that reach the present, extended to their window's end.

        If there are none, it returns the window's first candidate, which has no face or speech.
        """
        candidates = []
        for window in self.segmenter.peek():
            empty = window[0]
            selected = self.segmenter.select_online(window)
            ongoing = [candidate for candidate in selected if candidate.is_last] or [empty]
            candidates += [
                candidate.with_times(candidate.start_s, empty.end_s) for candidate in ongoing
            ]
        return candidates


def _warm_up(model: Model) -> None:
    """Load every network and run the voice experts once, so that the first rows do not wait."""
    noise = np.random.default_rng(0).normal(0, 0.1, 8192).astype(np.float32)
    model.features(Segment(0.0, 0.5, speech=noise), model.experts_in(VOICE.name))
    for graph in (*perception_graphs(), *(network.graph for network in model.networks.values())):
        graph.load()
