"""The one place that decides who is who."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from affectfusion.face.cover import hidden_parts
from affectfusion.people import revision
from affectfusion.people.likeness import SAME_PLACE, Looks, evidence
from affectfusion.people.person import Person, Trace
from affectfusion.people.stillness import Life, Stillness
from affectfusion.people.tracker import FIRST_LOOKS, Followed

_CLEAR_DEGREES, _COVERED_WEIGHT = 40, 0.1
_MOST_TRACES, _MOST_PEOPLE = 400, 200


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
    """

    def __init__(self) -> None:
        self._people: list[Person] = []
        self._named: dict[str, Person] = {}
        self._traces: list[Trace] = []
        self._tracks: dict[int, Appearance] = {}
        self._count = 0

    def see(self, faces: Mapping[int, Followed]) -> list[Appearance]:
        """Whose each of a frame's faces is."""
        for track in sorted(faces.keys() - self._tracks.keys()):
            before = self._tracks.get(faces[track].follows or 0)
            self._traces.append(Trace(follows=before.trace if before else None))
            self._tracks[track] = Appearance(self._traces[-1], Person(""))
        present = [self._tracks[track] for track in faces]
        for own, followed in zip(present, faces.values(), strict=True):
            own.stillness.add(followed.face)
            if followed.look is not None:
                others = [one for one in present if one is not own]
                own.trace.apart.update(one.trace for one in others)
                self._look_at(own, followed, {one.person for one in others})
        self._keep_flat(faces.keys())
        return present

    def settle(self, faces: Collection[Appearance]) -> None:
        """These are in a finished segment now, and stay who they are."""
        for own in faces:
            own.looks, life = max(own.looks, FIRST_LOOKS), own.stillness.life
            added, own.counted = life - own.counted, life
            own.person.life += added
            own.trace.whole.life += added

    def is_picture(self, person: Person) -> bool:
        """A face that has never moved, where another has."""
        return person.life.still and any(one.life.moves for one in self._people)

    def numbered(self, number: int) -> Person | None:
        """The face that users mean by a number. Pictures count only if no other is left."""
        people = [person for person in self._people if not self.is_picture(person)]
        return next(iter(people[number - 1 :] or self._people[number - 1 :]), None)

    def named(self, name: str) -> Person:
        """A speaker without a face."""
        return self._named.setdefault(name, Person(name))

    def add(self, looks: Looks) -> Person:
        """Someone new, or from before a break in the same sitting."""
        self._count += 1
        self._people.append(Person(str(self._count), looks))
        return self._people[-1]

    def final_names(self) -> dict[Trace, str | None]:
        """By each trace's `whole`. A picture has None."""
        return revision.final_names(self._traces)

    def _look_at(self, own: Appearance, followed: Followed, taken: Collection[Person]) -> None:
        assert followed.look is not None
        yaw, pitch, _ = followed.face.pose
        weight = max(math.exp(-(yaw**2 + pitch**2) / _CLEAR_DEGREES**2), _COVERED_WEIGHT)
        weight *= _COVERED_WEIGHT if hidden_parts(followed.face).any() else 1
        seen = Looks(weight * followed.look, weight)
        own.trace.looks += seen
        own.person.looks += seen
        own.looks += 1
        if own.looks > FIRST_LOOKS:
            return
        # Take these looks back from whom the earlier ones suggested, and choose again.
        earlier, before = own.person, self._tracks.get(followed.follows or 0)
        earlier.looks -= own.trace.looks
        newcomer = earlier in self._people and not earlier.seen
        known = [one for one in self._people if one.seen and one not in taken]
        scores = evidence([own.trace.looks], [one.looks for one in known])[0]
        scores += [SAME_PLACE * bool(before and one is before.person) for one in known]
        if known and scores.max() > 0:
            own.person = known[int(scores.argmax())]
            if newcomer:
                self._people.remove(earlier)
                self._count -= earlier.name == str(self._count)
        elif not newcomer:
            own.person = self.add(Looks())
        own.person.looks += own.trace.looks

    def _keep_flat(self, in_view: Collection[int]) -> None:
        """Memory must not grow with the recording. An exhibit forgets its earliest visitors."""
        while len(self._tracks) > _MOST_PEOPLE // 2:
            del self._tracks[next(track for track in self._tracks if track not in in_view)]
        if len(self._people) > _MOST_PEOPLE:
            recent = {own.person for own in self._tracks.values()}
            self._people.remove(next(one for one in self._people if one not in recent))
        if len(self._traces) > _MOST_TRACES:
            recent_traces = {own.trace for own in self._tracks.values()}
            past = [trace for trace in self._traces if trace not in recent_traces]
            revision.joined(past, _MOST_TRACES // 2)
            self._traces = [trace for trace in self._traces if not trace.into]
