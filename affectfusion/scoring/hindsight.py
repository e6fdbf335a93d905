"""A recording's candidates wait here, scored, until it is known who was who."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.assignment import Identities
from affectfusion.people.overlap import Interjection, OverlapSettings
from affectfusion.people.tracklets import SpeakerTurn, Stretches, Tracklet
from affectfusion.results.merging import within
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.packed import Packed
from affectfusion.scoring.scorer import Scorer
from affectfusion.segments.attribution import AttributionSettings, attribute, gaps
from affectfusion.segments.records import Span, clipped, total_s
from affectfusion.segments.segmenter import Window


class Found(NamedTuple):
    """A row that is kept at `place`, with its final person and times. `interjected` is when that
    person spoke during someone else's turn."""

    kept: Packed
    place: int
    person: str | None
    start_s: float
    end_s: float
    span: Span
    interjected: Stretches = ()

    def row(self) -> Prediction:
        row = replace(self.kept[self.place], person=self.person)
        if row.span != (self.start_s, self.end_s):
            row = within(row, Span(self.start_s, self.end_s))
        if not self.interjected:
            return row
        details = {
            **row.details,
            "overlap_s": row.details.get("overlap_s", 0.0) + total_s(self.interjected),
        }
        return replace(row, spoken=tuple(sorted(row.spoken + self.interjected)), details=details)


class ScoredCandidate(NamedTuple):
    """What `attribute` needs of a segment. Its rows are kept from `first_place` on, and their
    starts and ends are the (rows, 2) `times_s`."""

    start_s: float
    end_s: float
    tracklet: Tracklet | None
    turn: SpeakerTurn | None
    spoken: Stretches
    span: Span
    first_place: int
    times_s: Array


class ScoredWindows:
    """The windows of one soundtrack. On a `grid`, every step has a row, if only an empty one."""

    def __init__(self, scorer: Scorer, settings: AttributionSettings, *, grid: bool) -> None:
        self._settings = settings
        self.windows: list[list[ScoredCandidate]] = []
        self._scorer, self._grid, self._kept = scorer, grid, Packed()

    def add(self, window: Window) -> None:
        self.windows.append([])
        for segment in window:
            rows = self._scorer.final(segment)
            times_s = np.array([row.span for row in rows])
            known = segment.start_s, segment.end_s, segment.tracklet, segment.turn, segment.spoken
            candidate = ScoredCandidate(*known, segment.span, len(self._kept), times_s)
            for row in rows:
                self._kept.append(row)
            self.windows[-1].append(candidate)

    def found(self, identities: Identities) -> Iterator[Found]:
        """The rows that hold, given who was who."""
        for window in filter(None, self.windows):
            for part in attribute(
                window, identities.faces.get, identities.speakers.get, self._settings
            ):
                if part.person or not self._grid:
                    yield from self._rows(part.candidate, part.person, part.start_s, part.end_s)
            if self._grid:
                yield from self._rows(window[0], None, window[0].start_s, window[0].end_s)

    def _rows(
        self, candidate: ScoredCandidate, person: str | None, start_s: float, end_s: float
    ) -> Iterator[Found]:
        for place, (first_s, last_s) in enumerate(
            candidate.times_s.tolist(), candidate.first_place
        ):
            times_s = float(max(first_s, start_s)), float(min(last_s, end_s))
            if times_s[0] < times_s[1] or times_s == (first_s, last_s):
                yield Found(self._kept, place, person, *times_s, candidate.span)


def with_interjections(
    file: str,
    found: Sequence[Found],
    interjections: Iterable[Interjection],
    settings: OverlapSettings,
) -> list[Found]:
    """Note each interjection in its speaker's rows, and add a row where there is none. Such a row
    has no emotion, since the sound is mostly someone else's."""
    rows, added = list(found), Packed()
    by_second = defaultdict(list)
    for index, row in enumerate(found):
        for second in range(int(row.start_s), int(row.end_s) + 1):
            by_second[row.person, second].append(index)
    for person, start_s, end_s in interjections:
        near = {
            i for second in range(int(start_s), int(end_s) + 1) for i in by_second[person, second]
        }
        for index in near:
            inside = clipped(((start_s, end_s),), rows[index].start_s, rows[index].end_s)
            rows[index] = rows[index]._replace(interjected=rows[index].interjected + inside)
        for gap in gaps(
            start_s, end_s, [(rows[index].start_s, rows[index].end_s) for index in near]
        ):
            if gap[1] - gap[0] >= settings.min_interjection_s:
                added.append(Prediction(file, person, *gap))
                rows.append(Found(added, len(added) - 1, person, *gap, Span(), (gap,)))
    return rows
