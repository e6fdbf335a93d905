"""List one person's examples for calibration, from recordings, tables, and folders of either."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from affectfusion.core.labels import canonical_label
from affectfusion.core.notices import format_count, notify
from affectfusion.core.sheets import SHEET_SUFFIXES, NoHeader
from affectfusion.corpora import table
from affectfusion.corpora.clip import Clip, identify_clips
from affectfusion.media.paths import expand_paths, list_files, list_recordings
from affectfusion.results.columns import is_results_header


def read_examples(paths: Iterable[Path], labels: Collection[str]) -> list[Clip]:
    """List the clips from which one person's calibration profile is learned.

    Parameters
    ----------
    paths
        Recordings, tables of labels, and folders. In a folder that holds such tables, only the
        recordings that they list are used.
    labels
        The model's classes. A recording that no table lists is neutral, unless it was found by
        searching a folder and its own folder is named after one of these.

    Returns
    -------
    list of Clip
        With digests and canonical labels, and without duplicates.
    """
    from_tables: list[Clip] = []
    from_recordings: list[Clip] = []
    for path in paths:
        if path.suffix.lower() in SHEET_SUFFIXES:
            from_tables += table.read(path)
        elif not path.is_dir():
            from_recordings.append(Clip(path, "neutral"))
        elif folder_clips := _read_tables_in(path):
            from_tables += folder_clips
            _report_unlisted(path, folder_clips)
        else:
            for file in expand_paths([path]):
                folder_label = canonical_label(file.absolute().parent.name)
                from_recordings.append(
                    Clip(file, folder_label if folder_label in labels else "neutral")
                )
    listed = {clip.path.resolve() for clip in from_tables}
    clips = from_tables + [clip for clip in from_recordings if clip.path.resolve() not in listed]
    unique = {(clip.content_key, clip.label): clip for clip in identify_clips(clips)}
    return list(unique.values())


def _read_tables_in(folder: Path) -> list[Clip]:
    """Read every table of labels below a folder, except .txt files and results of `score`."""
    clips: list[Clip] = []
    for file in list_files(folder):
        is_sheet = file.suffix.lower() in SHEET_SUFFIXES and file.suffix.lower() != ".txt"
        # Excel's lock files begin with "~$".
        if not is_sheet or file.name.startswith((".", "~$")) or _is_results(file):
            continue
        try:
            clips += table.read(file)
        except NoHeader:
            # A sheet that lacks the `file` and `label` columns is skipped, unless its name has
            # "label" in it: then the user meant it to be read, and must see the error.
            if "label" in file.stem.lower():
                raise
    return clips


def _report_unlisted(folder: Path, clips: list[Clip]) -> None:
    """Tell the user of the folder's recordings that are not among its tables' `clips`."""
    listed = {clip.path.resolve() for clip in clips}
    unlisted = [file for file in list_recordings(folder) if file.resolve() not in listed]
    if unlisted:
        count = format_count(len(unlisted), "recording")
        notify(f"Left out {count} that no table in {folder} labels, such as {unlisted[0]}.")


def _is_results(file: Path) -> bool:
    """Tell by its header whether `score` wrote this table."""
    with file.open("rb") as opened:
        first_line = opened.readline(2000).decode(errors="replace")
    return is_results_header(re.findall(r"\w+", first_line))
