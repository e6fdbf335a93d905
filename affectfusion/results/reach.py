"""Which recording and which rows a correction reaches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from affectfusion.resolver.recordings import Recordings
from affectfusion.results.corrections import Correction, times_of
from affectfusion.results.prediction import Prediction

ByFile = Mapping[str, Sequence[Correction]]


class Reach(NamedTuple):
    """The indices of a correction's rows. It is `exact` where the row is the one corrected."""

    correction: Correction
    indices: list[int]
    exact: bool


def by_file(corrections: Iterable[Correction], recordings: Recordings) -> ByFile:
    """By the results' name for their recording. Those of any other are under ""."""
    given, grouped = list(corrections), defaultdict(list)
    names = recordings.of_files((correction.path, correction.fingerprint) for correction in given)
    for correction in given:
        grouped[names.get((correction.path, correction.fingerprint), "")].append(correction)
    return dict(grouped)


def reaches(rows: Sequence[Prediction], corrections: Sequence[Correction]) -> list[Reach]:
    """For each correction that has times.

    Where the results have no row with those times, as when they were scored again for each frame,
    it goes to that person's rows that lie mostly within it.
    """
    timed = [(one, one.scored, one.span) for one in corrections if one.scored and one.span]
    if not timed:
        return []
    places = {(row.person, times_of(row)): index for index, row in enumerate(rows)}
    starts_s, ends_s = np.array([row.span for row in rows]).T
    people, found = np.array([row.person or "" for row in rows]), []
    for correction, scored, (start_s, end_s) in timed:
        if (correction.person, scored) in places:
            found.append(Reach(correction, [places[correction.person, scored]], exact=True))
        else:
            shared_s = np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
            mostly = (shared_s > (ends_s - starts_s) / 2) & (people == correction.person)
            found.append(Reach(correction, np.flatnonzero(mostly).tolist(), exact=False))
    return found


def reached(rows: Sequence[Prediction], corrections: Sequence[Correction]) -> dict[int, Correction]:
    """The correction of each row that has one, by its index. A row's own comes before a wider."""
    by_row = {}
    for correction, indices, exact in sorted(reaches(rows, corrections), key=lambda r: r.exact):
        for index in indices:
            times = times_of(rows[index])
            by_row[index] = correction if exact else replace(correction, scored=times, span=times)
    return by_row


def described(corrections: Iterable[Correction]) -> str:
    return "; ".join(
        "person {} from {:g} to {:g} s".format(correction.person, *correction.scored)
        if correction.scored
        else f'person {correction.person} as "{correction.called}"'
        for correction in corrections
    )
