"""FER2013's pictures (Goodfellow et al., 2013), with FER+'s votes or their first labels."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_file, takes

_EMOTIONS = "neutral happiness surprise sadness anger disgust fear contempt".split()
_FIRST_LABELS = "anger disgust fear happiness sadness surprise neutral".split()
_PIXELS = "fer2013.csv"
_SPLITS = {"Training": "train", "PublicTest": "valid", "PrivateTest": "test"}
_NAME = r"FER2013(?P<split>Train|Valid|Test)/(?P<name>fer\d+)"


def read(folder: Path) -> Iterator[Clip]:
    """FER+ (Barsoum et al., 2016). The label is the commonest vote.

    Pictures whose commonest vote is "unknown" or "not a face" are left out. The column
    `majority` marks those that the makers' own protocol keeps: lone votes aside, more than
    half agree.
    """
    rows = _by_name(find_file(folder, "fer2013new.csv"))
    for clip in _pictures(folder):
        if not (row := rows.get(clip.path.stem)):
            continue
        counts = {name: int(row[name]) for name in [*_EMOTIONS, "unknown", "NF"]}
        label = max(counts, key=lambda name: counts[name])
        if label in _EMOTIONS:
            agreed = 2 * counts[label] > sum(count for count in counts.values() if count > 1)
            total = sum(counts[name] for name in _EMOTIONS)
            yield replace(
                clip,
                label=label,
                columns={**clip.columns, "majority": "yes" if agreed else "no"},
                votes={name: counts[name] / total for name in _EMOTIONS},
            )


def read_first_labels(folder: Path) -> Iterator[Clip]:
    """FER2013's single labels, which call far fewer faces neutral."""
    if not (table := next(folder.rglob("fer2013_labels.csv"), None)):
        return _from_pixels(find_file(folder, _PIXELS))
    rows = _by_name(table)
    known = (clip for clip in _pictures(folder) if clip.path.stem in rows)
    return (replace(clip, label=rows[clip.path.stem]["label"]) for clip in known)


def _by_name(table: Path) -> dict[str, dict[str, str]]:
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    if "Image name" not in (rows.fieldnames or ()):
        raise UsageError(f"{table} is not as its makers published it. Download it again.")
    return {Path(row["Image name"]).stem: row for row in rows}


def _pictures(folder: Path) -> Iterator[Clip]:
    """As files, or else from the table in which FER2013 was published."""
    if files := [_clip(path, name["split"].lower()) for path, name in takes(folder, _NAME)]:
        return iter(files)
    if table := next(folder.rglob(_PIXELS), None):
        return _from_pixels(table)
    raise UsageError(
        f"{folder}: no {_PIXELS}, and no pictures in FER2013Train, FER2013Valid or FER2013Test. "
        "Put either beside the table."
    )


def _from_pixels(table: Path) -> Iterator[Clip]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        try:
            for number, row in enumerate(csv.DictReader(file, restval="")):
                pixels = np.array(row["pixels"].split(), np.uint8).reshape(48, 48).tobytes()
                clip = _clip(table / f"fer{number:07}", _SPLITS[row["Usage"]])
                yield replace(clip, label=_FIRST_LABELS[int(row["emotion"])], pixels=pixels)
        except (LookupError, ValueError, OverflowError) as error:
            raise UsageError(
                f"{table} is not as its makers published it. Download it again."
            ) from error


def _clip(path: Path, split: str) -> Clip:
    columns = {"split": split, "fold": "test" * (split == "test")}
    return Clip(path, "", columns=columns, cropped=True)
