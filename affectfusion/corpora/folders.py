"""Reader for a corpus with one folder for each class, as in `anger/clip.mp4`."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.media.paths import list_recordings


def read(folder: Path) -> Iterator[Clip]:
    """Yield each recording in a subfolder, labelled with the top subfolder's name."""
    for path in list_recordings(folder):
        parts = path.relative_to(folder).parts
        if len(parts) > 1:
            yield Clip(path, parts[0])
