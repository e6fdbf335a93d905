"""Reader for the RML Emotion Database (Wang and Guan, 2008)."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_takes

_EMOTIONS = {
    "an": "anger",
    "di": "disgust",
    "fe": "fear",
    "ha": "happiness",
    "sa": "sadness",
    "su": "surprise",
}
_PATH_PATTERN = (
    rf"(?P<speaker>s\d+)/(?:(?P<session>[^/]+)/)?(?P<emotion>{'|'.join(_EMOTIONS)})(?P<take>\d+)"
)


def read(folder: Path) -> Iterator[Clip]:
    """Yield a clip for each file named like `s1/f1eng/an1.avi` or `s1/an1.avi`."""
    for path, match in find_takes(folder, _PATH_PATTERN):
        yield Clip(path, _EMOTIONS[match["emotion"].lower()], match["speaker"].lower())
