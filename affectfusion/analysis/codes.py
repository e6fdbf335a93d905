"""Coders' ELAN, TextGrid and table files as one table of codes."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pandas import DataFrame

from affectfusion.analysis.matching import Roster
from affectfusion.analysis.reviewed import corrections_for
from affectfusion.analysis.sheets import listed, recording_of
from affectfusion.core.errors import UsageError
from affectfusion.core.labels import canonical
from affectfusion.core.sheets import read_rows
from affectfusion.results.annotations import OUR_TIER
from affectfusion.results.corrections import are_corrections
from affectfusion.results.tiers import TIERED, Tier, read_tiers

_COLUMNS = ["file", "person", "coder", "start", "end", "label"]
_CODER = ("coder", "rater", "annotator", "observer", "judge")
_Code = tuple[str | None, str | None, str, float, float, str]


def read_codes(
    paths: Sequence[Path],
    results: Sequence[Path],
    roster: Roster,
    labels: Collection[str],
    notes: list[str],
) -> DataFrame:
    found = []
    for path in paths:
        if path.suffix.lower() in TIERED:
            own = list(_from_tiers(path, roster, labels, notes))
        else:
            own = list(_from_sheet(path, results, roster, notes))
        kept = [code for code in own if code[0] and code[1]]
        if not kept:
            raise UsageError(f"{path} has no codes for anyone in the results.")
        if len(kept) < len(own):
            notes.append(
                f"{path.name}: {len(own) - len(kept)} codes are for nobody in the results."
            )
        found += kept
    codes = DataFrame(found, columns=_COLUMNS)
    codes["coder"] = codes.groupby(codes.coder.map(str.casefold)).coder.transform("first")
    if others := sorted(set(codes.label) - set(labels)):
        notes.append(f"The model never gives these codes: {listed(others)}.")
    return codes


def _from_sheet(
    path: Path, results: Sequence[Path], roster: Roster, notes: list[str]
) -> Iterator[_Code]:
    roles = ["file", "start", "end", "duration", "label"]
    rows = read_rows(path, ["start", "end", "label"], roles=roles)
    if are_corrections(rows):
        yield from _from_review(path, results, roster, notes)
        return
    for row in rows:
        named = "file" in row.cells
        file = roster.file(row.required("file"), path) if named else _recording(path, roster)
        name = row.cells.get("person") or row.cells.get("participant") or row.cells.get("speaker")
        person = file and (roster.person(file, name) if name else _only(path, roster, file))
        coder = next(filter(None, map(row.cells.get, _CODER)), None)
        if (label := canonical(row.cells["label"])) not in ("", "na", "n/a"):
            yield (
                file,
                person,
                coder or _coder(path, None if named else file),
                *row.interval(),
                label,
            )


def _from_review(
    path: Path, results: Sequence[Path], roster: Roster, notes: list[str]
) -> Iterator[_Code]:
    by_file = corrections_for(results, [path])
    codes = [
        (file, one) for file in by_file for one in by_file[file] if one.label and not one.unusable
    ]
    if sighted := sum(not one.blind for _, one in codes):
        notes.append(
            f"{path.name}: {sighted} of {len(codes)} codes were given with the model's label in "
            "view, so agreement with it is biased. Use `review --blind`."
        )
    for file, one in codes:
        start_s, end_s = one.span or (0, 0)
        names = (roster.person(file, name) for name in (one.called, one.person) if file and name)
        yield file, next(filter(None, names), None), _coder(path, None), start_s, end_s, one.label


def _from_tiers(
    path: Path, roster: Roster, labels: Collection[str], notes: list[str]
) -> Iterator[_Code]:
    """A tier counts if some of its texts are labels."""
    file, tiers = _recording(path, roster), []
    for tier in read_tiers(path, Path(file).name):
        texts = [canonical(text) for *_, text in tier.intervals if text.strip()]
        ours = OUR_TIER.fullmatch(tier.name)
        if any(text in labels for text in texts) and not (ours and ours["kind"] != "emotion"):
            tiers.append((tier, _named_in(tier, roster, file) or _only(path, roster, file)))
        elif texts and not ours:
            notes.append(
                f'{path.name}: the tier "{tier.name}" has none of the labels, and is left out.'
            )
    # Several tiers for one person are several coders', unless we wrote them.
    counts = Counter(person for tier, person in tiers if not OUR_TIER.fullmatch(tier.name))
    for tier, person in tiers:
        coder = tier.annotator or (tier.name if counts[person] > 1 else _coder(path, file))
        for start, end, text in tier.intervals:
            if label := canonical(text):
                yield file, person, coder, start, end, label


def _named_in(tier: Tier, roster: Roster, file: str) -> str | None:
    """A tier called `coder 2` is not person 2's."""
    words = re.split(r"[\s_@:]+", re.sub(rf"(?i)({'|'.join(_CODER)})\W*\w+", "", tier.name))
    names = (tier.participant, tier.name, *words)
    return next(filter(None, (roster.person(file, name) for name in names)), None)


def _recording(path: Path, roster: Roster) -> str:
    lone = next(iter(roster.people)) if len(roster.people) == 1 else None
    if file := recording_of(path, roster) or lone:
        return file
    raise UsageError(
        f"{path} does not say which recording it codes. Name it after that, as "
        f"talk-coder1{path.suffix} for talk.mp4, or give a table a `file` column."
    )


def _only(path: Path, roster: Roster, file: str) -> str | None:
    if not roster.only(file) and roster.people[file]:
        raise UsageError(
            f"{path} does not say whom it codes in {file}, which has "
            f"{listed(roster.people[file])}. Name one in a `person` column, or in the tier's name."
        )
    return roster.only(file)


def _coder(path: Path, file: str | None) -> str:
    """What the file's name says besides the recording's, or else its folder's name."""
    name = path.stem
    for part in (Path(file).name, Path(file).stem) if file else ():
        name = re.sub(rf"(?i)(?<![^\W_]){re.escape(part)}(?![^\W_])", "", name, count=1)
    return name.strip(" ._-") or path.absolute().parent.name
