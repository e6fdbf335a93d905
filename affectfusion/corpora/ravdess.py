"""Reader for RAVDESS (Livingstone and Russo, 2018)."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_takes

# In the order of their codes in a file's name, from 01.
_EMOTIONS = "neutral calm happiness sadness anger fear disgust surprise".split()
# The actors in each of the five folds of Luna-Jiménez et al. (2021).
_FOLDS = [
    (2, 5, 14, 15, 16),
    (3, 6, 7, 13, 18),
    (10, 11, 12, 19, 20),
    (8, 17, 21, 23, 24),
    (1, 4, 9, 22),
]
# The first field is 01 (audio and video), 02 (video) or 03 (audio). It is no named group, so these
# count as one take, for which 01 is preferred. The second field is 01 for speech and 02 for song.
_PATH_PATTERN = (
    r"0[123]-01-(?P<emotion>0[1-8])-(?P<intensity>0[12])-(?P<statement>0[12])"
    r"-(?P<repetition>0[12])-(?P<actor>\d\d)"
)


def read(folder: Path) -> Iterator[Clip]:
    """Yield the speech takes, but not the songs, with their fold, sex, intensity and statement."""
    for path, match in find_takes(folder, _PATH_PATTERN):
        actor = int(match["actor"])
        columns = {
            "fold": _fold_of(actor),
            "sex": "male" if actor % 2 else "female",
            "intensity": "normal" if match["intensity"] == "01" else "strong",
            "statement": match["statement"],
        }
        yield Clip(path, _EMOTIONS[int(match["emotion"]) - 1], match["actor"], columns=columns)


def _fold_of(actor: int) -> str:
    for fold, actors in enumerate(_FOLDS, 1):
        if actor in actors:
            return str(fold)
    return ""
