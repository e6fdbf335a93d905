"""`Prediction`, the result for one person and interval, which every output is made from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.branches import FACE, VOICE, branch_names
from affectfusion.core.errors import UsageError
from affectfusion.results.schema import DETAILS

# The probability of each label.
Probabilities = Mapping[str, float]
# Key frames of a face's box: each is a time in seconds, then x, y, width and height in pixels.
Moves = tuple[tuple[float, ...], ...]


class Gesture(NamedTuple):
    """A brief event in a face, such as a nod, head shake, blink or micro-expression.

    Attributes
    ----------
    kind
        Its name in the `events` column, such as "nod" or "micro AU12".
    start, end
        Seconds from the start of the recording.
    """

    kind: str
    start: float
    end: float


@dataclass(frozen=True)
class Prediction:
    """What one person expressed during one interval of a recording: one row of the results.

    It is immutable. `dataclasses.replace` makes a changed copy.

    Attributes
    ----------
    file
        The recording's name, as the `file` column has it.
    person
        Who it is, such as "1" or "offscreen". People are numbered within one recording. It is None
        where nobody was there.
    start, end
        Seconds from the start of the recording, or None if the file could not be read.
    probabilities
        The fused probability of each label. It is empty where every expert abstained.
    branches, experts
        The probabilities of each branch, and of each expert, that did not abstain, by its name.
    box
        The face's x, y, width and height in pixels, or None without a face.
    details
        The optional columns, such as `AU12_r` and `pitch_hz`, by name. docs/columns.md lists them.
    events
        The nods, head shakes, blinks and micro-expressions in the interval.
    error
        What went wrong with the file, if this row reports a failure.
    final
        False for a live stream's provisional prediction, which a later one replaces.
    embeddings
        Each expert's features, averaged over the interval, as a (features,) array by its name.
    spoken
        The (start, end) intervals, in seconds, in which there was speech. Tables do not save it.
    stated
        The labels that the probabilities do not imply, by column name. A row that was read from a
        table has them where someone changed a label, or where a branch's label was saved without
        its probabilities.
    carried
        The row's cells in the user's own columns, as text by heading. They are copied from the
        file of intervals (the option `segments`), or were added to saved results by hand.
    ratings
        The fused value on each continuous scale, such as valence and arousal.
    branch_ratings
        Each branch's own ratings, by its name.
    moves
        The path of the face within the interval, for drawing: a (time, x, y, width, height) for its
        first box, and for each later one that has clearly moved. Tables do not save it.

    Examples
    --------
    >>> for row in affectfusion.load().score("talk.mp4", extras="aus"):
    ...     print(row.person, row.span, row.label, row.confidence)
    ...     print(row.face_label, row.voice_label, row.details.get("AU12_r"))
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
        if unknown := self.details.keys() - DETAILS.keys():
            name = min(unknown)
            raise UsageError(f'no column is called "{name}". One of your own goes in `carried`.')

    @property
    def label(self) -> str | None:
        """The `stated` label if there is one, or else the most probable. None without either."""
        return self.stated.get("label") or most_probable_label(self.probabilities)

    @property
    def confidence(self) -> float | None:
        """The fused probability of `label`."""
        return self.probabilities.get(self.label or "")

    @property
    def valence(self) -> float | None:
        """How pleasant the expression is, from -1 to 1 in the shipped model, if it was rated."""
        return self.ratings.get("valence")

    @property
    def arousal(self) -> float | None:
        """How activated the expression is, from -1 to 1 in the shipped model, if it was rated."""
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
            name: stated.get(name) or most_probable_label(self.branches.get(name, {}))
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
        return self.stated.get(FACE.label_column) or most_probable_label(self.face)

    @property
    def voice_label(self) -> str | None:
        """The label that the voice gives alone."""
        return self.stated.get(VOICE.label_column) or most_probable_label(self.voice)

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
        """The start and end in seconds, with 0 for the times that an unreadable file lacks."""
        return self.start or 0.0, self.end or 0.0

    @property
    def status(self) -> str:
        """The row's status: "error", or else by how many branches give a label.

        That is "ok" for several, "NAME_only" for one (such as "face_only"), and "no_signal" for
        none.
        """
        if self.error:
            return "error"
        names = list(self.branch_labels)
        if len(names) > 1:
            return "ok"
        return f"{names[0]}_only" if names else "no_signal"

    def voice_alone(self) -> "Prediction":
        """Return this row with the voice's results as the fused ones, and no other branch."""
        row = replace(
            self,
            probabilities=self.voice,
            ratings=self.voice_ratings,
            branches={VOICE.name: self.voice} if self.voice else {},
            branch_ratings={VOICE.name: self.voice_ratings} if self.voice_ratings else {},
            box=None,
            events=(),
            moves=(),
        )
        if not self.stated:
            return row
        # A row from a table may have its branches' labels without their probabilities.
        label = self.voice_label
        return with_stated_labels(row, {"label": label, VOICE.label_column: label} if label else {})

    def to_json(self) -> dict[str, Any]:
        """Return the fields, unrounded, in a form that `json` can write."""
        embeddings = {name: vector.tolist() for name, vector in self.embeddings.items()}
        return {**vars(self), "embeddings": embeddings}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Prediction":
        """Restore a prediction from what `to_json` gave, after a trip through JSON."""
        restored = {
            "box": fields["box"] and tuple(fields["box"]),
            "spoken": tuple(map(tuple, fields["spoken"])),
            "moves": tuple(map(tuple, fields["moves"])),
            "events": tuple(Gesture(*event) for event in fields["events"]),
            "embeddings": {
                name: np.array(vector, np.float32) for name, vector in fields["embeddings"].items()
            },
        }
        return cls(**{**fields, **restored})


def label_cells(prediction: Prediction) -> dict[str, str | None]:
    """Return the fused label, and that of each branch that has one, by column name."""
    by_column = {f"{name}_label": label for name, label in prediction.branch_labels.items()}
    return {"label": prediction.label, **by_column}


def with_stated_labels(prediction: Prediction, cells: Mapping[str, str]) -> Prediction:
    """Return a copy whose `stated` has just those of `cells` that the probabilities do not imply.

    `cells` are labels by column name, such as {"label": "anger", "face_label": "neutral"}.
    """
    if prediction.stated:
        prediction = replace(prediction, stated={})
    derived = label_cells(prediction)
    stated = {column: label for column, label in cells.items() if label != derived.get(column)}
    return replace(prediction, stated=stated) if stated else prediction


def box_key_frames(boxes: Iterable[tuple[float, Sequence[float]]]) -> Moves:
    """Thin out a face's (time in seconds, box) pairs to the key frames of `Prediction.moves`.

    The first box is kept, and then each that differs from the last kept one by more than a tenth of
    the face's height.
    """
    moves: list[tuple[float, ...]] = []
    last_box: list[int] = []
    for time_s, box in boxes:
        *_, height = box
        if moves and max(abs(a - b) for a, b in zip(box, last_box, strict=True)) <= height / 10:
            continue
        last_box = [round(value) for value in box]
        moves.append((round(time_s, 2), *last_box))
    return tuple(moves)


def most_probable_label(probabilities: Probabilities) -> str | None:
    """Return the most probable label, or None if there are no probabilities."""
    return max(probabilities, key=lambda label: probabilities[label], default=None)
