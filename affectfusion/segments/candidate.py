"""`Candidate`: a segment together with the engine's bookkeeping of whose it may be."""

from dataclasses import dataclass, field, replace

from affectfusion.people.tracklets import Intervals, Person, SpeakerTurn, Tracklet
from affectfusion.segments.intervals import TimeRegion, clip_intervals, total_duration_s
from affectfusion.segments.segment import Segment


@dataclass(frozen=True)
class Candidate:
    """One hypothesis of who was seen and heard in a part of a window.

    Attributes
    ----------
    segment
        The face and the speech. This is all that the experts get.
    person
        Whose it is by online identity assignment, or None if nobody is seen or heard.
    region
        The part of the recording that was being segmented.
    tracklet, turn
        The face's tracklet, and the speaker turn that the candidate lies in. `turn` is also None
        for a face that is visible during too little of the turn's speech. Offline identity
        assignment gives each of them a person, and that decides whether this candidate is selected.
    speech_intervals
        When the turn's words were spoken, in seconds. It is empty in a candidate without the
        speech, and may reach beyond the segment.
    overlap_intervals
        When someone else spoke at the same time. It too is empty without the speech, and may reach
        beyond the segment.
    others_in_view
        The other people whose faces are in view.
    is_prominent
        Whether its person has the greatest face height, summed over the frames, of those in view. A
        static face is prominent only if no other face is in view.
    is_static_face
        Whether the face so far seems to be a picture, such as a poster.
    is_last
        Whether it reaches the end of its region or, in a window that is still open, the present.
    is_alternative
        Whether online identity assignment prefers another candidate. An alternative is scored, but
        must not update state that carries over to later segments.
    """

    segment: Segment
    person: Person | None = None
    region: TimeRegion = field(default_factory=TimeRegion)
    tracklet: Tracklet | None = None
    turn: SpeakerTurn | None = None
    speech_intervals: Intervals = ()
    overlap_intervals: Intervals = ()
    others_in_view: tuple[Person, ...] = ()
    is_prominent: bool = False
    is_static_face: bool = False
    is_last: bool = False
    is_alternative: bool = False

    @property
    def start_s(self) -> float:
        """The segment's start."""
        return self.segment.start_s

    @property
    def end_s(self) -> float:
        """The segment's end."""
        return self.segment.end_s

    @property
    def speech_within_segment(self) -> Intervals:
        """The parts of `speech_intervals` that lie within the segment."""
        return clip_intervals(self.speech_intervals, self.start_s, self.end_s)

    @property
    def overlap_s(self) -> float:
        """The seconds of overlapped speech within the segment."""
        return total_duration_s(clip_intervals(self.overlap_intervals, self.start_s, self.end_s))

    def with_times(self, start_s: float, end_s: float) -> "Candidate":
        """Return a copy whose segment has these times, and still all of its frames."""
        return replace(self, segment=replace(self.segment, start_s=start_s, end_s=end_s))

    def between(self, start_s: float, end_s: float) -> "Candidate":
        """Return a copy whose segment has these times, and only the frames between them."""
        return replace(self, segment=self.segment.between(start_s, end_s))


# All the candidates of one window, as `generate_candidates` returns them.
WindowCandidates = list[Candidate]
