"""What is known of a tracklet, of a speaker's turn, and of the person whose they seem so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from affectfusion.people.active_speaker import LipEvidence, summed_lips
from affectfusion.people.embeddings import Appearance, Voice
from affectfusion.people.static_faces import MotionCounts, MotionWindow

Stretches = tuple[tuple[float, float], ...]


@dataclass(eq=False)
class Person:
    """Someone in this recording, as far as is known yet. `name` is a live result's `person`."""

    name: str
    appearance: Appearance = field(default_factory=Appearance)
    motion: MotionCounts = field(default_factory=MotionCounts)

    @property
    def seen(self) -> bool:
        return self.appearance.weight > 1e-9


@dataclass(eq=False)
class Tracklet:
    """A face followed through a shot. `person` may change until the tracklet is `settled`.

    Other tracklets are known by their numbers: its `predecessor` in the same place and shot, and
    those that it was `seen_with`. `voice` sums the turns that it seemed to speak.
    """

    number: int
    predecessor: int | None
    person: Person
    appearance: Appearance = field(default_factory=Appearance)
    voice: Voice = field(default_factory=Voice)
    seen_with: set[int] = field(default_factory=set)
    seconds: float = 0.0
    samples: int = 0
    settled: bool = False
    motion: MotionCounts = field(default_factory=MotionCounts)
    motion_window: MotionWindow = field(default_factory=MotionWindow)


@dataclass(eq=False)
class SpeakerTurn:
    """One person's speech, up to a few seconds of it, and the `speaker` whose it seemed then.

    `lips` has the evidence for each face in view. `name` is the user's for the speaker. The turn
    `continues` the one before it if no pause or change of voice was heard between them.
    `overlapped` is when someone else spoke too.
    """

    start_s: float
    end_s: float
    voice: Voice
    lips: Mapping[Tracklet, LipEvidence]
    name: str | None = None
    continues: bool = False
    overlapped: Stretches = ()
    speaker: Person | None = None

    def __add__(self, later: "SpeakerTurn") -> "SpeakerTurn":
        return replace(
            self,
            end_s=later.end_s,
            voice=self.voice + later.voice,
            lips=summed_lips([*self.lips.items(), *later.lips.items()]),
            overlapped=self.overlapped + later.overlapped,
        )
