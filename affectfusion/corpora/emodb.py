"""The Berlin Database of Emotional Speech (Burkhardt et al., 2005)."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import takes

_EMOTIONS = {
    "W": "anger",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
    "A": "fear",
    "E": "disgust",
    "L": "boredom",
}
_MEN = {"03", "10", "11", "12", "15"}
_NAME = r"(?P<speaker>\d\d)(?P<text>[ab]\d\d)(?P<emotion>[WFTNAEL])(?P<version>[a-z])"


def read(folder: Path) -> Iterator[Clip]:
    for path, name in takes(folder, _NAME):
        columns = {"sex": "male" if name["speaker"] in _MEN else "female"}
        yield Clip(path, _EMOTIONS[name["emotion"].upper()], name["speaker"], columns=columns)
