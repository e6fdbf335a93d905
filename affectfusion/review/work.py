"""Results under review, and their table of corrections."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_bytes
from affectfusion.core.outputs import locked
from affectfusion.media.fingerprint import fingerprint
from affectfusion.results.anchoring import Resolved, anchored, resolve
from affectfusion.results.correcting import corrected, fitted
from affectfusion.results.corrections import Correction, write_corrections
from affectfusion.results.prediction import Prediction
from affectfusion.results.reach import ByFile, by_file
from affectfusion.results.reading import migrated_corrections
from affectfusion.results.timeline import Timeline, recordings_of
from affectfusion.review.edits import Draft, Edit
from affectfusion.review.source import Source
from affectfusion.views.contents import segments_of


@dataclass(frozen=True)
class Item:
    """One recording. `file` is what the results call it, and `path` what the corrections do."""

    file: str
    path: Path
    timeline: Timeline
    source: Source

    @cached_property
    def rows(self) -> list[Prediction]:
        return segments_of(self.timeline)

    @cached_property
    def fingerprint(self) -> str:
        """Results of 0.2.0 and before have none, so it is the file's."""
        (scored,) = recordings_of(self.timeline)
        return scored.fingerprint or fingerprint(self.path)

    def resolve(self, stored: ByFile) -> Resolved:
        return resolve(stored.get(self.file, ()), self.timeline.predictions, self.timeline.about)


class Step(NamedTuple):
    """A change to the corrections of item `number`, which began at `row`."""

    number: int
    row: int
    removed: Sequence[Correction]
    added: Sequence[Correction]


class Review:
    """The table on disk is the only state, so what failed to save has not happened, and what
    another program wrote there is kept. If it is `blind`, no page may show the model's labels."""

    def __init__(
        self, timeline: Timeline, items: Sequence[Item], table: Path, *, blind: bool = False
    ) -> None:
        self.items, self.table, self.blind = items, table, blind
        self._timeline, self._lock = timeline, threading.Lock()
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._stored: tuple[object, ByFile] = None, {}

    def draft(self, number: int) -> Draft:
        return self._draft(self.items[number], self._corrections())

    def edit(self, number: int, edit: Edit, *, blind: bool) -> None:
        with self._lock, locked(self.table):
            draft = self.draft(number)
            old, new = draft.corrections, draft.after(edit, blind=blind)
            step = Step(number, edit.row, _without(old, new), _without(new, old))
            if step.removed or step.added:
                self._take(step)
                self._done.append(step)
                self._undone.clear()

    def undo(self, *, again: bool = False) -> Step:
        """Take back the last step, or with `again`, the last undoing."""
        source, target = (self._undone, self._done) if again else (self._done, self._undone)
        with self._lock, locked(self.table):
            if not source:
                raise UsageError(f"there is nothing to {'redo' if again else 'undo'}.")
            self._take(
                step := source[-1]._replace(removed=source[-1].added, added=source[-1].removed)
            )
            source.pop()
            target.append(step)
            return step

    @property
    def steps(self) -> dict[str, int]:
        return {"undo": len(self._done), "redo": len(self._undone)}

    def checked(self) -> list[set[int]]:
        """For each item, the rows that have a label or are unusable."""
        stored = self._corrections()
        return [
            {i for i, one in self._draft(item, stored).reached.items() if one.label or one.unusable}
            for item in self.items
        ]

    def next(self, after: int, *, blind: bool) -> tuple[int, int, int] | None:
        """The rank, item and row of the first unchecked row `after` a rank, going round. The least
        certain has rank 0. That would be a hint to a blind coder, who goes by time."""
        checked, order = self.checked(), self._by_time if blind else self._by_doubt
        ranks = [*range(after + 1, len(order)), *range(min(after + 1, len(order)))]
        return next(
            ((r, *order[r]) for r in ranks if order[r][1] not in checked[order[r][0]]), None
        )

    def corrected(self, number: int | None = None) -> Timeline:
        timeline = self._timeline if number is None else self.items[number].timeline
        return corrected(timeline, fitted(timeline, self._corrections()))

    @cached_property
    def _by_time(self) -> list[tuple[int, int]]:
        return [
            (number, index)
            for number, item in enumerate(self.items)
            for index, row in enumerate(item.rows)
            if row.label
        ]

    @cached_property
    def _by_doubt(self) -> list[tuple[int, int]]:
        return sorted(self._by_time, key=lambda at: self.items[at[0]].rows[at[1]].confidence or 0)

    def _draft(self, item: Item, stored: ByFile) -> Draft:
        settings = item.timeline.about.get("settings", {})
        apart = (
            settings.get("audio") or settings.get("track") or settings.get("channels") == "split"
        )
        seconds = max(one.span[1] for one in item.timeline)
        labels, own = item.timeline.columns.labels, item.resolve(stored).fitting
        return Draft(item.path, item.rows, labels, seconds, not apart, own)

    def _corrections(self) -> ByFile:
        if not self.table.exists():
            return {}
        if (content := read_bytes(self.table)) != self._stored[0]:
            found = by_file(migrated_corrections(self.table), recordings_of(self._timeline))
            self._stored = content, self._placed(found)
        return self._stored[1]

    def _placed(self, found: ByFile) -> ByFile:
        """With the paths where the recordings are now."""
        paths: Mapping[str, Path] = {item.file: item.path for item in self.items}
        return {
            file: [replace(one, path=paths.get(file, one.path)) for one in own]
            for file, own in found.items()
        }

    def _take(self, step: Step) -> None:
        stored, item = dict(self._corrections()), self.items[step.number]
        fitting, unfit, conflicting = item.resolve(stored)
        gone = {(one.person, one.scored) for one in (*step.removed, *step.added)}
        kept = [one for one in fitting if (one.person, one.scored) not in gone]
        changed = sorted([*kept, *step.added], key=lambda one: (one.scored or (), one.person))
        # A new edit of a row settles the corrections that conflicted over it.
        unsettled = [one for one in conflicting if (one.person, one.scored) not in gone]
        stored[item.file] = [
            replace(one, fingerprint=item.fingerprint)
            for one in (*anchored(changed, item.timeline.predictions), *unfit, *unsettled)
        ]
        write_corrections(self.table, [one for own in stored.values() for one in own])
        self._stored = self.table.read_bytes(), stored


def _without(some: Sequence[Correction], others: Sequence[Correction]) -> list[Correction]:
    theirs = {(one.person, one.scored): one for one in others}
    return [one for one in some if theirs.get((one.person, one.scored)) != one]
