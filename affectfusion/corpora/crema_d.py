"""CREMA-D (Cao et al., 2014). Actor 1001 and every eighth from 1004 are the test split."""

import csv
from collections import defaultdict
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
# By the first digit of a row's id in the table of votes.
_RATED_BY = {"1": "voice", "2": "face", "3": "both"}
_NAME = (
    rf"(?P<actor>1\d\d\d)_(?P<sentence>\w\w\w)_(?P<emotion>{'|'.join(_EMOTIONS)})_(?P<level>\w)\w?"
)


def read(folder: Path) -> Iterator[Clip]:
    actors = {}
    for table in folder.rglob("VideoDemographics.csv"):
        for row in csv.DictReader(table.read_text("utf-8-sig").splitlines()):
            actors[row["ActorID"]] = {
                "sex": row["Sex"].lower(),
                "age": f"{row['Age'][0]}0s",
                "race": row["Race"].lower(),
                "ethnicity": row["Ethnicity"].lower(),
            }
    perceived = _votes(folder)
    for path, name in takes(folder, _NAME):
        actor = name["actor"]
        split = "test" if actor == "1001" or int(actor) % 8 == 4 else "train"
        columns = {"split": split, **actors.get(actor, {})}
        yield Clip(
            path,
            _EMOTIONS[name["emotion"].upper()],
            actor,
            columns=columns,
            perceived=perceived.get(path.stem, {}),
        )


def _votes(folder: Path) -> dict[str, dict[str, dict[str, float]]]:
    """By the clip's name and then by what the raters had: each emotion's share of their votes."""
    found: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for table in folder.rglob("tabulatedVotes.csv"):
        for row in csv.DictReader(table.read_text("utf-8-sig").splitlines()):
            total = int(row["numResponses"])
            shares = {label: int(row[code[0]]) / total for code, label in _EMOTIONS.items()}
            found[row["fileName"]][_RATED_BY[row[""][0]]] = shares
    return {name: own for name, own in found.items() if len(own) == len(_RATED_BY)}
