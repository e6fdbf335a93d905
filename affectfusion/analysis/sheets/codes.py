"""Read human coders' labels, from sheets, ELAN and TextGrid files or `review`, into one table."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pandas import DataFrame

from affectfusion.analysis.consensus import Consensus
from affectfusion.analysis.reviewed import ReviewedResults, load_corrections
from affectfusion.analysis.sheets.annotations import (
    links_from_file_name,
    match_tiers,
    require_single_recording,
)
from affectfusion.analysis.sheets.columns import find_column
from affectfusion.analysis.sheets.files import read_matching_files
from affectfusion.core.errors import UsageError
from affectfusion.core.labels import canonical_label
from affectfusion.core.notices import format_list
from affectfusion.core.sheets import Row, normalise_text, read_rows
from affectfusion.resolver.coders import coders_by_file_name
from affectfusion.resolver.people import PersonKey, Roster
from affectfusion.resolver.rows import NoMatchError, RowResolver
from affectfusion.resolver.times import TIME_UNIT_ADVICE, is_implausibly_late
from affectfusion.results.annotation_writers import RESULT_TIER_NAME
from affectfusion.results.correction_matching import CorrectionsByFile
from affectfusion.results.correction_table import are_corrections
from affectfusion.results.tiers import TIER_FILE_SUFFIXES, Tier, linked_recordings, read_tiers

# The columns of a sheet of codes that may have another heading, such as `Onset` for `start`.
_ROLES = ["file", "start", "end", "duration", "label"]


class _Code(NamedTuple):
    """One labelled interval, in seconds. `coder` is empty until the file's name supplies it."""

    file: str
    person: str
    coder: str
    start: float
    end: float
    label: str


class CodedStudy(NamedTuple):
    """The coders' labels, ready to be compared with the model's.

    Attributes
    ----------
    codes
        A row for each labelled interval: `file`, `person`, `coder`, `start`, `end` and `label`.
    renaming
        The corrections that make the model's rows name people as the codes do, since coders may
        have merged people in `review`.
    """

    codes: DataFrame
    renaming: CorrectionsByFile


def read_codes(
    paths: Sequence[Path],
    reviewed: ReviewedResults,
    roster: Roster,
    labels: Collection[str],
    lengths_s: Mapping[str, float],
    notes: list[str],
) -> CodedStudy:
    """Read the files given to `--codes`.

    Parameters
    ----------
    paths
        Sheets with a start, an end and a label; ELAN and TextGrid files; and tables of corrections
        from `review`.
    reviewed
        The study's results, with the corrections that were applied to them.
    roster
        The study's people.
    labels
        The model's labels.
    lengths_s
        The length of each recording in seconds, by its name.
    notes
        Receives notes for the user, such as on files and rows that match nobody.

    Raises
    ------
    UsageError
        If a code may be for several people, if its times cannot be seconds, or if no file matches
        anyone.
    """
    sheets = {
        path: read_rows(path, ["start", "end", "label"], roles=_ROLES)
        for path in paths
        if path.suffix.lower() not in TIER_FILE_SUFFIXES
    }
    reviews = {
        path: load_corrections(reviewed.pool, [path])
        for path, rows in sheets.items()
        if are_corrections(rows)
    }
    consensus = Consensus(reviewed.corrections, list(reviews.values()), notes)

    def with_consensus_name(code: _Code) -> _Code:
        return code._replace(person=consensus.name_for_person(code.file, code.person))

    def read(path: Path) -> list[_Code]:
        if path in reviews:
            codes = list(_from_review(path, reviews[path], consensus, notes))
        elif path in sheets:
            codes = list(map(with_consensus_name, _from_sheet(sheets[path], roster, notes)))
        else:
            codes = list(map(with_consensus_name, _from_tiers(path, roster, labels, notes)))
        if not codes:
            raise NoMatchError(f"{path} has no label for anyone in the results.")
        _check_times(path, codes, lengths_s)
        return codes

    table = _to_table(read_matching_files(paths, read, notes), roster)
    if unknown_labels := sorted(set(table.label) - set(labels)):
        notes.append(f"The model never gives these codes: {format_list(unknown_labels)}.")
    return CodedStudy(table, consensus.to_corrections())


def _to_table(codes_by_path: Mapping[Path, Sequence[_Code]], roster: Roster) -> DataFrame:
    """Concatenate all files' codes. A code without a coder gets one named after its file."""
    without_coder = {
        path: {PersonKey(code.file, code.person) for code in codes}
        for path, codes in codes_by_path.items()
        if not all(code.coder for code in codes)
    }
    coders = coders_by_file_name(without_coder, roster.file_name_matcher)
    records = []
    for path, codes in codes_by_path.items():
        records += [code._replace(coder=code.coder or coders[path]) for code in codes]
    table = DataFrame(records, columns=list(_Code._fields))
    # `Anna` and `anna` are one coder, who keeps the first spelling.
    table["coder"] = table.groupby(table.coder.map(normalise_text)).coder.transform("first")
    return table


def _from_sheet(rows: Sequence[Row], roster: Roster, notes: list[str]) -> Iterator[_Code]:
    """Yield a code for each labelled row. One that matches several people raises `UsageError`."""
    rows = [row for row in rows if row.label()]
    if not rows:
        return
    path = rows[0].table
    file_column = "file" if "file" in rows[0].headings else ""
    participant_column = find_column(rows, "participant", "speaker")
    coder_column = find_column(rows, "coder")
    resolver = RowResolver(rows, roster, file_column, participant_column)
    if not (file_column or participant_column):
        require_single_recording(path, roster)
    for row in rows:
        people = resolver.resolve(row)
        files = list(dict.fromkeys(who.file for who in people))
        if len(files) > 1:
            raise row.error(f"it fits {format_list(files)}. Say which is coded in a `file` column.")
        if len(people) > 1:
            raise _ambiguous_person_error(path, files[0], [who.person for who in people])
        coder = row.required(coder_column) if coder_column else ""
        for file, person in people:
            start_s, end_s = row.interval()
            yield _Code(file, person, coder, start_s, end_s, canonical_label(row.cells["label"]))
    resolver.report_unmatched(notes)


def _from_review(
    path: Path, corrections_by_file: CorrectionsByFile, consensus: Consensus, notes: list[str]
) -> Iterator[_Code]:
    """Yield a code for each segment that was labelled in `review` and not marked unusable."""
    labelled = []
    for file, corrections in corrections_by_file.items():
        for correction in corrections:
            if correction.label and not correction.unusable:
                labelled.append((file, correction))
    if not_blind := sum(not correction.blind for _, correction in labelled):
        notes.append(
            f"{path.name}: {not_blind} of {len(labelled)} codes were given with the model's label "
            "in view, so agreement with it is biased. Use `review --blind`."
        )
    # Corrections of recordings that the results lack are under the name "".
    if unmatched := sum(not file for file, _ in labelled):
        notes.append(f"{path.name}: {unmatched} codes are for nobody in the results.")
    for file, correction in labelled:
        if file and correction.span:
            person = consensus.name_for_row(file, correction.person, correction.scored)
            start_s, end_s = correction.span
            yield _Code(file, person, "", start_s, end_s, correction.label)


def _from_tiers(
    path: Path, roster: Roster, labels: Collection[str], notes: list[str]
) -> Iterator[_Code]:
    """Yield a code for each interval on the emotion tiers of an ELAN or TextGrid file."""
    links = linked_recordings(path, roster.recordings) or links_from_file_name(path, roster)
    for file, media_name in links.items():
        tiers = _select_emotion_tiers(path, read_tiers(path, media_name), labels, notes)
        matches = match_tiers(tiers, roster, file, split_names=True)
        matched_tiers = []
        for tier, named_people in zip(tiers, matches, strict=True):
            people = roster.subjects(file) if named_people is None else named_people
            if len(people) > 1:
                raise _ambiguous_person_error(path, file, people)
            if people:
                matched_tiers.append((tier, people[0]))
            else:
                notes.append(f'{path.name}: the tier "{tier.name}" is for nobody in {file}.')
        # Several tiers for one person are by different coders, unless affectfusion wrote them.
        tier_counts = Counter(
            person for tier, person in matched_tiers if not RESULT_TIER_NAME.fullmatch(tier.name)
        )
        for tier, person in matched_tiers:
            coder = tier.annotator or (tier.name if tier_counts[person] > 1 else "")
            for start_s, end_s, text in tier.intervals:
                label = canonical_label(text)
                if label and end_s > start_s:
                    yield _Code(file, person, coder, start_s, end_s, label)


def _select_emotion_tiers(
    path: Path, tiers: Sequence[Tier], labels: Collection[str], notes: list[str]
) -> list[Tier]:
    """Keep the tiers on which some text is a label.

    Of the tiers that affectfusion exports, only each person's `emotion` tier counts.
    """
    selected = []
    for tier in tiers:
        exported = RESULT_TIER_NAME.fullmatch(tier.name)
        if exported and exported["kind"] != "emotion":
            continue
        texts = [canonical_label(text) for _, _, text in tier.intervals if text.strip()]
        if any(text in labels for text in texts):
            selected.append(tier)
        elif texts and not exported:
            notes.append(
                f'{path.name}: the tier "{tier.name}" has none of the labels, and is left out.'
            )
    return selected


def _ambiguous_person_error(path: Path, file: str, people: Sequence[str]) -> UsageError:
    return UsageError(
        f"{path} does not say whom it codes in {file}, which has {format_list(people)}. Name "
        "one in a `person` column, or in the tier's name."
    )


def _check_times(path: Path, codes: Sequence[_Code], lengths_s: Mapping[str, float]) -> None:
    """Refuse a file in which any code ends far too late to be in seconds."""
    ends_s = [code.end for code in codes]
    is_late = is_implausibly_late(ends_s, [lengths_s[code.file] for code in codes])
    if is_late.any():
        code = codes[int(is_late.argmax())]
        raise UsageError(
            f"{path} has a code that ends at {code.end:g} s, and {code.file} lasts "
            f"{lengths_s[code.file]:g} s. {TIME_UNIT_ADVICE}"
        )
