"""The one result type, from the engine to every output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Probabilities = Mapping[str, float]


class Gesture(NamedTuple):
    """A nod, head shake, blink or micro-expression, in seconds."""

    kind: str
    start: float
    end: float


@dataclass(frozen=True)
class Prediction:
    """What one person expressed from `start` to `end`, in seconds.

    `probabilities` is the fused result, and `face`, `voice` and `experts` are its parts; each
    is empty where there was nothing to read. `box` is the face's x, y, width and height in
    pixels. `details` holds the extra columns that were asked for. Only a live stream gives
    predictions that are not `final`: a later one replaces them.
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

    @property
    def label(self) -> str | None:
        return likeliest(self.probabilities)

    @property
    def confidence(self) -> float | None:
        return max(self.probabilities.values(), default=None)

    @property
    def face_label(self) -> str | None:
        return likeliest(self.face)

    @property
    def voice_label(self) -> str | None:
        return likeliest(self.voice)

    @property
    def span(self) -> tuple[float, float]:
        """Start and end, with 0 for the times that an unreadable file lacks."""
        return self.start or 0.0, self.end or 0.0

    @property
    def status(self) -> str:
        if self.error:
            return "error"
        if self.face:
            return "ok" if self.voice else "face_only"
        return "voice_only" if self.voice else "no_signal"

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Prediction":
        """The reverse of `vars`, after a trip through JSON."""
        events = tuple(Gesture(*event) for event in fields["events"])
        return cls(**{**fields, "box": fields["box"] and tuple(fields["box"]), "events": events})


def likeliest(probabilities: Probabilities) -> str | None:
    return max(probabilities, key=lambda label: probabilities[label], default=None)
