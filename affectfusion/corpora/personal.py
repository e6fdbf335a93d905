"""One person's examples for a profile: recordings, tables, and folders of either."""

from collections.abc import Collection, Iterable
from pathlib import Path

from affectfusion.core.labels import canonical
from affectfusion.core.notices import counted, notify
from affectfusion.core.sheets import SHEETS, NoHeader
from affectfusion.corpora import table
from affectfusion.corpora.clip import Clip, identified
from affectfusion.media.paths import expand, files_in, recordings_in


def read_examples(paths: Iterable[Path], labels: Collection[str]) -> list[Clip]:
    """A recording is neutral, unless a table labels it or its folder is named after a label."""
    clips: list[Clip] = []
    loose: list[Clip] = []
    for path in paths:
        if path.suffix.lower() in SHEETS:
            clips += table.read(path)
        elif not path.is_dir():
            loose.append(Clip(path, "neutral"))
        elif labelled := [clip for file in files_in(path) for clip in _labelled_by(file)]:
            clips += labelled
            listed = {clip.path.resolve() for clip in labelled}
            if rest := [file for file in recordings_in(path) if file.resolve() not in listed]:
                left = counted(len(rest), "recording")
                notify(f"Left out {left} that no table in {path} labels, such as {rest[0]}.")
        else:
            for file in expand([path]):
                named = canonical(file.absolute().parent.name)
                loose.append(Clip(file, named if named in labels else "neutral"))
    listed = {clip.path.resolve() for clip in clips}
    clips += (clip for clip in loose if clip.path.resolve() not in listed)
    return list({(clip.content, clip.label): clip for clip in identified(clips)}.values())


def _labelled_by(file: Path) -> list[Clip]:
    """The clips of a table of labels. Notes, and our own results, label nothing."""
    if file.suffix.lower() not in set(SHEETS) - {".txt"} or file.name.startswith((".", "~$")):
        return []
    if _is_results(file):
        return []
    try:
        return list(table.read(file))
    except NoHeader:
        if "label" in file.stem.lower():
            raise
        return []


def _is_results(file: Path) -> bool:
    with file.open("rb") as opened:
        return b"face_label" in opened.readline(2000)
