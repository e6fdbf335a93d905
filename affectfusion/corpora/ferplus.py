"""Readers for FER2013 (Goodfellow et al., 2013) and its relabelling, FER+."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_file, find_takes

# FER+'s classes, which are also the headings of its columns of votes.
_EMOTIONS = "neutral happiness surprise sadness anger disgust fear contempt".split()
# FER2013's classes, in the order of their numbers.
_FER2013_LABELS = "anger disgust fear happiness sadness surprise neutral".split()
# FER2013 was published as this table, with a picture's pixels in each row.
_PIXEL_TABLE = "fer2013.csv"
_SPLITS = {"Training": "train", "PublicTest": "valid", "PrivateTest": "test"}
_PATH_PATTERN = r"FER2013(?P<split>Train|Valid|Test)/(?P<name>fer\d+)"


def read(folder: Path) -> Iterator[Clip]:
    """Yield FER+'s pictures (Barsoum et al., 2016), each labelled with its commonest vote.

    Pictures whose commonest vote is "unknown" or "NF" (not a face) are left out. The column
    `majority` is "yes" for those that the paper's majority-voting protocol keeps: more than half of
    the votes agree, once classes with a single vote are discarded as outliers.
    """
    rows = _rows_by_picture(find_file(folder, "fer2013new.csv"))
    for clip in _read_pictures(folder):
        row = rows.get(clip.path.stem)
        if not row:
            continue
        counts = {name: int(row[name]) for name in [*_EMOTIONS, "unknown", "NF"]}
        label = max(counts, key=lambda name: counts[name])
        if label in _EMOTIONS:
            has_majority = 2 * counts[label] > sum(count for count in counts.values() if count > 1)
            total = sum(counts[name] for name in _EMOTIONS)
            yield replace(
                clip,
                label=label,
                columns={**clip.columns, "majority": "yes" if has_majority else "no"},
                votes={name: counts[name] / total for name in _EMOTIONS},
            )


def read_original_labels(folder: Path) -> Iterator[Clip]:
    """Yield the pictures with FER2013's original labels, of which far fewer are neutral.

    The labels come from `fer2013_labels.csv` if there is one, and otherwise from `fer2013.csv`.
    """
    table = next(folder.rglob("fer2013_labels.csv"), None)
    if not table:
        return _read_pixel_table(find_file(folder, _PIXEL_TABLE))
    rows = _rows_by_picture(table)
    clips = (clip for clip in _read_pictures(folder) if clip.path.stem in rows)
    return (replace(clip, label=rows[clip.path.stem]["label"]) for clip in clips)


def _rows_by_picture(table: Path) -> dict[str, dict[str, str]]:
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    if "Image name" not in (rows.fieldnames or ()):
        raise UsageError(f"{table} is not as its makers published it. Download it again.")
    return {Path(row["Image name"]).stem: row for row in rows}


def _read_pictures(folder: Path) -> Iterator[Clip]:
    """List the pictures from their files, or if there are none, from the table of pixels."""
    takes = find_takes(folder, _PATH_PATTERN)
    clips = [_unlabelled_clip(path, match["split"].lower()) for path, match in takes]
    if clips:
        return iter(clips)
    if table := next(folder.rglob(_PIXEL_TABLE), None):
        return _read_pixel_table(table)
    raise UsageError(
        f"{folder}: no {_PIXEL_TABLE}, and no pictures in FER2013Train, FER2013Valid or "
        "FER2013Test. Put either beside the table."
    )


def _read_pixel_table(table: Path) -> Iterator[Clip]:
    """Yield a clip with inline pixels for each row of `fer2013.csv`.

    Its path is no real file. It only supplies the stem, such as `fer0000012`, that FER+ refers to.
    """
    with table.open(encoding="utf-8-sig", newline="") as file:
        try:
            for number, row in enumerate(csv.DictReader(file, restval="")):
                pixels = np.array(row["pixels"].split(), np.uint8).reshape(48, 48).tobytes()
                clip = _unlabelled_clip(table / f"fer{number:07}", _SPLITS[row["Usage"]])
                yield replace(clip, label=_FER2013_LABELS[int(row["emotion"])], pixels=pixels)
        except (LookupError, ValueError, OverflowError) as error:
            raise UsageError(
                f"{table} is not as its makers published it. Download it again."
            ) from error


def _unlabelled_clip(path: Path, split: str) -> Clip:
    # The test split is the only fold. A clip whose fold is "" is used for training only.
    columns = {"split": split, "fold": "test" if split == "test" else ""}
    return Clip(path, "", columns=columns, cropped=True)
