"""The RML Emotion Database (Wang and Guan, 2008): `s1/f1eng/an1.avi`, or `s1/an1.avi`."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import takes

_EMOTIONS = {
    "an": "anger",
    "di": "disgust",
    "fe": "fear",
    "ha": "happiness",
    "sa": "sadness",
    "su": "surprise",
}
_NAME = (
    rf"(?P<speaker>s\d+)/(?:(?P<session>[^/]+)/)?(?P<emotion>{'|'.join(_EMOTIONS)})(?P<take>\d+)"
)


def read(folder: Path) -> Iterator[Clip]:
    for path, name in takes(folder, _NAME):
        yield Clip(path, _EMOTIONS[name["emotion"].lower()], name["speaker"].lower())
