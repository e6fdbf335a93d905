"""SAVEE (Haq and Jackson): `AudioVisualClip/DC/a01.avi`, `AudioData/DC/a01.wav` or `DC_a01.wav`."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import takes

_EMOTIONS = {
    "a": "anger",
    "d": "disgust",
    "f": "fear",
    "h": "happiness",
    "n": "neutral",
    "sa": "sadness",
    "su": "surprise",
}
_NAME = r"(?P<speaker>DC|JE|JK|KL)[/_](?P<emotion>sa|su|[adfhn])0?(?P<number>\d+)"


def read(folder: Path) -> Iterator[Clip]:
    for path, name in takes(folder, _NAME):
        yield Clip(path, _EMOTIONS[name["emotion"].lower()], name["speaker"].upper())
