"""Coders' ELAN, TextGrid and table files as one table of codes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pandas import DataFrame

from affectfusion.analysis.consensus import Consensus
from affectfusion.analysis.reviewed import Reviewed, corrections_for
from affectfusion.analysis.sheets.annotations import (
    recording_of,
    recordings_annotated,
    tier_people,
)
from affectfusion.analysis.sheets.rows import Addressees, ForNobody
from affectfusion.core.errors import UsageError
from affectfusion.core.headers import heading_for
from affectfusion.core.labels import canonical
from affectfusion.core.notices import listed
from affectfusion.core.sheets import Row, folded, read_rows
from affectfusion.resolver.coders import coders_by_file_name
from affectfusion.resolver.people import Roster, Who
from affectfusion.resolver.times import NAME_THE_UNIT, far_past
from affectfusion.results.annotations import OUR_TIER
from affectfusion.results.corrections import are_corrections
from affectfusion.results.reach import ByFile
from affectfusion.results.tiers import TIERED, read_tiers

_ROLES = ["file", "start", "end", "duration", "label"]


class _Code(NamedTuple):
    """`coder` is empty where only the file's name tells."""

    file: str
    person: str
    coder: str
    start: float
    end: float
    label: str


class Coded(NamedTuple):
    """The `codes`, and the `renaming` by which the model's rows name people as they do."""

    codes: DataFrame
    renaming: ByFile


def read_codes(
    paths: Sequence[Path],
    reviewed: Reviewed,
    roster: Roster,
    labels: Collection[str],
    lengths_s: Mapping[str, float],
    notes: list[str],
) -> Coded:
    """`labels` are the model's, and `lengths_s` the recordings' lengths."""
    sheets = {
        path: read_rows(path, ["start", "end", "label"], roles=_ROLES)
        for path in paths
        if path.suffix.lower() not in TIERED
    }
    reviews = {
        path: corrections_for(reviewed.pool, [path])
        for path, rows in sheets.items()
        if are_corrections(rows)
    }
    consensus = Consensus(reviewed.corrections, list(reviews.values()), notes)
    by_path, refusals = {}, []
    for path in paths:
        try:
            if path in reviews:
                codes = list(_from_review(path, reviews[path], consensus, notes))
            else:
                given = (
                    _from_sheet(sheets[path], roster, notes)
                    if path in sheets
                    else _from_tiers(path, roster, labels, notes)
                )
                codes = [c._replace(person=consensus.of_name(c.file, c.person)) for c in given]
            if not codes:
                raise ForNobody(f"{path} has no label for anyone in the results.")
            _check_times(path, codes, lengths_s)
            by_path[path] = codes
        except ForNobody as refusal:
            refusals.append(refusal)
    if refusals and not by_path:
        raise refusals[0]
    notes += [f"{refusal} It is left out." for refusal in refusals]
    unnamed = {
        path: {Who(code.file, code.person) for code in own}
        for path, own in by_path.items()
        if not all(code.coder for code in own)
    }
    coders = coders_by_file_name(unnamed, roster.file_names)
    table = DataFrame(
        [c._replace(coder=c.coder or coders[path]) for path, own in by_path.items() for c in own],
        columns=list(_Code._fields),
    )
    table["coder"] = table.groupby(table.coder.map(folded)).coder.transform("first")
    if others := sorted(set(table.label) - set(labels)):
        notes.append(f"The model never gives these codes: {listed(others)}.")
    return Coded(table, consensus.corrections())


def _from_sheet(rows: Sequence[Row], roster: Roster, notes: list[str]) -> Iterator[_Code]:
    if not (rows := [row for row in rows if row.label()]):
        return
    path, headings = rows[0].table, rows[0].headings
    own = [heading for name, heading in headings.items() if name not in (*_ROLES, "person")]

    def column(*roles: str) -> str:
        fitting = filter(None, (heading_for(role, own) for role in roles))
        return next((h.name for h in fitting if any(row.cells[h.name] for row in rows)), "")

    participant_column, coder_column = column("participant", "speaker"), column("coder")
    addressees = Addressees(rows, roster, "file" * ("file" in headings), participant_column)
    if "file" not in headings and not participant_column:
        recording_of(path, roster)
    for row in rows:
        people = addressees.of(row)
        if len(files := list(dict.fromkeys(who.file for who in people))) > 1:
            raise row.error(f"it fits {listed(files)}. Say which is coded in a `file` column.")
        if len(people) > 1:
            raise _unclear_whom(path, files[0], [who.person for who in people])
        coder = row.required(coder_column) if coder_column else ""
        for who in people:
            yield _Code(*who, coder, *row.interval(), canonical(row.cells["label"]))
    addressees.note_unmatched(notes)


def _from_review(
    path: Path, corrections: ByFile, consensus: Consensus, notes: list[str]
) -> Iterator[_Code]:
    labelled = [
        (file, correction)
        for file, own in corrections.items()
        for correction in own
        if correction.label and not correction.unusable
    ]
    if sighted := sum(not correction.blind for _, correction in labelled):
        notes.append(
            f"{path.name}: {sighted} of {len(labelled)} codes were given with the model's label in "
            "view, so agreement with it is biased. Use `review --blind`."
        )
    if lost := sum(not file for file, _ in labelled):
        notes.append(f"{path.name}: {lost} codes are for nobody in the results.")
    for file, correction in labelled:
        if file and correction.span:
            person = consensus.of_row(file, correction.person, correction.scored)
            yield _Code(file, person, "", *correction.span, correction.label)


def _from_tiers(
    path: Path, roster: Roster, labels: Collection[str], notes: list[str]
) -> Iterator[_Code]:
    """A tier counts if some of its texts are labels."""
    for file, media in recordings_annotated(path, roster).items():
        tiers = []
        for tier in read_tiers(path, media):
            texts = [canonical(text) for *_, text in tier.intervals if text.strip()]
            ours = OUR_TIER.fullmatch(tier.name)
            if any(text in labels for text in texts) and not (ours and ours["kind"] != "emotion"):
                tiers.append(tier)
            elif texts and not ours:
                notes.append(
                    f'{path.name}: the tier "{tier.name}" has none of the labels, and is left out.'
                )
        coded = []
        for tier, named in zip(tiers, tier_people(tiers, roster, file, by_words=True), strict=True):
            people = roster.subjects(file) if named is None else named
            if len(people) > 1:
                raise _unclear_whom(path, file, people)
            if not people:
                notes.append(f'{path.name}: the tier "{tier.name}" is for nobody in {file}.')
            coded += [(tier, person) for person in people]
        # Several tiers for one person are several coders', unless we wrote them.
        counts = Counter(person for tier, person in coded if not OUR_TIER.fullmatch(tier.name))
        for tier, person in coded:
            coder = tier.annotator or (tier.name if counts[person] > 1 else "")
            for start_s, end_s, text in tier.intervals:
                if end_s > start_s and (label := canonical(text)):
                    yield _Code(file, person, coder, start_s, end_s, label)


def _unclear_whom(path: Path, file: str, people: Sequence[str]) -> UsageError:
    return UsageError(
        f"{path} does not say whom it codes in {file}, which has {listed(people)}. Name one in a "
        "`person` column, or in the tier's name."
    )


def _check_times(path: Path, codes: Sequence[_Code], lengths_s: Mapping[str, float]) -> None:
    late = far_past([code.end for code in codes], [lengths_s[code.file] for code in codes])
    if late.any():
        code = codes[int(late.argmax())]
        raise UsageError(
            f"{path} has a code that ends at {code.end:g} s, and {code.file} lasts "
            f"{lengths_s[code.file]:g} s. {NAME_THE_UNIT}"
        )
