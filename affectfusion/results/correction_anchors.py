"""Re-identifying the person whom a correction means, in results that may number people otherwise.

Scoring a recording again can change who is person 1. So a correction has an `Anchor`, the time and
the face's box of one of that person's rows, and goes to whoever is there in the new results.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.people.names import OFFSCREEN
from affectfusion.results.correction_table import VERSION, Anchor, Correction, Times, rounded_times
from affectfusion.results.prediction import Prediction

# Two boxes of the same face have centres less than this many face heights apart.
_MAX_CENTRE_DISTANCE = 0.5
# Two boxes of the same face have heights that differ by less than this factor.
_MAX_HEIGHT_RATIO = 1.5
# An anchor is ambiguous if a second person is at it for this share of the first one's time.
_RIVAL_SHARE = 0.5


class ResolvedCorrections(NamedTuple):
    """One recording's corrections, sorted by whether they can be applied to its results.

    Attributes
    ----------
    fitting
        Those whose people were found, with `person` and `same_as` as these results name them.
    unfit
        Those at whose anchor there is nobody, or several people. They are unchanged.
    conflicting
        Those that turn out to make different edits to one row or person. They are unchanged.
    """

    fitting: list[Correction]
    unfit: list[Correction]
    conflicting: list[Correction]


def numbered_as_in_version_1(sidecar: Mapping[str, Any]) -> bool:
    """Tell whether results with this sidecar may number people as version 1 corrections do.

    The release that changed how people are numbered also added "recordings" to the sidecar, so a
    sidecar without that key, or an empty one, may be from before the change.
    """
    return "recordings" not in sidecar


def resolve_people(
    corrections: Sequence[Correction], rows: Sequence[Prediction], sidecar: Mapping[str, Any]
) -> ResolvedCorrections:
    """Find the person whom each of a recording's corrections refers to in these results.

    Parameters
    ----------
    corrections
        As they were read, perhaps from a review of other results of the same recording.
    rows, sidecar
        That recording's results, and their sidecar.

    Returns
    -------
    ResolvedCorrections
        Of several corrections that agree about one row or person, only the last is kept. One that
        merges two people whom these results already take for one is dropped.
    """
    if not corrections:
        return ResolvedCorrections([], [], [])
    people = _PersonIndex(rows)
    people_at_anchors = [
        people.find_at(correction.anchor, correction.person) if correction.anchor else None
        for correction in corrections
    ]
    # Version 1 gives no anchor for a whole person, but that person's other corrections have one.
    people_by_old_name: dict[str, set[str]] = defaultdict(set)
    for correction, person in zip(corrections, people_at_anchors, strict=True):
        if correction.version == 1 and person is not None:
            people_by_old_name[correction.person].add(person)

    def find_by_name(name: str, version: int) -> str | None:
        """Find a person who has no anchor, or return None if the name may now be another's."""
        if version == 1 and len(people_by_old_name[name]) == 1:
            (person,) = people_by_old_name[name]
            return person
        trusted = version > 1 or numbered_as_in_version_1(sidecar) or people.is_unmistakable(name)
        return name if trusted and name in people.names else None

    # For each row or whole person: its corrections as they were read, and under the new names.
    pairs_by_target: dict[tuple[str, Times | None], list[tuple[Correction, Correction]]] = {}
    unfit = []
    for correction, person in zip(corrections, people_at_anchors, strict=True):
        if not correction.anchor:
            if people.has_row(correction.person, correction.scored):
                person = correction.person
            else:
                person = find_by_name(correction.person, correction.version)
        same_as: str | None = ""
        if correction.same_as_anchor:
            same_as = people.find_at(correction.same_as_anchor, correction.same_as)
        elif correction.same_as:
            same_as = find_by_name(correction.same_as, correction.version)
        if person is None or same_as is None:
            unfit.append(correction)
        elif correction.scored or same_as != person:  # Else the results have merged them already.
            renamed = replace(correction, person=person, same_as=same_as)
            pairs_by_target.setdefault((person, correction.scored), []).append(
                (correction, renamed)
            )

    fitting: list[Correction] = []
    conflicting: list[Correction] = []
    for pairs in pairs_by_target.values():
        originals, renamed_corrections = zip(*pairs, strict=True)
        if len(set(map(_edits, renamed_corrections))) > 1:
            conflicting += originals
        else:
            fitting.append(renamed_corrections[-1])
    return ResolvedCorrections(fitting, unfit, conflicting)


def _edits(correction: Correction) -> tuple[object, ...]:
    """Return the values in which two corrections of one row or person must agree."""
    return correction.span, correction.label, correction.unusable, correction.new_name


def add_anchors(corrections: Iterable[Correction], rows: Sequence[Prediction]) -> list[Correction]:
    """Give corrections the anchors that they lack, and the current version.

    They must name people as `rows` do. A whole person is anchored at their longest row with a face,
    or else at their longest row.
    """

    def anchor_quality(row: Prediction) -> tuple[bool, float]:
        start_s, end_s = row.span
        return bool(row.box), end_s - start_s

    # Each person's best row comes last, and so is the one that stays in the dictionary.
    anchors = {
        row.person: Anchor(rounded_times(row), row.box) for row in sorted(rows, key=anchor_quality)
    }
    updated = []
    for correction in corrections:
        anchor = correction.anchor
        if not (anchor or correction.scored):
            anchor = anchors[correction.person]
        same_as_anchor = anchors[correction.same_as] if correction.same_as else None
        updated.append(
            replace(correction, anchor=anchor, same_as_anchor=same_as_anchor, version=VERSION)
        )
    return updated


class _PersonIndex:
    """Looks up the people in one recording's rows by time and by the position of the face."""

    def __init__(self, rows: Sequence[Prediction]) -> None:
        rows = [row for row in rows if row.person]
        self.names = {row.person for row in rows}
        self._boxes_by_row = {(row.person, rounded_times(row)): row.box for row in rows}
        self._row_people = np.array([row.person for row in rows], object)
        self._starts_s, self._ends_s = np.reshape([row.span for row in rows], (-1, 2)).T
        self._boxes = np.reshape([row.box or [np.nan] * 4 for row in rows], (-1, 4))
        self._voice_only = np.array([not row.box and bool(row.voice_label) for row in rows], bool)

    def has_row(self, name: str, times: Times | None) -> bool:
        return (name, times) in self._boxes_by_row

    def is_unmistakable(self, name: str) -> bool:
        """Tell whether this name is safe from renumbering: not generated, or alone of its kind."""
        kind = _generated_name_kind(name)
        if not kind:
            return True
        return [other for other in self.names if other and _generated_name_kind(other) == kind] == [
            name
        ]

    def find_at(self, anchor: Anchor, old_name: str) -> str | None:
        """Find the person at an anchor, whom the corrections call `old_name`.

        Returns None if nobody is there, or several people are.
        """
        if self.has_row(old_name, anchor.times):
            box = self._boxes_by_row[old_name, anchor.times]
            if not anchor.box or (box and _same_face(np.array([box]), anchor.box).item()):
                return old_name
        if not (anchor.box or _generated_name_kind(old_name)):
            return old_name if old_name in self.names else None
        ranking = self._milliseconds_at(anchor).most_common(2)
        if not ranking:
            return None
        person, person_ms = ranking[0]
        if any(rival_ms >= _RIVAL_SHARE * person_ms for _, rival_ms in ranking[1:]):
            return None
        # A name that was given to a voice off screen must not pass to someone with a face.
        return (
            person
            if anchor.box or _generated_name_kind(person) == _generated_name_kind(old_name)
            else None
        )

    def _milliseconds_at(self, anchor: Anchor) -> Counter[str]:
        """Sum the time for which each person's rows match an anchor.

        A row matches if it overlaps the anchor for at least half of the shorter of the two, and has
        a face at the anchor's box; or, for an anchor without a box, a voice and no face.
        """
        start_s, end_s = anchor.times
        overlaps_s = np.minimum(self._ends_s, end_s) - np.maximum(self._starts_s, start_s)
        shorter_s = np.minimum(self._ends_s - self._starts_s, end_s - start_s)
        in_place = _same_face(self._boxes, anchor.box) if anchor.box else self._voice_only
        milliseconds: Counter[str] = Counter()
        for index in np.flatnonzero(in_place & (overlaps_s >= shorter_s / 2)):
            # The added millisecond lets a picture's row count, which lasts no time.
            milliseconds[self._row_people[index]] += round(1000 * overlaps_s[index]) + 1
        return milliseconds


def _generated_name_kind(name: str) -> str | None:
    """Return "face" for a name like "2", "voice" for one like "offscreen-2", and otherwise None."""
    if name.isdecimal():
        return "face"
    return "voice" if name.startswith(OFFSCREEN) else None


def _same_face(boxes: Array, box: Sequence[int]) -> Array:
    """Mark which of the (n, 4) boxes show the same face as `box`. All are x, y, width, height."""
    x, y, width, height = box
    centre = np.array([x + width / 2, y + height / 2])
    height = max(height, 1)
    corners, sizes, heights = boxes[:, :2], boxes[:, 2:], boxes[:, 3]
    distances = np.linalg.norm(corners + sizes / 2 - centre, axis=1) / height
    ratios = heights / height
    same_size = (ratios < _MAX_HEIGHT_RATIO) & (ratios > 1 / _MAX_HEIGHT_RATIO)
    return (distances < _MAX_CENTRE_DISTANCE) & same_size
