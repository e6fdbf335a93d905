"""Find a study's sheets among the given files and folders, and read them one by one."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TypeVar

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_list
from affectfusion.core.seals import read_seal
from affectfusion.core.sheets import SHEET_SUFFIXES, NoHeader, read_rows
from affectfusion.media.paths import list_files
from affectfusion.resolver.rows import NoMatchError
from affectfusion.results.columns import is_results_header
from affectfusion.results.correction_table import are_corrections
from affectfusion.results.tiers import TIER_FILE_SUFFIXES

_Content = TypeVar("_Content")


def find_event_files(
    paths: Iterable[Path], exclude: Collection[Path], notes: list[str]
) -> list[Path]:
    """List the events files that `--events` means, each once.

    Parameters
    ----------
    paths
        Files, which are taken as they are, and folders. A BIDS data set gives its `*_events.tsv`
        files. Any other folder gives its ELAN and TextGrid files, and its sheets with start times.
    exclude
        The study's other inputs, which are skipped in a folder.
    notes
        Receives a note on the sheets in a folder that hold no events.

    Raises
    ------
    UsageError
        If a folder has no events file.
    """
    excluded = {path.resolve() for path in exclude}
    files = []
    for path in paths:
        files += _search_folder(path, excluded, notes) if path.is_dir() else [path]
    return unique_paths(files)


def unique_paths(paths: Iterable[Path]) -> list[Path]:
    """Drop repeats of a file, however its path is written."""
    return list({path.resolve(): path for path in paths}.values())


def read_matching_files(
    paths: Iterable[Path], read: Callable[[Path], _Content], notes: list[str]
) -> dict[Path, _Content]:
    """Read each file, and leave out those that match nobody in the results.

    Parameters
    ----------
    paths
        The files.
    read
        Reads one file, and raises `NoMatchError` if it matches nobody.
    notes
        Receives a note for each file that is left out.

    Returns
    -------
    dict
        What `read` gave for each of the other files.

    Raises
    ------
    NoMatchError
        The first file's, if all files would be left out.
    """
    contents, errors = {}, []
    for path in paths:
        try:
            contents[path] = read(path)
        except NoMatchError as error:
            errors.append(error)
    if errors and not contents:
        raise errors[0]
    notes += [f"{error} It is left out." for error in errors]
    return contents


def _search_folder(folder: Path, excluded: Collection[Path], notes: list[str]) -> list[Path]:
    files = list_files(folder)
    # An earlier run of `analyse` wrote these folders, and their tables are not input.
    output_folders = {
        file.parent for file in files if file.name == "report.html" and read_seal(file)
    }
    candidates = [
        file
        for file in files
        if file.suffix.lower() in (*SHEET_SUFFIXES, *TIER_FILE_SUFFIXES)
        and not file.name.startswith((".", "~$"))  # Excel's lock files begin with `~$`.
        and file.resolve() not in excluded
        and file.parent not in output_folders
    ]
    if (folder / "dataset_description.json").exists():  # It is a BIDS data set.
        candidates = [file for file in candidates if file.name.endswith("_events.tsv")]
    events = [
        file
        for file in candidates
        if file.suffix.lower() in TIER_FILE_SUFFIXES or _has_events(file)
    ]
    if not events:
        raise UsageError(
            f"{folder} has no sheet with a start or onset, and no ELAN or TextGrid file."
        )
    if others := sorted(file.name for file in set(candidates) - set(events)):
        notes.append(f"These files in {folder.name} hold no events: {format_list(others)}.")
    return events


def _has_events(sheet: Path) -> bool:
    """Tell whether a sheet has start times, and is neither results nor corrections."""
    try:
        rows = read_rows(sheet, ["start"], roles=["start", "end", "duration"])
    except NoHeader:
        return False
    are_results = bool(rows) and is_results_header(rows[0].cells)
    return not (are_corrections(rows) or are_results)
