"""The records that pass between the stages: tracklets, speaker turns and online identities."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from affectfusion.people.active_speaker import LipEvidence, sum_by_face
from affectfusion.people.embeddings import AppearanceStats, SpeakerStats
from affectfusion.people.static_faces import MotionCounts, MotionWindow

# (start, end) pairs, in seconds.
Intervals = tuple[tuple[float, float], ...]


@dataclass(eq=False)
class Person:
    """An online identity: someone in this recording, as estimated from the input so far.

    Attributes
    ----------
    name
        The `person` of their live results.
    appearance, motion
        The sums of their tracklets' appearance samples and static-face counts.
    """

    name: str
    appearance: AppearanceStats = field(default_factory=AppearanceStats)
    motion: MotionCounts = field(default_factory=MotionCounts)

    @property
    def has_appearance(self) -> bool:
        """Whether any sample of a face is assigned to this person."""
        # The weight may be a rounding error above 0 after samples were subtracted.
        return self.appearance.weight > 1e-9


@dataclass(eq=False)
class Tracklet:
    """A face followed through consecutive frames.

    Attributes
    ----------
    number
        The tracker's number for it, from 1.
    predecessor
        The number of a tracklet that ended in the same place and shot, if any.
    person
        Its online identity, which may change until `finalised`.
    appearance
        The sum of its appearance samples.
    speaker_stats
        The summed speaker embeddings of the turns that its person spoke, by online assignment,
        while it was in view.
    cannot_link
        The numbers of the tracklets that shared a frame with it, and so are other people.
    seconds
        The time for which it was in view.
    sample_count
        The number of samples in `appearance`.
    finalised
        Whether it is part of a finished window, after which `person` is fixed.
    motion
        The static-face filter's counts when it was last finalised.
    motion_window
        The static-face filter's state after its latest frame.
    """

    number: int
    predecessor: int | None
    person: Person
    appearance: AppearanceStats = field(default_factory=AppearanceStats)
    speaker_stats: SpeakerStats = field(default_factory=SpeakerStats)
    cannot_link: set[int] = field(default_factory=set)
    seconds: float = 0.0
    sample_count: int = 0
    finalised: bool = False
    motion: MotionCounts = field(default_factory=MotionCounts)
    motion_window: MotionWindow = field(default_factory=MotionWindow)


@dataclass(eq=False)
class SpeakerTurn:
    """Up to a few seconds of one person's speech. Adding a later turn extends it.

    Attributes
    ----------
    start_s, end_s
        When its speech begins and ends.
    speaker_stats
        Its speaker embedding, as statistics that can be summed.
    lips
        For each tracklet in view, the evidence that this face spoke.
    name
        The user's name for the speaker, if they gave one.
    continues
        Whether it follows the previous turn without a pause or a change of voice.
    overlapped
        When someone else spoke too.
    speaker
        Who spoke it, by online identity assignment.
    """

    start_s: float
    end_s: float
    speaker_stats: SpeakerStats
    lips: Mapping[Tracklet, LipEvidence]
    name: str | None = None
    continues: bool = False
    overlapped: Intervals = ()
    speaker: Person | None = None

    def __add__(self, later: "SpeakerTurn") -> "SpeakerTurn":
        return replace(
            self,
            end_s=later.end_s,
            speaker_stats=self.speaker_stats + later.speaker_stats,
            lips=sum_by_face([*self.lips.items(), *later.lips.items()]),
            overlapped=self.overlapped + later.overlapped,
        )
