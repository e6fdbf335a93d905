"""The one place that decides who is who."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from affectfusion.people import revision
from affectfusion.people.clues import FIRST_LOOKS, Clues
from affectfusion.people.likeness import SAME_PLACE, Looks, Voice, by_looks, by_voice
from affectfusion.people.person import Person, Trace, voice_name
from affectfusion.people.stillness import Life, Stillness

_MOST_TRACES, _MOST_PEOPLE = 400, 200
# A voice with so much evidence overrules the lips. With less, it only weighs in between faces.
_SURE = 0.15


@dataclass(eq=False)
class Appearance:
    """A trace, and whose it is taken to be. The first few looks at a face may change that."""

    trace: Trace
    person: Person
    looks: int = 0
    stillness: Stillness = field(default_factory=Stillness)
    counted: Life = field(default_factory=Life)


class Cast:
    """Decides as the recording goes on. `final_names` decides again, with all of it known.

    Where it is unsure it makes two people of one, which is easier to mend than the reverse.
    `speakers` is how many are said to speak.
    """

    def __init__(self, speakers: int | None = None) -> None:
        self._speakers = speakers
        self._people: list[Person] = []
        self._voices: list[Person] = []
        self._stranger, self._heard = Person(voice_name(1)), 0
        self._named: dict[str, Person] = {}
        self._traces: list[Trace] = []
        self._tracks: dict[int, Appearance] = {}
        self._count = 0

    def see(self, faces: Mapping[int, Clues]) -> list[Appearance]:
        """Whose each of a frame's faces is."""
        for track in sorted(faces.keys() - self._tracks.keys()):
            before = self._tracks.get(faces[track].follows or 0)
            self._traces.append(Trace(follows=before.trace if before else None))
            self._tracks[track] = Appearance(self._traces[-1], Person(""))
        present = [self._tracks[track] for track in faces]
        for own, clues in zip(present, faces.values(), strict=True):
            own.stillness = clues.stillness
            if clues.looks:
                others = [one for one in present if one is not own]
                own.trace.apart.update(one.trace for one in others)
                self._look_at(own, clues, {one.person for one in others})
        self._keep_flat(faces.keys())
        return present

    def settle(self, faces: Collection[Appearance]) -> None:
        """These are in a finished segment now, and stay who they are."""
        for own in faces:
            own.looks, life = max(own.looks, FIRST_LOOKS), own.stillness.life
            added, own.counted = life - own.counted, life
            own.person.life += added
            own.trace.whole.life += added
            own.stillness = Stillness(life)  # A track that has ended would keep its last meshes.

    def is_picture(self, person: Person) -> bool:
        """A face that has never moved, where another has."""
        return person.life.still and any(one.life.moves for one in self._people)

    def numbered(self, number: int) -> Person | None:
        """The face that users mean by a number. Pictures count only if no other is left."""
        people = [person for person in self._people if not self.is_picture(person)]
        return next(iter(people[number - 1 :] or self._people[number - 1 :]), None)

    def named(self, name: str) -> Person:
        """A speaker without a face, whom the user named."""
        return self._named.setdefault(name, Person(name))

    def speaker(
        self, voice: Voice, lips: Mapping[Person, float], in_view: Collection[Person]
    ) -> Person:
        """Who said something, by the scores of the `lips` that moved and by the voice, each
        correcting the other. Asking changes nothing."""
        known = [one for one in (*self._people, *self._voices) if one.voice.seconds]
        heard = dict(zip(known, by_voice([voice], [one.voice for one in known])[0], strict=True))
        tips = {one: np.clip(heard.get(one, 0), -_SURE, _SURE) for one in lips}
        face = max(lips, key=lambda one: lips[one] + tips[one], default=None)
        # A listener may laugh or chew, and a speaker may mumble.
        others = [one for one in known if heard[one] > _SURE or not (face or one in in_view)]
        other = max(others, key=lambda one: heard[one], default=None)
        if face:
            return other if other and heard.get(face, 0) < -_SURE else face
        full = len(known) >= (self._speakers or math.inf)
        return other if other and (heard[other] > 0 or full) else self._stranger

    def hear(
        self, voice: Voice, speaker: Person, trace: Trace | None, beside: Collection[Trace]
    ) -> Trace:
        """Note who spoke. Without a `trace` it leaves a new one, apart from those `beside` it."""
        if speaker is self._stranger:
            self._voices.append(speaker)
            self._heard += 1
            self._stranger = Person(voice_name(self._heard + 1))
            del self._voices[:-_MOST_PEOPLE]
        if not trace:
            self._traces.append(trace := Trace())
        trace.whole.apart.update(beside)
        trace.whole.voice += voice
        speaker.voice += voice
        self._fold([trace])
        return trace

    def known_by(self, looks: Looks) -> Person:
        """Someone from another recording of the same sitting, who may be here already."""
        seen = [one for one in self._people if one.seen]
        scores = by_looks([looks], [one.looks for one in seen])[0]
        return seen[int(scores.argmax())] if seen and scores.max() > 0 else self._add(looks)

    def final_names(self) -> dict[Trace, str | None]:
        """By each trace's `whole`. A picture has None."""
        return revision.final_names(self._traces, self._speakers)

    def _add(self, looks: Looks) -> Person:
        self._count += 1
        self._people.append(Person(str(self._count), looks))
        return self._people[-1]

    def _look_at(self, own: Appearance, clues: Clues, taken: Collection[Person]) -> None:
        assert clues.looks
        own.trace.looks += clues.looks
        own.person.looks += clues.looks
        own.looks += 1
        if own.looks > FIRST_LOOKS:
            return
        # Take these looks back from whom the earlier ones suggested, and choose again.
        earlier, before = own.person, self._tracks.get(clues.follows or 0)
        earlier.looks -= own.trace.looks
        newcomer = earlier in self._people and not earlier.seen
        known = [one for one in self._people if one.seen and one not in taken]
        scores = by_looks([own.trace.looks], [one.looks for one in known])[0]
        scores += [SAME_PLACE * bool(before and one is before.person) for one in known]
        if known and scores.max() > 0:
            own.person = known[int(scores.argmax())]
            if newcomer:
                self._people.remove(earlier)
                self._count -= earlier.name == str(self._count)
        elif not newcomer:
            own.person = self._add(Looks())
        own.person.looks += own.trace.looks

    def _keep_flat(self, in_view: Collection[int]) -> None:
        """Memory must not grow with the recording. An exhibit forgets its earliest visitors."""
        while len(self._tracks) > _MOST_PEOPLE // 2:
            del self._tracks[next(track for track in self._tracks if track not in in_view)]
        if len(self._people) > _MOST_PEOPLE:
            recent = {own.person for own in self._tracks.values()}
            self._people.remove(next(one for one in self._people if one not in recent))
        self._fold()

    def _fold(self, latest: Collection[Trace] = ()) -> None:
        if len(self._traces) > _MOST_TRACES:
            recent = {*latest, *(own.trace for own in self._tracks.values())}
            revision.fold([one for one in self._traces if one not in recent], _MOST_TRACES // 2)
            self._traces = [trace for trace in self._traces if not trace.into]
