"""Reader for CREMA-D (Cao et al., 2014), with its raters' votes and its actors' demographics."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_takes

Parsed = TypeVar("Parsed")

_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}
# How the table of votes spells each emotion in the heading of its mean intensity.
_INTENSITY_HEADINGS = {
    "anger": "Anger",
    "disgust": "Disgust",
    "fear": "Fear",
    "happiness": "Happy",
    "sadness": "Sad",
}
# Whether the raters got audio only, video only or both, by the first digit of a vote row's id.
_PRESENTATIONS = {"1": "voice", "2": "face", "3": "both"}
_PATH_PATTERN = (
    rf"(?P<actor>1\d\d\d)_(?P<sentence>\w\w\w)_(?P<emotion>{'|'.join(_EMOTIONS)})_(?P<level>\w)\w?"
)


class _Votes(NamedTuple):
    """One row of the table of votes: each emotion's share, and its mean intensity from 0 to 1."""

    file_stem: str
    presentation: str
    shares: dict[str, float]
    intensities: dict[str, float]


def read(folder: Path) -> Iterator[Clip]:
    """Yield a clip for each take, labelled with the emotion that the actor intended.

    Actor 1001 and every eighth from 1004 are the test split. If the corpus's tables are in the
    folder, clips also get demographics, votes, and the ratings `intensity_face`, `intensity_voice`
    and `intensity_both`, which weigh each emotion's intensity by its share of the votes.
    """
    demographics = dict(_read_table(folder, "VideoDemographics.csv", _parse_actor))
    votes_by_stem: dict[str, dict[str, _Votes]] = defaultdict(dict)
    for row in _read_table(folder, "tabulatedVotes.csv", _parse_votes):
        votes_by_stem[row.file_stem][row.presentation] = row
    for path, match in find_takes(folder, _PATH_PATTERN):
        actor = match["actor"]
        split = "test" if actor == "1001" or int(actor) % 8 == 4 else "train"
        rows = votes_by_stem[path.stem].values()
        yield Clip(
            path,
            _EMOTIONS[match["emotion"].upper()],
            actor,
            columns={"split": split, **demographics.get(actor, {})},
            perceived={row.presentation: row.shares for row in rows},
            intensities={row.presentation: row.intensities for row in rows},
            ratings={f"intensity_{row.presentation}": _overall_intensity(row) for row in rows},
        )


def _overall_intensity(votes: _Votes) -> float:
    """Average the rated intensity over all votes, with a vote for neutral counting as 0."""
    return sum(votes.shares[label] * intensity for label, intensity in votes.intensities.items())


def _parse_actor(row: dict[str, str]) -> tuple[str, dict[str, str]]:
    """Return an actor's id and demographics, with the age as a decade."""
    columns = {name.lower(): row[name].lower() for name in ("Sex", "Race", "Ethnicity")}
    return row["ActorID"], {**columns, "age": f"{row['Age'][0]}0s"}


def _parse_votes(row: dict[str, str]) -> _Votes:
    # Each emotion's votes are in the column named by its initial.
    shares = {
        label: int(row[code[0]]) / int(row["numResponses"]) for code, label in _EMOTIONS.items()
    }
    # Neutral has no intensity, because for it the raters gave their confidence instead.
    intensities = {
        label: float(row[f"mean{word}Resp"]) / 100
        for label, word in _INTENSITY_HEADINGS.items()
        if shares[label]
    }
    row_id = row[""]  # The column of ids has no heading.
    return _Votes(row["fileName"], _PRESENTATIONS[row_id[0]], shares, intensities)


def _read_table(
    folder: Path, name: str, parse: Callable[[dict[str, str]], Parsed]
) -> Iterator[Parsed]:
    """Parse the rows of every table with this name below `folder`. There may be none."""
    for table in folder.rglob(name):
        try:
            yield from map(
                parse, csv.DictReader(table.read_text("utf-8-sig").splitlines(), restval="")
            )
        except (LookupError, ValueError, ZeroDivisionError) as error:
            raise UsageError(
                f"{table} is not as its makers published it. Download it again, or remove it."
            ) from error
