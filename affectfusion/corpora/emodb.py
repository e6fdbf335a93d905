"""Reader for EmoDB, the Berlin Database of Emotional Speech (Burkhardt et al., 2005)."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_takes

# A file's name codes its emotion by the initial of the German word.
_EMOTIONS = {
    "W": "anger",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
    "A": "fear",
    "E": "disgust",
    "L": "boredom",
}
_MALE_SPEAKERS = {"03", "10", "11", "12", "15"}
_PATH_PATTERN = r"(?P<speaker>\d\d)(?P<text>[ab]\d\d)(?P<emotion>[WFTNAEL])(?P<version>[a-z])"


def read(folder: Path) -> Iterator[Clip]:
    """Yield a clip, with the speaker's sex, for each file named like `03a01Fa.wav`."""
    for path, match in find_takes(folder, _PATH_PATTERN):
        columns = {"sex": "male" if match["speaker"] in _MALE_SPEAKERS else "female"}
        yield Clip(path, _EMOTIONS[match["emotion"].upper()], match["speaker"], columns=columns)
