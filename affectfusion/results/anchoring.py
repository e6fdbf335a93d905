"""Finding whom a correction means, by when and where they were, whatever their number is now."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.names import OFFSCREEN
from affectfusion.results.corrections import VERSION, Anchor, Correction, times_of
from affectfusion.results.prediction import Prediction

# Two boxes are one face's if their centres are within this many face heights, and their heights
# within this ratio.
_SAME_PLACE, _SAME_SIZE = 0.5, 1.5
# An anchor is ambiguous if a second person shares this much of the first one's time with it.
_RIVAL_SHARE = 0.5


class Resolved(NamedTuple):
    """A recording's corrections: those that fit, under the results' names; those that fit nobody;
    and those that say different things of one row or person."""

    fitting: list[Correction]
    unfit: list[Correction]
    conflicting: list[Correction]


def numbered_as_in_version_1(about: Mapping[str, Any]) -> bool:
    """Whether results with this sidecar may number people as version 1 corrections do.

    Only the releases that renumbered people describe their `recordings`.
    """
    return "recordings" not in about


def resolve(
    corrections: Sequence[Correction], rows: Sequence[Prediction], about: Mapping[str, Any]
) -> Resolved:
    """Give each of a recording's corrections to the person whom it means in these results.

    Parameters
    ----------
    corrections
        As they were read, perhaps from a review of other results of the same recording.
    rows, about
        That recording's results, and their sidecar.

    Returns
    -------
    Resolved
        A correction is unfit if nobody or several people are at its anchor.
    """
    if not corrections:
        return Resolved([], [], [])
    people = _People(rows)
    located = [people.at(one.anchor, one.person) if one.anchor else None for one in corrections]
    # Version 1 gives no anchor for a whole person, but that person's other corrections have one.
    by_old_number: dict[str, set[str | None]] = defaultdict(set)
    for correction, person in zip(corrections, located, strict=True):
        if correction.version == 1 and correction.anchor:
            by_old_number[correction.person].add(person)

    def unanchored(name: str, version: int) -> str | None:
        if version == 1 and len(anchored_to := by_old_number[name] - {None}) == 1:
            return anchored_to.pop()
        trusted = version > 1 or numbered_as_in_version_1(about) or people.is_unmistakable(name)
        return name if trusted and name in people.names else None

    meant: dict[tuple[str, Any], list[tuple[Correction, Correction]]] = defaultdict(list)
    unfit = []
    for correction, person in zip(corrections, located, strict=True):
        if not correction.anchor:
            exact = people.has_row(correction.person, correction.scored)
            person = (
                correction.person if exact else unanchored(correction.person, correction.version)
            )
        same_as: str | None = ""
        if correction.same_as_anchor:
            same_as = people.at(correction.same_as_anchor, correction.same_as)
        elif correction.same_as:
            same_as = unanchored(correction.same_as, correction.version)
        if person is None or same_as is None:
            unfit.append(correction)
        elif correction.scored or same_as != person:  # Else the results have merged them already.
            renamed = replace(correction, person=person, same_as=same_as)
            meant[person, correction.scored].append((correction, renamed))

    fitting, conflicting = [], list[Correction]()
    for group in meant.values():
        originals, renamed_ones = zip(*group, strict=True)
        if len({_verdict(renamed) for renamed in renamed_ones}) > 1:
            conflicting += originals
        else:
            fitting.append(renamed_ones[-1])
    return Resolved(fitting, unfit, conflicting)


def _verdict(correction: Correction) -> tuple[object, ...]:
    return correction.span, correction.label, correction.unusable, correction.called


def anchored(corrections: Iterable[Correction], rows: Sequence[Prediction]) -> list[Correction]:
    """Corrections that name people as `rows` do, with the anchors that they lack.

    A whole person is anchored at their longest row with a face, or else their longest row.
    """
    clearest = sorted(rows, key=lambda row: (bool(row.box), row.span[1] - row.span[0]))
    anchors = {row.person: Anchor(times_of(row), row.box) for row in clearest}
    return [
        replace(
            correction,
            anchor=correction.anchor or (None if correction.scored else anchors[correction.person]),
            same_as_anchor=anchors[correction.same_as] if correction.same_as else None,
            version=VERSION,
        )
        for correction in corrections
    ]


class _People:
    """Who is where in one recording's rows."""

    def __init__(self, rows: Sequence[Prediction]) -> None:
        rows = [row for row in rows if row.person]
        self.names = {row.person for row in rows}
        self._boxes_by_row = {(row.person, times_of(row)): row.box for row in rows}
        self._persons = np.array([row.person for row in rows], object)
        self._starts_s, self._ends_s = np.reshape([row.span for row in rows], (-1, 2)).T
        self._boxes = np.reshape([row.box or [np.nan] * 4 for row in rows], (-1, 4))
        self._voice_only = np.array([not row.box and bool(row.voice_label) for row in rows], bool)

    def has_row(self, name: str, times: tuple[float, float] | None) -> bool:
        return (name, times) in self._boxes_by_row

    def is_unmistakable(self, name: str) -> bool:
        """Whether no renumbering can have given this name to someone else."""
        if not (kind := _kind_of(name)):
            return True
        return [other for other in self.names if other and _kind_of(other) == kind] == [name]

    def at(self, anchor: Anchor, name: str) -> str | None:
        """The one person at an anchor, whom the corrections call `name`."""
        if self.has_row(name, anchor.times):
            box = self._boxes_by_row[name, anchor.times]
            if not anchor.box or (box and _near(np.array([box]), anchor.box)[0]):
                return name
        if not (anchor.box or _kind_of(name)):
            return name if name in self.names else None
        start_s, end_s = anchor.times
        shared_s = np.minimum(self._ends_s, end_s) - np.maximum(self._starts_s, start_s)
        shorter_s = np.minimum(self._ends_s - self._starts_s, end_s - start_s)
        there = _near(self._boxes, anchor.box) if anchor.box else self._voice_only
        milliseconds: Counter[str] = Counter()
        for index in np.flatnonzero(there & (shared_s >= shorter_s / 2)):
            milliseconds[self._persons[index]] += round(1000 * shared_s[index]) + 1
        (person, longest), (_, rival) = [*milliseconds.most_common(2), ("", 0), ("", 0)][:2]
        # A name that was given to a voice off screen must not pass to someone with a face.
        same_kind = anchor.box or _kind_of(person) == _kind_of(name)
        return person if same_kind and rival < _RIVAL_SHARE * longest else None


def _kind_of(name: str) -> str | None:
    """Faces and voices are numbered by the engine. Any other name is the user's or a channel's."""
    return "face" if name.isdecimal() else "voice" if name.startswith(OFFSCREEN) else None


def _near(boxes: Array, box: Sequence[int]) -> Array:
    """Which of the (n, 4) boxes show the same face as `box`."""
    centre, height = np.add(box[:2], np.divide(box[2:], 2)), max(box[3], 1)
    distances = np.linalg.norm(boxes[:, :2] + boxes[:, 2:] / 2 - centre, axis=1) / height
    ratios = boxes[:, 3] / height
    return (distances < _SAME_PLACE) & (ratios < _SAME_SIZE) & (ratios > 1 / _SAME_SIZE)
