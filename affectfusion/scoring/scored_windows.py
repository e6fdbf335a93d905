"""Store a recording's scored candidates until offline identity assignment selects among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.assignment import Identities
from affectfusion.people.overlap import Interjection, OverlapSettings
from affectfusion.people.tracklets import Intervals, SpeakerTurn, Tracklet
from affectfusion.results.merging import crop_prediction
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.compressed_rows import CompressedRows
from affectfusion.scoring.scorer import Scorer
from affectfusion.segments.attribution import AttributionSettings, attribute_candidates
from affectfusion.segments.candidate import WindowCandidates
from affectfusion.segments.intervals import TimeRegion, clip_intervals, find_gaps, total_duration_s


class AttributedRow(NamedTuple):
    """A reference to a selected row, with its final person and times.

    The row itself stays compressed until `load`, so a long recording's rows can be sorted and
    grouped in little memory.

    Attributes
    ----------
    store, position
        The row is `store[position]`.
    person
        Its person's final name, or None for an interval without anybody.
    start_s, end_s
        The part of the row that is selected.
    region
        The part of the recording that was being segmented.
    interjections
        When the person spoke during someone else's turn, in seconds.
    """

    store: CompressedRows
    position: int
    person: str | None
    start_s: float
    end_s: float
    region: TimeRegion
    interjections: Intervals = ()

    def load(self) -> Prediction:
        """Return the row with its final person and times, and the interjections in `spoken`."""
        row = replace(self.store[self.position], person=self.person)
        if row.span != (self.start_s, self.end_s):
            row = crop_prediction(row, TimeRegion(self.start_s, self.end_s))
        if not self.interjections:
            return row
        overlap_s = row.details.get("overlap_s", 0.0) + total_duration_s(self.interjections)
        return replace(
            row,
            spoken=tuple(sorted(row.spoken + self.interjections)),
            details={**row.details, "overlap_s": overlap_s},
        )


class ScoredCandidate(NamedTuple):
    """What is left of a `Candidate` once it is scored: no frames and no audio.

    Attributes
    ----------
    start_s, end_s, tracklet, turn, speech_intervals, region
        As in `Candidate`.
    first_position
        Where its first row is in the store. Its other rows follow.
    row_times_s : (rows, 2) array
        Each row's start and end.
    """

    start_s: float
    end_s: float
    tracklet: Tracklet | None
    turn: SpeakerTurn | None
    speech_intervals: Intervals
    region: TimeRegion
    first_position: int
    row_times_s: Array


class ScoredWindows:
    """Scores every candidate of one audio stream's windows, and stores the rows compressed.

    Parameters
    ----------
    scorer
        Scores the candidates.
    settings
        The settings for selecting among them.
    on_grid
        Whether the rows are for a regular grid. Every step of a window then gets an empty row
        besides its people's, so that no step is missing.

    Attributes
    ----------
    windows
        Each window's scored candidates. The first covers the window, with no face and no speech.
    """

    def __init__(self, scorer: Scorer, settings: AttributionSettings, *, on_grid: bool) -> None:
        self.windows: list[list[ScoredCandidate]] = []
        self._scorer = scorer
        self._settings = settings
        self._on_grid = on_grid
        self._store = CompressedRows()

    def add(self, window: WindowCandidates) -> None:
        """Score and store a window's candidates. If Ctrl-C ends this, those that are done stay."""
        self.windows.append([])
        for candidate in window:
            rows = self._scorer.score_final(candidate)
            scored_candidate = ScoredCandidate(
                candidate.start_s,
                candidate.end_s,
                candidate.tracklet,
                candidate.turn,
                candidate.speech_intervals,
                candidate.region,
                first_position=len(self._store),
                row_times_s=np.array([row.span for row in rows]),
            )
            for row in rows:
                self._store.append(row)
            self.windows[-1].append(scored_candidate)

    def select_rows(self, identities: Identities) -> Iterator[AttributedRow]:
        """Yield the rows of the candidates that `attribute_candidates` selects in each window."""
        for window in self.windows:
            if not window:  # Ctrl-C came before its first candidate was scored.
                continue
            attributions = attribute_candidates(
                window, identities.faces.get, identities.speakers.get, self._settings
            )
            for part in attributions:
                if part.person or not self._on_grid:
                    yield from self._rows_of(part.candidate, part.person, part.start_s, part.end_s)
            if self._on_grid:
                empty = window[0]
                yield from self._rows_of(empty, None, empty.start_s, empty.end_s)

    def _rows_of(
        self, candidate: ScoredCandidate, person: str | None, start_s: float, end_s: float
    ) -> Iterator[AttributedRow]:
        """Yield a candidate's rows, clipped to the interval for which it was selected."""
        row_times_s = candidate.row_times_s.tolist()
        for position, (row_start_s, row_end_s) in enumerate(row_times_s, candidate.first_position):
            first_s, last_s = float(max(row_start_s, start_s)), float(min(row_end_s, end_s))
            # A picture's row has no duration, and is kept if the clipping left it as it was.
            if first_s < last_s or (first_s, last_s) == (row_start_s, row_end_s):
                yield AttributedRow(
                    self._store, position, person, first_s, last_s, candidate.region
                )


def add_interjections(
    file: str,
    rows: Sequence[AttributedRow],
    interjections: Iterable[Interjection],
    settings: OverlapSettings,
) -> list[AttributedRow]:
    """Record each interjection in its speaker's rows, and add a row where the speaker has none.

    An added row has no emotion, because its audio is mostly someone else's.

    Parameters
    ----------
    file
        The recording's name, for the added rows.
    rows
        The recording's selected rows.
    interjections
        Who spoke during someone else's turn, and when.
    settings
        Gives the shortest interjection that gets a row.

    Returns
    -------
    list of AttributedRow
        The updated rows in their order, followed by the added ones.
    """
    indices_by_person_and_second = defaultdict(list)
    for index, row in enumerate(rows):
        for second in _seconds_touched(row.start_s, row.end_s):
            indices_by_person_and_second[row.person, second].append(index)

    result, store = list(rows), CompressedRows()
    for person, start_s, end_s in interjections:
        nearby_indices: set[int] = set()
        for second in _seconds_touched(start_s, end_s):
            nearby_indices.update(indices_by_person_and_second[person, second])
        for index in nearby_indices:
            row = result[index]
            inside = clip_intervals(((start_s, end_s),), row.start_s, row.end_s)
            result[index] = row._replace(interjections=row.interjections + inside)

        covered = [(result[index].start_s, result[index].end_s) for index in nearby_indices]
        for gap in find_gaps(start_s, end_s, covered):
            gap_start_s, gap_end_s = gap
            if gap_end_s - gap_start_s >= settings.min_interjection_s:
                store.append(Prediction(file, person, *gap))
                result.append(
                    AttributedRow(store, len(store) - 1, person, *gap, TimeRegion(), (gap,))
                )
    return result


def _seconds_touched(start_s: float, end_s: float) -> range:
    return range(int(start_s), int(end_s) + 1)
