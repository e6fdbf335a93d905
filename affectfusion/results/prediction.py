"""The one result type, from the engine to every output."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FACE, VOICE, branch_names
from affectfusion.core.errors import UsageError
from affectfusion.results.schema import DETAILS

Probabilities = Mapping[str, float]
Moves = tuple[tuple[float, ...], ...]


class Gesture(NamedTuple):
    """A nod, head shake, blink or micro-expression, in seconds."""

    kind: str
    start: float
    end: float


@dataclass(frozen=True)
class Prediction:
    """What one person expressed from `start` to `end`, in seconds.

    `probabilities` is the fused result, which is empty where there was nothing to read. `branches`
    and `experts` hold the probabilities of each one that did not abstain, by its name. `ratings`
    are the fused values on continuous scales, and `branch_ratings` each branch's own.
    `box` is the face's x, y, width and height in pixels, and `moves` has a time and such a box for
    each marked move. `spoken` is when the words came.
    `details` and `embeddings` hold the further columns.
    Only a live stream gives predictions that are not `final`: a later one replaces them.

    A row that was read from a table has in `stated` the labels that its probabilities do not
    tell, and in `carried` the columns that someone added.
    """

    file: str
    person: str | None = None
    start: float | None = None
    end: float | None = None
    probabilities: Probabilities = field(default_factory=dict)
    branches: Mapping[str, Probabilities] = field(default_factory=dict)
    experts: Mapping[str, Probabilities] = field(default_factory=dict)
    box: tuple[int, ...] | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    events: tuple[Gesture, ...] = ()
    error: str | None = None
    final: bool = True
    embeddings: Mapping[str, Array] = field(default_factory=dict, compare=False, repr=False)
    spoken: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    stated: Mapping[str, str] = field(default_factory=dict, repr=False)
    carried: Mapping[str, str] = field(default_factory=dict, repr=False)
    ratings: Mapping[str, float] = field(default_factory=dict)
    branch_ratings: Mapping[str, Mapping[str, float]] = field(default_factory=dict, repr=False)
    moves: Moves = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        for name in self.details.keys() - DETAILS.keys():
            raise UsageError(f'no column is called "{name}". One of your own goes in `carried`.')

    @property
    def label(self) -> str | None:
        return self.stated.get("label") or likeliest(self.probabilities)

    @property
    def confidence(self) -> float | None:
        return self.probabilities.get(self.label or "")

    @property
    def valence(self) -> float | None:
        return self.ratings.get("valence")

    @property
    def arousal(self) -> float | None:
        return self.ratings.get("arousal")

    @property
    def branch_labels(self) -> dict[str, str]:
        """The label that each branch gives alone, for those that did not abstain."""
        stated = {
            column.removesuffix("_label"): label
            for column, label in self.stated.items()
            if column != "label"
        }
        labels = {
            name: stated.get(name) or likeliest(self.branches.get(name, {}))
            for name in branch_names([*self.branches, *stated])
        }
        return {name: label for name, label in labels.items() if label}

    @property
    def face(self) -> Probabilities:
        """The face branch's probabilities, which are empty if it abstained."""
        return self.branches.get(FACE.name, {})

    @property
    def voice(self) -> Probabilities:
        """The voice branch's probabilities, which are empty if it abstained."""
        return self.branches.get(VOICE.name, {})

    @property
    def face_label(self) -> str | None:
        """The label that the face gives alone."""
        return self.stated.get(FACE.label_column) or likeliest(self.face)

    @property
    def voice_label(self) -> str | None:
        """The label that the voice gives alone."""
        return self.stated.get(VOICE.label_column) or likeliest(self.voice)

    @property
    def face_ratings(self) -> Mapping[str, float]:
        """The ratings that the face gives alone."""
        return self.branch_ratings.get(FACE.name, {})

    @property
    def voice_ratings(self) -> Mapping[str, float]:
        """The ratings that the voice gives alone."""
        return self.branch_ratings.get(VOICE.name, {})

    @property
    def span(self) -> tuple[float, float]:
        """Start and end, with 0 for the times that an unreadable file lacks."""
        return self.start or 0.0, self.end or 0.0

    @property
    def status(self) -> str:
        """What was read: "ok" for several branches, "NAME_only" for one, "no_signal" or "error"."""
        if self.error:
            return "error"
        names = list(self.branch_labels)
        if len(names) > 1:
            return "ok"
        return f"{names[0]}_only" if names else "no_signal"

    def voice_alone(self) -> "Prediction":
        """Return this row with the voice's results as the fused ones, and no other branch."""
        return replace(
            self,
            probabilities=self.voice,
            ratings=self.voice_ratings,
            branches={VOICE.name: self.voice} if self.voice else {},
            branch_ratings={VOICE.name: self.voice_ratings} if self.voice_ratings else {},
            box=None,
            events=(),
            moves=(),
        )

    def to_json(self) -> dict[str, Any]:
        """The fields, unrounded, as `json` can write them."""
        return {**vars(self), "embeddings": {k: v.tolist() for k, v in self.embeddings.items()}}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Prediction":
        restored = {
            "box": fields["box"] and tuple(fields["box"]),
            "spoken": tuple(map(tuple, fields["spoken"])),
            "moves": tuple(map(tuple, fields["moves"])),
            "events": tuple(Gesture(*event) for event in fields["events"]),
            "embeddings": {k: np.array(v, np.float32) for k, v in fields["embeddings"].items()},
        }
        return cls(**{**fields, **restored})


def label_cells(prediction: Prediction) -> dict[str, str | None]:
    """Give the fused label and those of the branches that have one, by their columns' names."""
    by_column = {f"{name}_label": label for name, label in prediction.branch_labels.items()}
    return {"label": prediction.label, **by_column}


def with_stated_labels(prediction: Prediction, cells: Mapping[str, str]) -> Prediction:
    """Give a row these labels, by column. Those that its probabilities do not tell are `stated`."""
    if prediction.stated:
        prediction = replace(prediction, stated={})
    derived = label_cells(prediction)
    stated = {column: label for column, label in cells.items() if label != derived.get(column)}
    return replace(prediction, stated=stated) if stated else prediction


def moves_in(boxes: Iterable[tuple[float, Sequence[float]]]) -> Moves:
    """Of these times and boxes, the first, and each that is a tenth of a face from the last."""
    kept: list[tuple[float, ...]] = []
    for time_s, box in boxes:
        if (
            not kept
            or max(abs(a - b) for a, b in zip(box, kept[-1][1:], strict=True)) > box[3] / 10
        ):
            kept.append((round(time_s, 2), *map(round, box)))
    return tuple(kept)


def likeliest(probabilities: Probabilities) -> str | None:
    return max(probabilities, key=lambda label: probabilities[label], default=None)
