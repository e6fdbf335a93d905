"""CREMA-D (Cao et al., 2014). Actor 1001 and every eighth from 1004 are the test split."""

import csv
from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import takes

_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}
_NAME = (
    rf"(?P<actor>1\d\d\d)_(?P<sentence>\w\w\w)_(?P<emotion>{'|'.join(_EMOTIONS)})_(?P<level>\w)\w?"
)


def read(folder: Path) -> Iterator[Clip]:
    actors = {}
    for table in folder.rglob("VideoDemographics.csv"):
        for row in csv.DictReader(table.read_text("utf-8-sig").splitlines()):
            actors[row["ActorID"]] = {"sex": row["Sex"].lower(), "age": f"{row['Age'][0]}0s"}
    for path, name in takes(folder, _NAME):
        actor = name["actor"]
        split = "test" if actor == "1001" or int(actor) % 8 == 4 else "train"
        columns = {"split": split, **actors.get(actor, {})}
        yield Clip(path, _EMOTIONS[name["emotion"].upper()], actor, columns=columns)
