"""One pass over a recording: windows are scored as they come, and people decided at the end."""

from collections.abc import Iterator
from typing import NamedTuple

from affectfusion.media.events import Event, Frame, Source, drained
from affectfusion.people.assignment import assign_identities
from affectfusion.people.overlap import second_speakers
from affectfusion.scoring.hindsight import Found, ScoredWindows, with_interjections
from affectfusion.scoring.scorer import Scorer
from affectfusion.scoring.task import Task
from affectfusion.segments.attribution import tracklets_and_turns
from affectfusion.segments.records import Span
from affectfusion.segments.segmenter import Window


class Decided(NamedTuple):
    found: list[Found]
    av_offset_s: float | None


class Mixed:
    """All the sound as one."""

    def __init__(self, task: Task, file: str, spans: list[Span]) -> None:
        self._file, self._options, self._settings = file, task.options, task.settings
        scorer = Scorer(task, file)
        self._segmenter = scorer.segmenter(spans)
        self._scored = ScoredWindows(
            scorer, task.settings.attribution, grid=bool(task.options.every)
        )
        self.faces = self._segmenter.faces

    def read(self, source: Source) -> Iterator[Window]:
        """Score each window, and pass it on."""
        for window in self._segmenter.windows(source):
            self._scored.add(window)
            yield window

    def decide(self) -> Decided:
        tracklets, turns = tracklets_and_turns(self._scored.windows)
        duration_s, speakers = self._segmenter.end_s, self._options.speakers
        identities = assign_identities(
            tracklets, turns, self._settings, duration_s=duration_s, speakers=speakers
        )
        found = list(self._scored.found(identities))
        if not self._options.segments:  # The user's own intervals say who speaks when.
            interjections = second_speakers(
                turns, identities, self._settings.overlap, all_known=bool(speakers)
            )
            found = with_interjections(self._file, found, interjections, self._settings.overlap)
        return Decided(found, identities.av_offset_s)


class ByChannel:
    """Each channel is a person, with the face whose lips move to it.

    Other faces keep their numbers. Channel 0 has no sound, and segments those.
    """

    def __init__(self, task: Task, file: str, spans: list[Span], count: int) -> None:
        self._settings = task.settings
        silent, *heard = scorers = [Scorer(task, file) for _ in range(count + 1)]
        self._segmenters = [silent.segmenter(spans)]
        self.faces = self._segmenters[0].faces
        for channel, scorer in enumerate(heard, 1):
            self._segmenters.append(
                scorer.segmenter(spans, faces=self.faces, speaker=_name(channel))
            )
        self._scored = [
            ScoredWindows(scorer, task.settings.attribution, grid=bool(task.options.every))
            for scorer in scorers
        ]

    def read(self, source: Source) -> Iterator[Window]:
        """Score each window, and pass it on."""
        return self.faces.checked(drained(source, self._push, self._finish))

    def decide(self) -> Decided:
        tracklets, turns = tracklets_and_turns(
            window for scored in self._scored for window in scored.windows
        )
        duration_s = self._segmenters[0].end_s
        identities = assign_identities(
            tracklets, turns, self._settings, duration_s=duration_s, one_voice_each=True
        )
        owners = {turn.name: person for turn, person in identities.speakers.items()}
        found = [
            row
            for row in self._scored[0].found(identities)
            if row.person and row.person not in owners.values()
        ]
        for channel, scored in enumerate(self._scored[1:], 1):
            name = _name(channel)
            alone = identities.only(owners.get(name, name))
            found += [row._replace(person=name) for row in scored.found(alone)]
        return Decided(found, identities.av_offset_s)

    def _push(self, event: Event) -> Iterator[Window]:
        for channel, segmenter in enumerate(self._segmenters):
            if isinstance(event, Frame) or event.channel == channel:
                yield from self._add(channel, segmenter.push(event))

    def _finish(self) -> Iterator[Window]:
        for channel, segmenter in enumerate(self._segmenters):
            yield from self._add(channel, segmenter.finish())

    def _add(self, channel: int, windows: Iterator[Window]) -> Iterator[Window]:
        for window in windows:
            self._scored[channel].add(window)
            yield window


def _name(channel: int) -> str:
    return f"channel-{channel}"
