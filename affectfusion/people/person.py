"""A person, and the traces that are taken to be theirs."""

from dataclasses import dataclass, field

from affectfusion.people.likeness import Looks, Voice
from affectfusion.people.stillness import Life

OFFSCREEN = "offscreen"


@dataclass(eq=False)
class Trace:
    """A face followed without a break, or a turn without a face: what is surely one person's.

    It is not whoever left the traces that are `apart` from it. It `follows` a face that was last
    seen in the same place. A trace that has been folded `into` another keeps nothing else.
    """

    looks: Looks = field(default_factory=Looks)
    voice: Voice = field(default_factory=Voice)
    life: Life = field(default_factory=Life)
    apart: set["Trace"] = field(default_factory=set)
    follows: "Trace | None" = None
    into: "Trace | None" = None

    @property
    def seen(self) -> bool:
        return self.looks.weight > 0

    @property
    def whole(self) -> "Trace":
        trace = self
        while trace.into:
            trace = trace.into
        return trace


@dataclass(eq=False)
class Person:
    """Someone in this recording, as far as is known yet. `name` is the results' `person`."""

    name: str
    looks: Looks = field(default_factory=Looks)
    voice: Voice = field(default_factory=Voice)
    life: Life = field(default_factory=Life)

    @property
    def seen(self) -> bool:
        return self.looks.weight > 1e-9


def voice_name(number: int) -> str:
    """For those who are only heard, counted from 1."""
    return OFFSCREEN if number == 1 else f"{OFFSCREEN}-{number}"


def in_words(name: str) -> str:
    kind, _, number = name.partition("-")
    if kind in (OFFSCREEN, "channel") and (number.isdecimal() or name == OFFSCREEN):
        return f"{'Voice' if kind == OFFSCREEN else 'Channel'} {number or 1}"
    return f"Person {name}" if name.isdecimal() else name


def name_order(name: str | None) -> tuple[int, str]:
    """A key by which 2 comes before 10, and faces before "offscreen"."""
    return len(name or ""), name or ""
