"""The sheets in a folder that is given in place of a file."""

from collections.abc import Collection, Iterable
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import listed
from affectfusion.core.seals import seal_of
from affectfusion.core.sheets import SHEETS, NoHeader, read_rows
from affectfusion.media.paths import files_in
from affectfusion.results.corrections import are_corrections
from affectfusion.results.tiers import TIERED


def events_files(paths: Iterable[Path], but: Collection[Path], notes: list[str]) -> list[Path]:
    """Each file once, with folders opened. Those in `but` serve the study otherwise."""
    taken = {path.resolve() for path in but}
    files = [
        file for path in paths for file in (_below(path, taken, notes) if path.is_dir() else [path])
    ]
    return each_once(files)


def each_once(paths: Iterable[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def _below(folder: Path, taken: Collection[Path], notes: list[str]) -> list[Path]:
    """A BIDS data set's `_events.tsv`, or else all annotation files and sheets with times."""
    files = files_in(folder)
    analyses = {file.parent for file in files if file.name == "report.html" and seal_of(file)}
    files = [
        file
        for file in files
        if file.suffix.lower() in (*SHEETS, *TIERED) and not file.name.startswith((".", "~$"))
        if file.resolve() not in taken and file.parent not in analyses
    ]
    if (folder / "dataset_description.json").exists():
        files = [file for file in files if file.name.endswith("_events.tsv")]
    events = [file for file in files if file.suffix.lower() in TIERED or _has_events(file)]
    if not events:
        raise UsageError(
            f"{folder} has no sheet with a start or onset, and no ELAN or TextGrid file."
        )
    if others := sorted(file.name for file in set(files) - set(events)):
        notes.append(f"These files in {folder.name} hold no events: {listed(others)}.")
    return events


def _has_events(sheet: Path) -> bool:
    try:
        rows = read_rows(sheet, ["start"], roles=["start", "end", "duration"])
    except NoHeader:
        return False
    return not (are_corrections(rows) or (rows and "face_label" in rows[0].cells))
