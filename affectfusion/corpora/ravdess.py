"""RAVDESS (Livingstone and Russo, 2018): the speech takes, with Luna-Jiménez et al.'s folds."""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import takes

_EMOTIONS = "neutral calm happiness sadness anger fear disgust surprise".split()
_FOLDS = [
    (2, 5, 14, 15, 16),
    (3, 6, 7, 13, 18),
    (10, 11, 12, 19, 20),
    (8, 17, 21, 23, 24),
    (1, 4, 9, 22),
]
_FOLD_OF = {actor: str(fold) for fold, actors in enumerate(_FOLDS, 1) for actor in actors}
# A take may be there as 01 (both), 02 (picture) and 03 (sound); the first is kept.
_NAME = (
    r"0[123]-01-(?P<emotion>0[1-8])-(?P<intensity>0[12])-(?P<statement>0[12])"
    r"-(?P<repetition>0[12])-(?P<actor>\d\d)"
)


def read(folder: Path) -> Iterator[Clip]:
    for path, name in takes(folder, _NAME):
        actor = int(name["actor"])
        columns = {
            "fold": _FOLD_OF.get(actor, ""),
            "sex": "male" if actor % 2 else "female",
            "intensity": "normal" if name["intensity"] == "01" else "strong",
            "statement": name["statement"],
        }
        yield Clip(path, _EMOTIONS[int(name["emotion"]) - 1], name["actor"], columns=columns)
