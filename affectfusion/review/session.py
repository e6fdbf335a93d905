"""A review session: results, their table of corrections, undo and redo, and the review queue."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import UsageError
from affectfusion.core.limits import read_bytes
from affectfusion.core.outputs import output_lock
from affectfusion.media.fingerprint import fingerprint
from affectfusion.results.correction_anchors import ResolvedCorrections, add_anchors, resolve_people
from affectfusion.results.correction_applying import apply_corrections, match_corrections
from affectfusion.results.correction_matching import CorrectionsByFile, group_by_recording
from affectfusion.results.correction_table import Correction, write_corrections
from affectfusion.results.prediction import Prediction
from affectfusion.results.reading import read_and_migrate_corrections
from affectfusion.results.timeline import Timeline, index_recordings
from affectfusion.review.edits import Edit, EditedRecording, by_target
from affectfusion.review.playable import PlayableMedia
from affectfusion.views.contents import segment_rows


@dataclass(frozen=True)
class ReviewedRecording:
    """One of the recordings under review.

    Attributes
    ----------
    file
        The recording's name in the results.
    path
        Where the recording is now. The table of corrections refers to it by this path.
    timeline
        The recording's results.
    media
        What the browser plays.
    """

    file: str
    path: Path
    timeline: Timeline
    media: PlayableMedia

    @cached_property
    def rows(self) -> list[Prediction]:
        """The rows that the page lets the user edit, as they were scored."""
        return segment_rows(self.timeline)

    @cached_property
    def duration_s(self) -> float:
        """The end of the last row, in seconds."""
        return max(row.span[1] for row in self.timeline)

    @cached_property
    def fingerprint(self) -> str:
        """The content hash in the results. Up to version 0.2.0 they had none, so hash the file."""
        (scored,) = index_recordings(self.timeline)
        return scored.fingerprint or fingerprint(self.path)

    def resolve(self, stored: CorrectionsByFile) -> ResolvedCorrections:
        """Match this recording's `stored` corrections to the people in its results."""
        return resolve_people(
            stored.get(self.file, ()), self.timeline.predictions, self.timeline.about
        )


class HistoryEntry(NamedTuple):
    """One edit in the undo history.

    Attributes
    ----------
    number, row
        The indices of the recording, and of the row at which the edit was made.
    removed, added
        The corrections that it took out of the table, and those that it put in.
    """

    number: int
    row: int
    removed: Sequence[Correction]
    added: Sequence[Correction]


class QueuePosition(NamedTuple):
    """A row's `rank` in the review queue, with the indices of its recording and of the row."""

    rank: int
    number: int
    row: int


class Review:
    """Results under review, whose corrections are saved in a table as they are made.

    The table on disk is the only record of the corrections. So an edit that could not be saved has
    not happened, and what another program wrote into the table is kept.

    Parameters
    ----------
    timeline
        All the results.
    recordings
        The recordings under review. The methods take an index into them as `number`.
    table
        The CSV file of corrections. It need not exist yet.
    blind
        Whether every page hides the model's predictions, for blind coding.
    """

    def __init__(
        self,
        timeline: Timeline,
        recordings: Sequence[ReviewedRecording],
        table: Path,
        *,
        blind: bool = False,
    ) -> None:
        self.recordings = recordings
        self.table = table
        self.blind = blind
        self._timeline = timeline
        self._lock = threading.Lock()
        self._undo_stack: list[HistoryEntry] = []
        self._redo_stack: list[HistoryEntry] = []
        # The table's bytes and the corrections in them, so that it is parsed only when it changes.
        self._table_cache: tuple[object, CorrectionsByFile] = None, {}

    def edited(self, number: int) -> EditedRecording:
        """Return a recording's rows with the corrections that the table has now."""
        return _with_corrections(self.recordings[number], self._read_table())

    def edit(self, number: int, edit: Edit, *, blind: bool) -> None:
        """Apply an edit to a recording, and save the table if the edit changed anything.

        `blind` records that the model's labels were hidden from the user. An edit that is not
        allowed, or cannot be saved, raises `UsageError`.
        """
        with self._lock, output_lock(self.table):
            recording = self.edited(number)
            old, new = recording.corrections, recording.corrections_after(edit, blind=blind)
            entry = HistoryEntry(number, edit.row, _difference(old, new), _difference(new, old))
            if entry.removed or entry.added:
                self._save(entry)
                self._undo_stack.append(entry)
                self._redo_stack.clear()

    def undo(self, *, redo: bool = False) -> HistoryEntry:
        """Undo the last edit, or with `redo` the last undo, and return the resulting change."""
        from_stack, to_stack = self._undo_stack, self._redo_stack
        if redo:
            from_stack, to_stack = to_stack, from_stack
        with self._lock, output_lock(self.table):
            if not from_stack:
                raise UsageError(f"there is nothing to {'redo' if redo else 'undo'}.")
            last = from_stack[-1]
            inverse = last._replace(removed=last.added, added=last.removed)
            self._save(inverse)
            from_stack.pop()
            to_stack.append(inverse)
            return inverse

    @property
    def history_sizes(self) -> dict[str, int]:
        """How many edits there are to "undo", and how many to "redo"."""
        return {"undo": len(self._undo_stack), "redo": len(self._redo_stack)}

    def checked_rows(self) -> list[set[int]]:
        """List, for each recording, the rows that the user has labelled or marked as unusable."""
        stored = self._read_table()
        return [_with_corrections(recording, stored).checked_rows for recording in self.recordings]

    def next_unchecked(self, after_rank: int, *, blind: bool) -> QueuePosition | None:
        """Find the next row to check in the review queue, starting over at the queue's end.

        The queue has the least confident row first (uncertainty sampling). That order would be a
        hint to a `blind` coder, whose queue is in the order of time.

        Parameters
        ----------
        after_rank
            The rank of the row that was checked last, or -1 to begin.

        Returns
        -------
        QueuePosition or None
            None if every row has been checked.
        """
        checked = self.checked_rows()
        queue = self._queue_by_time if blind else self._queue_by_confidence
        ranks = range(len(queue))
        for rank in chain(ranks[after_rank + 1 :], ranks[: after_rank + 1]):
            number, row = queue[rank]
            if row not in checked[number]:
                return QueuePosition(rank, number, row)
        return None

    def corrected_timeline(self, number: int | None = None) -> Timeline:
        """Return the corrected results of one recording, or by default all the results."""
        timeline = self._timeline if number is None else self.recordings[number].timeline
        return apply_corrections(timeline, match_corrections(timeline, self._read_table()))

    @cached_property
    def _queue_by_time(self) -> list[tuple[int, int]]:
        """The recording's and the row's index, for each row that the model labelled."""
        queue: list[tuple[int, int]] = []
        for number, recording in enumerate(self.recordings):
            queue += [(number, index) for index, row in enumerate(recording.rows) if row.label]
        return queue

    @cached_property
    def _queue_by_confidence(self) -> list[tuple[int, int]]:
        def confidence(indices: tuple[int, int]) -> float:
            number, row = indices
            return self.recordings[number].rows[row].confidence or 0

        return sorted(self._queue_by_time, key=confidence)

    def _read_table(self) -> CorrectionsByFile:
        if not self.table.exists():
            return {}
        content = read_bytes(self.table)
        cached_content, corrections = self._table_cache
        if content != cached_content:
            stored = group_by_recording(
                read_and_migrate_corrections(self.table), index_recordings(self._timeline)
            )
            corrections = self._with_current_paths(stored)
            self._table_cache = content, corrections
        return corrections

    def _with_current_paths(self, stored: CorrectionsByFile) -> CorrectionsByFile:
        """Point the corrections of the recordings under review to where those are now."""
        updated = dict(stored)
        for recording in self.recordings:
            if recording.file in stored:
                updated[recording.file] = [
                    replace(correction, path=recording.path)
                    for correction in stored[recording.file]
                ]
        return updated

    def _save(self, entry: HistoryEntry) -> None:
        """Write the table with one change made. Corrections that fit no row stay in it."""
        stored, recording = dict(self._read_table()), self.recordings[entry.number]
        fitting, unfit, conflicting = recording.resolve(stored)
        replaced = by_target([*entry.removed, *entry.added])

        def untouched(corrections: Sequence[Correction]) -> list[Correction]:
            return [old for old in corrections if (old.person, old.scored) not in replaced]

        applied = [*untouched(fitting), *entry.added]
        applied.sort(key=lambda correction: (correction.scored or (), correction.person))
        with_anchors = add_anchors(applied, recording.timeline.predictions)
        # A new edit of a row replaces the corrections that conflicted over that row.
        stored[recording.file] = [
            replace(correction, fingerprint=recording.fingerprint)
            for correction in (*with_anchors, *unfit, *untouched(conflicting))
        ]
        write_corrections(self.table, list(chain.from_iterable(stored.values())))
        self._table_cache = self.table.read_bytes(), stored


def _with_corrections(recording: ReviewedRecording, stored: CorrectionsByFile) -> EditedRecording:
    settings = recording.timeline.about.get("settings", {})
    other_audio = (
        settings.get("audio") or settings.get("track") or settings.get("channels") == "split"
    )
    return EditedRecording(
        recording.path,
        recording.rows,
        recording.timeline.columns.labels,
        recording.duration_s,
        default_audio=not other_audio,
        corrections=recording.resolve(stored).fitting,
    )


def _difference(
    corrections: Sequence[Correction], others: Sequence[Correction]
) -> list[Correction]:
    """Return the `corrections` for which `others` has no equal one with the same target."""
    other_by_target = by_target(others)
    return [
        correction
        for correction in corrections
        if other_by_target.get((correction.person, correction.scored)) != correction
    ]
