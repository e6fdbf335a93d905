"""The user's own intervals, from a table, subtitles, or an ELAN, TextGrid or RTTM file."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import UsageError
from affectfusion.core.headers import key
from affectfusion.core.notices import counted, notify
from affectfusion.core.sheets import Row, folded, read_rows
from affectfusion.media.paths import printable
from affectfusion.resolver.file_names import FileNames
from affectfusion.resolver.recordings import Recordings
from affectfusion.results.annotations import BRANCH_KIND, OUR_TIER
from affectfusion.results.columns import Columns, is_results_header
from affectfusion.results.rttm import read_rttm, recording_id
from affectfusion.results.subtitles import SUBTITLES, read_subtitles
from affectfusion.results.tiers import INCLUDED_IN, TIERED, Tier, linked_recordings, read_tiers
from affectfusion.segments.records import Span

_OWN_COLUMNS = ("file", "start", "end", "speaker")


class Interval(NamedTuple):
    """`cells` go with its rows: one for each of the `Intervals.columns`."""

    span: Span
    cells: tuple[str, ...] = ()


class Intervals:
    """A file of intervals. `columns` are its own, which the results carry as text."""

    def __init__(self, path: Path) -> None:
        self.path, self.columns = path, list[str]()
        # By what the file calls their recording, which is nothing where it names none.
        self._by_name: dict[str, list[Interval]] = defaultdict(list)
        suffix = path.suffix.lower()
        if suffix in TIERED:
            self._by_name[""] = _from_tiers(read_tiers(path))
        elif suffix in SUBTITLES:
            self.columns = ["text"]
            self._by_name[""] = [
                Interval(Span(cue.start_s, cue.end_s, cue.voice), (cue.text,))
                for cue in read_subtitles(path)
                if cue.end_s > cue.start_s
            ]
        elif suffix == ".rttm":
            for name, span in read_rttm(path):
                self._by_name[name].append(Interval(span))
        else:
            self._add_rows(read_rows(path, ["start", "end"]))
        if not any(self._by_name.values()):
            raise UsageError(f"{path} has no intervals. In a tier, only those with text count.")

    def of(self, recordings: Collection[Path]) -> dict[Path, list[Interval]]:
        """Each recording's, sorted by time. A message counts the rows that are for none."""
        index = Recordings.of_paths(recordings)
        by_name: dict[str, list[Interval]] = defaultdict(list)
        if "" not in self._by_name:
            names = self._recordings_by_cell(index)
            for cell, name in names.items():
                by_name[name] += self._by_name[cell]
            self._report_unused([cell for cell in self._by_name if cell not in names])
        elif linked := linked_recordings(self.path, index):
            for name, media in linked.items():  # Each linked file has its own origin.
                by_name[name] = _from_tiers(read_tiers(self.path, media))
        else:
            by_name |= dict.fromkeys(self._by_its_name(index), self._by_name[""])
        return {
            path: sorted(dict.fromkeys(by_name[printable(path)]), key=lambda given: given.span[:2])
            for path in recordings
        }

    def _add_rows(self, rows: Sequence[Row]) -> None:
        headings = rows[0].headings if rows else {}
        times = _OWN_COLUMNS if "end" in headings else (*_OWN_COLUMNS, "duration")
        own = [name for name in headings if name not in times]
        if is_results_header(headings):  # Of results, only what someone added is carried.
            own = [name for name in own if name in Columns.of_header(list(headings)).carried]
        self.columns = [headings[name].spelled for name in own]
        speakers: dict[str, str] = {}
        for row in rows:
            speaker = row.cells.get("speaker", "")
            speaker = speakers.setdefault(folded(speaker), speaker)
            start_s, end_s = row.interval(signed=True)
            if end_s <= 0:  # BIDS may have events from before the recording began.
                continue
            span = Span(max(start_s, 0.0), end_s, speaker or None)
            name = row.required("file") if "file" in row.cells else ""
            self._by_name[name].append(Interval(span, tuple(row.cells[name] for name in own)))

    def _recordings_by_cell(self, index: Recordings) -> dict[str, str]:
        # RTTM has no spaces in a name.
        stems = {recording_id(identity.name): Path(identity.name).stem for identity in index}
        respelled = {
            cell: stems.get(cell, cell) if self.path.suffix.lower() == ".rttm" else cell
            for cell in self._by_name
        }
        names = index.named(respelled.values(), self.path)
        return {cell: names[spelled] for cell, spelled in respelled.items() if spelled in names}

    def _by_its_name(self, index: Recordings) -> list[str]:
        """One recording that is given with one file is meant, whatever the two are called."""
        if len(index) == 1:
            return [identity.name for identity in index]
        scope = FileNames(index).scope(self.path)
        if not scope.named and self.path.suffix.lower() in SUBTITLES:
            raise UsageError(
                f"{self.path} has the words of one recording, and is named after none of these. "
                "Name it after its own, or score that alone."
            )
        return scope.recordings

    def _report_unused(self, cells: Sequence[str]) -> None:
        if cells:
            rows = counted(sum(len(self._by_name[cell]) for cell in cells), "row")
            notify(
                f"{self.path} has {rows} for {counted(len(cells), 'recording')} that you did not "
                f"ask for, such as {cells[0]}."
            )


def carried_names(columns: Iterable[str], ours: Columns) -> tuple[str, ...]:
    """A column that results would take for one of theirs gets `segments_` before its name."""
    taken, names = list(ours.declared), []
    for column in columns:
        name, prefixed = column, f"segments_{column}"
        while key(name) in map(key, taken) or not _is_carried(key(name), ours):
            name, prefixed = prefixed, f"{prefixed}_"
        taken.append(name)
        names.append(name)
    return tuple(names)


def _is_carried(name: str, ours: Columns) -> bool:
    return name in Columns.of_header([*ours.declared, name], ours.ratings, ours.branches).carried


def _from_tiers(tiers: list[Tier]) -> list[Interval]:
    """In a file that we wrote, a person's many tiers are one, and only who has a voice speaks.

    A tier that subdivides its parent or repeats its times adds no intervals.
    """
    timed = [tier for tier in tiers if tier.stereotype in ("", INCLUDED_IN)]
    named = [(OUR_TIER.fullmatch(tier.name), tier) for tier in timed]
    kinds = {(name["person"], name["kind"]) for name, _ in named if name}
    ours = {who for who, kind in kinds if kind == "error" or BRANCH_KIND.fullmatch(kind)}
    spans, spoken, seen = [], [], []
    for name, tier in named:
        times = [(start_s, end_s) for start_s, end_s, _ in tier.intervals if end_s > start_s]
        if not (name and name["person"] in ours):
            spans += [Span(*when, tier.participant or tier.root or tier.name) for when in times]
        elif name["kind"] == "voice":
            spoken += [Span(*when, name["person"]) for when in times]
        elif name["kind"] == "emotion":
            seen += [Span(*when) for when in times]
    # Everyone in view gets a row for each interval, so a listener needs none of their own.
    taken = sorted(span[:2] for span in spoken)
    for span in sorted(seen, key=lambda span: span.start_s - span.end_s):
        before = bisect(taken, (span.end_s,))
        if all(end_s <= span.start_s for _, end_s in taken[max(before - 8, 0) : before]):
            insort(taken, span[:2])
            spans.append(span)
    return [Interval(span) for span in (*spans, *spoken)]
