"""The one result type, from the engine to every output."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import UsageError
from affectfusion.results.schema import DETAILS

Probabilities = Mapping[str, float]
Moves = tuple[tuple[float, ...], ...]
# Each column with a label, and the field whose likeliest label it is.
LABELLED = {"label": "probabilities", "face_label": "face", "voice_label": "voice"}
# Each field with ratings, by what stands before a rating's name in its column.
RATED = {"": "ratings", "face_": "face_ratings", "voice_": "voice_ratings"}


class Gesture(NamedTuple):
    """A nod, head shake, blink or micro-expression, in seconds."""

    kind: str
    start: float
    end: float


@dataclass(frozen=True)
class Prediction:
    """What one person expressed from `start` to `end`, in seconds.

    `probabilities` is the fused result, and `face`, `voice` and `experts` are its parts; each
    is empty where there was nothing to read. `ratings` are the fused values on continuous scales.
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
    face: Probabilities = field(default_factory=dict)
    voice: Probabilities = field(default_factory=dict)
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
    face_ratings: Mapping[str, float] = field(default_factory=dict, repr=False)
    voice_ratings: Mapping[str, float] = field(default_factory=dict, repr=False)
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
    def face_label(self) -> str | None:
        return self.stated.get("face_label") or likeliest(self.face)

    @property
    def voice_label(self) -> str | None:
        return self.stated.get("voice_label") or likeliest(self.voice)

    @property
    def span(self) -> tuple[float, float]:
        """Start and end, with 0 for the times that an unreadable file lacks."""
        return self.start or 0.0, self.end or 0.0

    @property
    def status(self) -> str:
        if self.error:
            return "error"
        if self.face_label:
            return "ok" if self.voice_label else "face_only"
        return "voice_only" if self.voice_label else "no_signal"

    def voice_alone(self) -> "Prediction":
        """With the voice's findings as the fused ones, and no face."""
        faceless = replace(self, face={}, face_ratings={}, box=None, events=(), moves=())
        return replace(faceless, probabilities=self.voice, ratings=self.voice_ratings)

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
