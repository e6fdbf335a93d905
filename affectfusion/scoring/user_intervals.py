"""Read the intervals of `--segments`: a table, subtitles, or an ELAN, TextGrid or RTTM file."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from affectfusion.core.errors import UsageError
from affectfusion.core.headers import normalise_heading
from affectfusion.core.notices import format_count, notify
from affectfusion.core.sheets import Row, normalise_text, read_rows
from affectfusion.media.paths import printable_path
from affectfusion.resolver.file_names import FileNameMatcher
from affectfusion.resolver.recordings import RecordingIndex
from affectfusion.resolver.strangers import check_shared_file
from affectfusion.results.annotation_writers import BRANCH_KIND, RESULT_TIER_NAME
from affectfusion.results.columns import Columns, is_results_header
from affectfusion.results.rttm import read_rttm, recording_id
from affectfusion.results.subtitles import SUBTITLE_SUFFIXES, read_subtitles
from affectfusion.results.tiers import (
    INCLUDED_IN,
    TIER_FILE_SUFFIXES,
    Tier,
    linked_media,
    linked_recordings,
    read_tiers,
)
from affectfusion.segments.intervals import TimeRegion

# The columns of a table that define an interval. Its other columns are copied into the results.
_INTERVAL_COLUMNS = ("file", "start", "end", "speaker")
# Stands for the recording's name where the file does not say which recording an interval is for.
_UNNAMED = ""
# How many of the preceding intervals `_select_non_overlapping` checks for an overlap.
_OVERLAP_LOOKBACK = 8


class UserInterval(NamedTuple):
    """An interval, with its cell in each of the user's own columns (`IntervalFile.columns`)."""

    region: TimeRegion
    cells: tuple[str, ...] = ()


class IntervalFile:
    """The intervals in one file, which may be for several recordings.

    Parameters
    ----------
    path
        The file. Its suffix gives its format.

    Attributes
    ----------
    columns
        The names of the file's further columns, which are copied into the results as text.

    Raises
    ------
    UsageError
        If the file is malformed, or has no intervals.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.columns: list[str] = []
        # The intervals by their recording's name, as this file spells it.
        self._by_name: dict[str, list[UserInterval]] = defaultdict(list)
        suffix = path.suffix.lower()
        if suffix in TIER_FILE_SUFFIXES:
            self._by_name[_UNNAMED] = _intervals_from_tiers(read_tiers(path))
        elif suffix in SUBTITLE_SUFFIXES:
            self.columns = ["text"]
            self._by_name[_UNNAMED] = [
                UserInterval(TimeRegion(cue.start_s, cue.end_s, cue.voice), (cue.text,))
                for cue in read_subtitles(path)
                if cue.end_s > cue.start_s
            ]
        elif suffix == ".rttm":
            for name, region in read_rttm(path):
                self._by_name[name].append(UserInterval(region))
        else:
            self._add_table(read_rows(path, ["start", "end"]))
        if not any(self._by_name.values()):
            hint = " In a tier, only those with text count." if suffix in TIER_FILE_SUFFIXES else ""
            raise UsageError(f"{path} has no intervals.{hint}")

    def match(self, recordings: Collection[Path]) -> dict[Path, list[UserInterval]]:
        """Return each recording's distinct intervals, sorted by time.

        The file may name a recording in each row, or link to recordings as ELAN does. Otherwise
        its own name decides. A notice counts the rows that name none of these recordings.
        """
        index = RecordingIndex.from_paths(recordings)
        by_recording: dict[str, list[UserInterval]] = defaultdict(list)
        if _UNNAMED not in self._by_name:
            recording_by_name = self._match_names(index)
            for name, recording in recording_by_name.items():
                by_recording[recording] += self._by_name[name]
            self._notify_unused([name for name in self._by_name if name not in recording_by_name])
        elif linked := linked_recordings(self.path, index):
            # Each file that an ELAN document links to has its own time origin.
            for recording, media in linked.items():
                by_recording[recording] = _intervals_from_tiers(read_tiers(self.path, media))
        else:
            for recording in self._match_file_name(index):
                by_recording[recording] = self._by_name[_UNNAMED]
        return {
            path: sorted(
                dict.fromkeys(by_recording[printable_path(path)]),
                key=lambda interval: _times_s(interval.region),
            )
            for path in recordings
        }

    def _add_table(self, rows: Sequence[Row]) -> None:
        headings = rows[0].headings if rows else {}
        interval_columns = (
            _INTERVAL_COLUMNS if "end" in headings else (*_INTERVAL_COLUMNS, "duration")
        )
        user_columns = [column for column in headings if column not in interval_columns]
        if is_results_header(headings):
            # The table is earlier results, so only the columns that someone added are copied.
            added = Columns.from_header(list(headings)).user_columns
            user_columns = [column for column in user_columns if column in added]
        self.columns = [headings[column].original for column in user_columns]

        first_spellings: dict[str, str] = {}
        for row in rows:
            speaker = row.cells.get("speaker", "")
            speaker = first_spellings.setdefault(normalise_text(speaker), speaker)
            start_s, end_s = row.interval(signed=True)
            if end_s <= 0:  # BIDS may have events from before the recording began.
                continue
            region = TimeRegion(max(start_s, 0.0), end_s, speaker or None)
            name = row.required("file") if "file" in row.cells else _UNNAMED
            cells = tuple(row.cells[column] for column in user_columns)
            self._by_name[name].append(UserInterval(region, cells))

    def _match_names(self, index: RecordingIndex) -> dict[str, str]:
        """Map each name in this file to the recording that it means, if there is one."""
        # RTTM allows no spaces in a name, so its names are turned back into the files' stems.
        stems = {}
        if self.path.suffix.lower() == ".rttm":
            stems = {recording_id(identity.name): Path(identity.name).stem for identity in index}
        spellings = {name: stems.get(name, name) for name in self._by_name}
        matches = index.match_cells(spellings.values(), self.path)
        return {
            name: matches[spelling] for name, spelling in spellings.items() if spelling in matches
        }

    def _match_file_name(self, index: RecordingIndex) -> list[str]:
        """List the recordings that this file is named after, or all if it is named after none.

        A single recording always matches. In a batch, a file that is named after none raises a
        `UsageError` if it is subtitles, links another recording, or seems to be a stranger's.
        """
        if len(index) == 1:
            return [identity.name for identity in index]
        matcher = FileNameMatcher(index)
        name_match = matcher.match_file(self.path)
        if not name_match.names_someone and self.path.suffix.lower() in SUBTITLE_SUFFIXES:
            raise UsageError(
                f"{self.path} has the words of one recording, and is named after none of these. "
                "Name it after its own, or score that alone."
            )
        if not name_match.names_someone and (media := linked_media(self.path)):
            raise UsageError(
                f"{self.path} links {Path(media[0][-1]).name}, which is none of these recordings. "
                "Name it after its own, or score that alone."
            )
        for note in check_shared_file(self.path, matcher):
            notify(note)
        return name_match.recordings

    def _notify_unused(self, names: Sequence[str]) -> None:
        if names:
            rows = format_count(sum(len(self._by_name[name]) for name in names), "row")
            notify(
                f"{self.path} has {rows} for {format_count(len(names), 'recording')} that you did "
                f"not ask for, such as {names[0]}."
            )


def rename_user_columns(user_columns: Iterable[str], result_columns: Columns) -> tuple[str, ...]:
    """Return the heading that each of the user's columns gets in the results.

    A name stays unless it is taken, or would be read back as one of affectfusion's columns. Then it
    gets a prefix, as "label" becomes "segments_label", and trailing underscores until it is free.
    """
    taken = {normalise_heading(name) for name in result_columns.declared}

    def is_free(name: str) -> bool:
        heading = normalise_heading(name)
        return heading not in taken and _reads_back_as_user_column(heading, result_columns)

    names = []
    for column in user_columns:
        name, next_name = column, f"segments_{column}"
        while not is_free(name):
            name, next_name = next_name, f"{next_name}_"
        taken.add(normalise_heading(name))
        names.append(name)
    return tuple(names)


def _reads_back_as_user_column(name: str, columns: Columns) -> bool:
    header = [*columns.declared, name]
    return name in Columns.from_header(header, columns.ratings, columns.branches).user_columns


def _intervals_from_tiers(tiers: list[Tier]) -> list[UserInterval]:
    """Turn annotations into intervals, each with its tier's participant or name as the speaker.

    A tier that subdivides its parent or repeats its times adds no intervals. In a file that
    affectfusion wrote, each person has many tiers. Of those, the voice tier gives the intervals in
    which they speak, and the emotion tier gives intervals without a speaker.
    """
    timed_tiers = [tier for tier in tiers if tier.stereotype in ("", INCLUDED_IN)]
    parsed_names = [RESULT_TIER_NAME.fullmatch(tier.name) for tier in timed_tiers]
    exported_people = {
        name["person"]
        for name in parsed_names
        if name and (name["kind"] == "error" or BRANCH_KIND.fullmatch(name["kind"]))
    }
    from_user_tiers, from_voice_tiers, from_emotion_tiers = [], [], []
    for name, tier in zip(parsed_names, timed_tiers, strict=True):
        times_s = [(start_s, end_s) for start_s, end_s, _ in tier.intervals if end_s > start_s]
        if not (name and name["person"] in exported_people):
            speaker = tier.participant or tier.root or tier.name
            from_user_tiers += [TimeRegion(start_s, end_s, speaker) for start_s, end_s in times_s]
        elif name["kind"] == "voice":
            from_voice_tiers += [
                TimeRegion(start_s, end_s, name["person"]) for start_s, end_s in times_s
            ]
        elif name["kind"] == "emotion":
            from_emotion_tiers += [TimeRegion(start_s, end_s) for start_s, end_s in times_s]
    # Scoring gives everyone in view a row for each interval. So an emotion tier's interval is kept
    # only if it overlaps no voice tier's interval, and no longer one that is kept.
    listening = _select_non_overlapping(from_emotion_tiers, from_voice_tiers)
    return [UserInterval(region) for region in (*from_user_tiers, *listening, *from_voice_tiers)]


def _select_non_overlapping(
    regions: Iterable[TimeRegion], existing: Iterable[TimeRegion]
) -> list[TimeRegion]:
    """Select, longest first, the regions that overlap neither `existing` nor each other."""
    occupied = sorted(map(_times_s, existing))
    selected = []
    for region in sorted(regions, key=lambda region: region.start_s - region.end_s):
        stop = bisect(occupied, (region.end_s,))
        preceding = occupied[max(stop - _OVERLAP_LOOKBACK, 0) : stop]
        if all(end_s <= region.start_s for _, end_s in preceding):
            insort(occupied, _times_s(region))
            selected.append(region)
    return selected


def _times_s(region: TimeRegion) -> tuple[float, float]:
    return region.start_s, region.end_s
