"""Reader for SAVEE, the Surrey Audio-Visual Expressed Emotion database (Haq and Jackson)."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_takes

_EMOTIONS = {
    "a": "anger",
    "d": "disgust",
    "f": "fear",
    "h": "happiness",
    "n": "neutral",
    "sa": "sadness",
    "su": "surprise",
}
_PATH_PATTERN = r"(?P<speaker>DC|JE|JK|KL)[/_](?P<emotion>sa|su|[adfhn])0?(?P<number>\d+)"


def read(folder: Path) -> Iterator[Clip]:
    """Yield a clip for each take named like `DC/a01.avi`, `DC/a01.wav` or `DC_a01.wav`."""
    for path, match in find_takes(folder, _PATH_PATTERN):
        yield Clip(path, _EMOTIONS[match["emotion"].lower()], match["speaker"].upper())
