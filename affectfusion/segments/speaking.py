"""A stretch of a recording as turns, each with its speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from affectfusion.core.arrays import Array, joined_runs, runs
from affectfusion.people.lips import liveliness, moving_lips
from affectfusion.people.person import OFFSCREEN, Person, Trace
from affectfusion.people.records import Track
from affectfusion.people.turns import speaking_faces
from affectfusion.segments.cuts import PAUSE
from affectfusion.segments.faces import Faces
from affectfusion.segments.records import Stretches
from affectfusion.segments.soundtrack import Soundtrack, Speech, tick_at
from affectfusion.segments.utterances import LEAD_IN
from affectfusion.voice.activity import TICK_S

_SHORTEST, _BREATH, _FRAGMENT = (round(seconds / TICK_S) for seconds in (0.25, 0.3, 0.8))
# Added to the lips' score for the face that fits best with the speech before and after.
_IN_TURN = 0.3


@dataclass(frozen=True)
class Turn:
    """It reaches into the silence on either side. `trace` is None for a speaker without a face."""

    start_s: float
    end_s: float
    speech: Speech | None = None
    speaker: Person | None = None
    trace: Trace | None = None

    @property
    def spoken(self) -> Stretches:
        """When the words came. A breath is part of them."""
        found = joined_runs(self.speech.spoken, _BREATH) if self.speech else []
        first = tick_at(self.start_s)
        return tuple(((first + start) * TICK_S, (first + stop) * TICK_S) for start, stop in found)


class Speaking:
    """Gives speech to the faces whose lips move with it."""

    def __init__(self, faces: Faces, soundtrack: Soundtrack) -> None:
        self._faces, self._cast, self.soundtrack = faces, faces.cast, soundtrack
        self._last = Turn(0.0, 0.0)

    def turns(self, whole: Turn, until_s: float, shots_s: Sequence[float]) -> list[Turn]:
        """`whole` cut wherever its speaker changes. Frames count up to `until_s`."""
        assert whole.speech
        first, spoken = tick_at(whole.start_s), whole.speech.spoken
        shots = {tick: s for s in shots_s if 0 < (tick := tick_at(s) - first) < len(spoken)}
        likeliest = self._likeliest(self._tracks(whole.start_s, until_s), first, spoken, [*shots])
        changes = [t for t, (old, new) in enumerate(pairwise(likeliest), 1) if old is not new]
        pauses = [(start + stop) // 2 for start, stop in runs(~spoken) if stop - start >= PAUSE]
        said, edges = np.append(0, spoken.cumsum()), {0: whole.start_s, len(spoken): until_s}
        for tick in [*changes, *pauses]:
            tick = next((shot for shot in shots if abs(said[shot] - said[tick]) < _SHORTEST), tick)
            if all(abs(said[tick] - said[other]) >= _SHORTEST for other in edges):
                edges[tick] = shots.get(tick, (first + tick) * TICK_S)
        found: list[tuple[int, Turn]] = []
        for start, stop in pairwise(sorted(edges)):
            turn = Turn(edges[start], edges[stop], self._part(first + start, spoken[start:stop]))
            middle = start + int(np.median(np.flatnonzero(spoken[start:stop])))
            turn = self._continued(self.one_turn(turn, edges[stop], likeliest=likeliest[middle]))
            if found and found[-1][1].speaker is turn.speaker:
                start, earlier = found.pop()
                speech = self._part(first + start, spoken[start:stop])
                turn = replace(turn, start_s=earlier.start_s, speech=speech)
            found.append((start, turn))
        last = replace(found[-1][1], end_s=whole.end_s)
        self._last = last if len(found) > 1 else replace(last, speech=whole.speech)
        return [*(turn for _, turn in found[:-1]), self._last]

    def one_turn(
        self, turn: Turn, until_s: float, name: str | None = None, likeliest: Person | None = None
    ) -> Turn:
        """With its speaker. Of the user's `name` for them, only a face's number or "offscreen"
        overrules the lips. Any other, such as a participant's code 02, is only a name."""
        assert turn.speech
        first, spoken = tick_at(turn.start_s), turn.speech.spoken
        samples = self.soundtrack.samples(first, first + len(spoken))
        lips = moving_lips(self._tracks(turn.start_s, until_s), first * TICK_S, spoken, samples)
        speaker = max(lips, key=lambda one: lips[one] + _IN_TURN * (one is likeliest), default=None)
        if name and name.isdecimal() and name[0] != "0":
            speaker = self._cast.numbered(int(name)) or speaker
        if name == OFFSCREEN or not speaker:
            speaker = self._cast.named(name or OFFSCREEN)
        return replace(turn, speaker=speaker, trace=self._faces.trace_of(speaker))

    def _continued(self, turn: Turn) -> Turn:
        """Speech that runs on from a face's turn stays theirs where no lips can show for it: the
        end of a word that a cut left over, or anything said while they are out of the picture."""
        assert turn.speech and turn.speaker
        before, spoken = self._last, turn.speech.spoken
        if turn.speaker.seen or not (before.trace and before.end_s == turn.start_s and spoken[0]):
            return turn
        away = before.speaker not in self._faces.between(turn.start_s, turn.end_s)
        theirs = away or spoken.sum() < _FRAGMENT
        return replace(turn, speaker=before.speaker, trace=before.trace) if theirs else turn

    def _tracks(self, start_s: float, end_s: float) -> dict[Person, dict[str, Track]]:
        people = self._faces.between(start_s, end_s).items()
        return {person: own.tracks for person, own in people if not self._cast.is_picture(person)}

    def _likeliest(
        self, people: dict[Person, dict[str, Track]], first: int, spoken: Array, shots: list[int]
    ) -> list[Person | None]:
        faces: list[Person | None] = [*people] or [None]
        if len(faces) == 1:
            return faces * len(spoken)
        stop = first + len(spoken)
        lively = liveliness(people, first * TICK_S, self.soundtrack.samples(first, stop))
        loudness = self.soundtrack.activity(first, stop)[1]
        return [faces[index] for index in speaking_faces(lively, spoken, loudness, shots)]

    def _part(self, first: int, spoken: Array) -> Speech:
        ticks = np.flatnonzero(spoken)
        start, stop = first + max(ticks[0] - LEAD_IN, 0), first + ticks[-1] + 1
        return Speech(np.trim_zeros(self.soundtrack.samples(start, stop)), start * TICK_S, spoken)
