"""Offline scoring in one pass: score windows as they come, and assign identities at the end.

`MixedAudioPass` finds the speakers by diarization. `SplitChannelPass` takes each audio channel for
one speaker. Both have `faces`, `score_windows` and `attribute_rows`.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from affectfusion.media.events import Frame, MediaEvent, Source, drain_source
from affectfusion.people.assignment import assign_identities
from affectfusion.people.overlap import assign_overlapped_speech
from affectfusion.scoring.scored_windows import AttributedRow, ScoredWindows, add_interjections
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.attribution import collect_tracklets_and_turns
from affectfusion.segments.candidate import WindowCandidates
from affectfusion.segments.intervals import TimeRegion


class OfflineResult(NamedTuple):
    """The outcome of identity assignment on a whole recording.

    Attributes
    ----------
    rows
        The selected rows, not sorted.
    av_offset_s
        How late the sound is against the picture, or None if that could not be estimated.
    """

    rows: list[AttributedRow]
    av_offset_s: float | None


class MixedAudioPass:
    """Scores a recording whose audio is one mix of all the speakers.

    Parameters
    ----------
    task
        The model, options, profile and settings.
    file
        The recording's name in the rows.
    regions
        The parts of the recording to score, sorted by start.
    """

    def __init__(self, task: Task, file: str, regions: list[TimeRegion]) -> None:
        self._file, self._settings = file, task.settings
        self._speaker_count = task.options.speakers
        self._has_user_intervals = task.options.segments is not None
        scorer = Scorer(task, file)
        self._segmenter = scorer.make_segmenter(regions)
        self._scored_windows = _new_scored_windows(scorer, task)
        self.faces = self._segmenter.faces

    def score_windows(self, source: Source) -> Iterator[WindowCandidates]:
        """Read the source, and yield each window once its candidates are scored."""
        for window in self._segmenter.windows(source):
            self._scored_windows.add(window)
            yield window

    def attribute_rows(self) -> OfflineResult:
        """Assign identities over the scored windows, and select the matching candidates' rows."""
        tracklets, turns = collect_tracklets_and_turns(self._scored_windows.windows)
        speaker_count, settings = self._speaker_count, self._settings
        identities = assign_identities(
            tracklets,
            turns,
            settings,
            duration_s=self._segmenter.end_s,
            speaker_count=speaker_count,
        )
        rows = list(self._scored_windows.select_rows(identities))
        # An interjection is speech during someone else's turn. None is added to the user's
        # intervals, which already give who speaks when.
        if not self._has_user_intervals:
            interjections = assign_overlapped_speech(
                turns, identities, settings.overlap, speaker_count_known=bool(speaker_count)
            )
            rows = add_interjections(self._file, rows, interjections, settings.overlap)
        return OfflineResult(rows, identities.av_offset_s)


class SplitChannelPass:
    """Scores a recording in which each audio channel is one person's microphone.

    Each channel has its own segmenter, and is matched to the face whose lips move with its speech.
    That person is called "channel-1", "channel-2" and so on. Segmenter 0 gets no audio, and makes
    the rows of the faces without a channel, which keep their numbers as names.

    Parameters
    ----------
    task, file, regions
        As for `MixedAudioPass`.
    channel_count
        How many channels the source yields.
    """

    def __init__(
        self, task: Task, file: str, regions: list[TimeRegion], channel_count: int
    ) -> None:
        self._settings = task.settings
        scorers = [Scorer(task, file) for _ in range(channel_count + 1)]
        self._segmenters = [scorers[0].make_segmenter(regions)]
        self.faces = self._segmenters[0].faces
        for channel, scorer in enumerate(scorers[1:], 1):
            self._segmenters.append(
                scorer.make_segmenter(regions, faces=self.faces, speaker=_channel_name(channel))
            )
        self._scored_windows = [_new_scored_windows(scorer, task) for scorer in scorers]

    def score_windows(self, source: Source) -> Iterator[WindowCandidates]:
        """Read the source, and yield each channel's windows once their candidates are scored."""
        return self.faces.raise_faults_after(drain_source(source, self._push, self._finish))

    def attribute_rows(self) -> OfflineResult:
        """Match the channels to faces, and select the matching candidates' rows."""
        tracklets, turns = collect_tracklets_and_turns(
            chain.from_iterable(scored.windows for scored in self._scored_windows)
        )
        duration_s = self._segmenters[0].end_s
        identities = assign_identities(
            tracklets, turns, self._settings, duration_s=duration_s, one_voice_each=True
        )
        person_by_channel_name = {turn.name: person for turn, person in identities.speakers.items()}
        rows = [
            row
            for row in self._scored_windows[0].select_rows(identities)
            if row.person and row.person not in person_by_channel_name.values()
        ]
        for channel, scored in enumerate(self._scored_windows[1:], 1):
            name = _channel_name(channel)
            without_other_faces = identities.restrict_to_face(
                person_by_channel_name.get(name, name)
            )
            rows += [row._replace(person=name) for row in scored.select_rows(without_other_faces)]
        return OfflineResult(rows, identities.av_offset_s)

    def _push(self, event: MediaEvent) -> Iterator[WindowCandidates]:
        for channel, segmenter in enumerate(self._segmenters):
            if isinstance(event, Frame) or event.channel == channel:
                yield from self._score(channel, segmenter.push(event))

    def _finish(self) -> Iterator[WindowCandidates]:
        for channel, segmenter in enumerate(self._segmenters):
            yield from self._score(channel, segmenter.finish())

    def _score(
        self, channel: int, windows: Iterator[WindowCandidates]
    ) -> Iterator[WindowCandidates]:
        for window in windows:
            self._scored_windows[channel].add(window)
            yield window


def _new_scored_windows(scorer: Scorer, task: Task) -> ScoredWindows:
    return ScoredWindows(scorer, task.settings.attribution, on_grid=bool(task.options.every))


def _channel_name(channel: int) -> str:
    return f"channel-{channel}"
