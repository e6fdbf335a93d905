"""FER2013's pictures (Goodfellow et al., 2013), with FER+'s votes or their first labels."""

import csv
from collections.abc import Iterator
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_file, takes

_EMOTIONS = "neutral happiness surprise sadness anger disgust fear contempt".split()
_NAME = r"FER2013(?P<split>Train|Valid|Test)/(?P<name>fer\d+)"


def read(folder: Path) -> Iterator[Clip]:
    """FER+ (Barsoum et al., 2016). The label is the commonest vote.

    Pictures whose commonest vote is "unknown" or "not a face" are left out. The column
    `majority` marks those that the makers' own protocol keeps: lone votes aside, more than
    half agree.
    """
    for path, columns, row in _pictures(folder, "fer2013new.csv"):
        counts = {name: int(row[name]) for name in [*_EMOTIONS, "unknown", "NF"]}
        label = max(counts, key=lambda name: counts[name])
        if label in _EMOTIONS:
            agreed = 2 * counts[label] > sum(count for count in counts.values() if count > 1)
            total = sum(counts[name] for name in _EMOTIONS)
            yield Clip(
                path,
                label,
                columns={**columns, "majority": "yes" if agreed else "no"},
                votes={name: counts[name] / total for name in _EMOTIONS},
                cropped=True,
            )


def read_first_labels(folder: Path) -> Iterator[Clip]:
    """FER2013's single labels, which call far fewer faces neutral."""
    for path, columns, row in _pictures(folder, "fer2013_labels.csv"):
        yield Clip(path, row["label"], columns=columns, cropped=True)


def _pictures(folder: Path, table: str) -> Iterator[tuple[Path, dict[str, str], dict[str, str]]]:
    lines = find_file(folder, table).read_text("utf-8-sig").splitlines()
    rows = {Path(row["Image name"]).stem: row for row in csv.DictReader(lines)}
    pictures = list(takes(folder, _NAME))
    if not pictures:
        raise UsageError(
            f"{folder}: no pictures in FER2013Train, FER2013Valid or FER2013Test. "
            "Unpack them beside the table."
        )
    for path, name in pictures:
        if name["name"] in rows:
            split = name["split"].lower()
            yield path, {"split": split, "fold": "test" * (split == "test")}, rows[name["name"]]
