"""Identity assignment while a recording goes on, for live input and for profiles.

It weighs the same evidence as `assign_identities`, but takes each tracklet and turn as it comes,
and does not change its mind about those that are in a finished segment.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from affectfusion.people.assignment import IdentitySettings, assign_voices, recording_offset
from affectfusion.people.embeddings import Appearance
from affectfusion.people.face_clustering import face_evidence, match_threshold
from affectfusion.people.names import face_number, voice_name
from affectfusion.people.static_faces import MotionWindow
from affectfusion.people.tracker import TrackletUpdate
from affectfusion.people.tracklets import Person, SpeakerTurn, Tracklet
from affectfusion.people.voice_clustering import VoiceCluster, same_speaker_evidence

# Memory must not grow with the recording, so an exhibit forgets its earliest visitors.
_MOST_PEOPLE, _MOST_TRACKLETS, _MOST_VOICES = 200, 100, 30


@dataclass
class _KnownVoice:
    """`offscreen` is who it is while no face has it."""

    cluster: VoiceCluster
    offscreen: Person | None = None


class OnlineIdentities:
    """`speakers` is how many people are said to speak."""

    def __init__(self, settings: IdentitySettings, speakers: int | None = None) -> None:
        self._settings, self._speakers = settings, speakers
        self._people: list[Person] = []
        self._tracklets: dict[int, Tracklet] = {}
        self._voices: list[_KnownVoice] = []
        self._stranger = Person(voice_name(1))
        self._face_count = self._offscreen_count = self._turn_count = 0

    @property
    def voice_count(self) -> int:
        return len(self._voices)

    def see(self, faces: Mapping[int, TrackletUpdate], lasts_s: float) -> list[Tracklet]:
        """Take a frame's faces, by their tracklets' numbers, and give those tracklets."""
        for number in sorted(faces.keys() - self._tracklets.keys()):
            self._tracklets[number] = Tracklet(number, faces[number].predecessor, Person(""))
        present = [self._tracklets[number] for number in faces]
        for tracklet, face in zip(present, faces.values(), strict=True):
            tracklet.motion_window = face.motion
            tracklet.seconds += lasts_s
            tracklet.seen_with |= faces.keys() - {tracklet.number}
            if face.appearance:
                taken = {other.person for other in present if other is not tracklet}
                self._add_sample(tracklet, face.appearance, taken)
        self._forget(faces.keys())
        return present

    def settle(self, tracklets: Collection[Tracklet]) -> None:
        """These are in a finished segment now, and stay who they are."""
        for tracklet in tracklets:
            counts = tracklet.motion_window.counts(self._settings.static_faces)
            tracklet.person.motion += counts - tracklet.motion
            # A tracklet that has ended would otherwise keep its last meshes.
            tracklet.motion_window = MotionWindow(counts)
            tracklet.settled, tracklet.motion = True, counts

    def person_of(self, tracklet: Tracklet) -> Person | None:
        """None for a picture."""
        return None if self.is_picture(tracklet.person) else tracklet.person

    def is_picture(self, person: Person) -> bool:
        """A face that has never moved, where another has."""
        settings = self._settings.static_faces
        return person.motion.is_static(settings) and any(
            other.motion.moves(settings) for other in self._people
        )

    def most_prominent(self, sizes: Mapping[Person, float]) -> Person | None:
        """The largest face. A picture counts only if there is no other."""
        return max(
            sizes, key=lambda person: (not self.is_picture(person), sizes[person]), default=None
        )

    def numbered(self, number: int) -> Person | None:
        """The face that users mean by a number. Pictures count only if no other is left."""
        people = [person for person in self._people if not self.is_picture(person)]
        return next(iter(people[number - 1 :] or self._people[number - 1 :]), None)

    def known_by(self, appearance: Appearance) -> Person:
        """Someone from another recording of the same sitting, who may be here already."""
        return self._likeliest(appearance, self._people, None) or self._new_person(appearance)

    def likely_speaker(self, turn: SpeakerTurn) -> Person:
        """Who seems to say this turn. Asking changes nothing."""
        voices, index = self._with_turn(turn)
        return self._owner(voices, index) or voices[index].offscreen or self._stranger

    def hear(self, turn: SpeakerTurn) -> bool:
        """Learn from a finished turn, and set its `speaker`. Says whether its voice was that of the
        turn before."""
        voices, index = self._with_turn(turn)
        known = voices[index]
        if not ((owner := self._owner(voices, index)) or known.offscreen):
            known.offscreen = self._stranger
            self._offscreen_count += 1
            self._stranger = Person(voice_name(self._offscreen_count + 1))
        turn.speaker = owner or known.offscreen
        for tracklet in turn.lips:
            if tracklet.person is owner:
                tracklet.voice += turn.voice
        lips = {face: seen for face, seen in known.cluster.lips.items() if face in self._people}
        latest = frozenset([self._turn_count])
        known.cluster = replace(known.cluster, turns=latest, continues=frozenset(), lips=lips)
        same_as_before = index == len(self._voices) - 1
        self._voices = [*voices[:index], *voices[index + 1 :], known][-_MOST_VOICES:]
        self._turn_count += 1
        return same_as_before

    def _with_turn(self, turn: SpeakerTurn) -> tuple[list[_KnownVoice], int]:
        """The voices as they would be with this turn, and which of them it would be in."""
        settings = self._settings
        single = VoiceCluster.of(turn, self._turn_count, self.person_of, settings.active_speaker)
        voices, clusters = list(self._voices), [known.cluster for known in self._voices]
        if clusters:
            offset = recording_offset([*clusters, single], settings.av_offset)
            evidence = same_speaker_evidence(
                offset, settings.voice_clustering, settings.speaker_embedding
            )
            scores = evidence([single], clusters)[0]
            best, all_heard = int(scores.argmax()), self._speakers and len(voices) >= self._speakers
            if scores[best] > (-float("inf") if all_heard else 0):
                voices[best] = _KnownVoice(clusters[best] + single, voices[best].offscreen)
                return voices, best
        return [*voices, _KnownVoice(single)], len(voices)

    def _owner(self, voices: list[_KnownVoice], index: int) -> Person | None:
        number = face_number(voices[index].cluster.name)
        if number and (numbered := self.numbered(number)):
            return numbered
        return assign_voices([known.cluster for known in voices], self._settings)[index]

    def _add_sample(
        self, tracklet: Tracklet, sample: Appearance, taken: Collection[Person]
    ) -> None:
        tracklet.appearance += sample
        tracklet.person.appearance += sample
        tracklet.samples += 1
        deciding_samples = self._settings.face_clustering.live_deciding_samples
        if tracklet.settled or tracklet.samples > deciding_samples:
            return
        # Take the samples back from whom the earlier ones suggested, and choose again.
        earlier, predecessor = tracklet.person, self._tracklets.get(tracklet.predecessor or 0)
        earlier.appearance -= tracklet.appearance
        newcomer = earlier in self._people and not earlier.seen
        free = [person for person in self._people if person not in taken]
        in_place = predecessor.person if predecessor else None
        if known := self._likeliest(tracklet.appearance, free, in_place):
            tracklet.person = known
            if newcomer:
                self._people.remove(earlier)
                self._face_count -= earlier.name == str(self._face_count)
        elif not newcomer:
            tracklet.person = self._new_person(Appearance())
        tracklet.person.appearance += tracklet.appearance

    def _likeliest(
        self, appearance: Appearance, people: list[Person], in_place: Person | None
    ) -> Person | None:
        if not (seen := [person for person in people if person.seen]):
            return None
        appearances = [person.appearance for person in seen]
        settings = self._settings.face_clustering
        scores = face_evidence([appearance], appearances, settings)[0]
        scores = scores - match_threshold(appearances, settings) - settings.live_match_margin
        scores += [settings.same_place_bonus * (person is in_place) for person in seen]
        return seen[int(scores.argmax())] if scores.max() > 0 else None

    def _new_person(self, appearance: Appearance) -> Person:
        self._face_count += 1
        self._people.append(Person(str(self._face_count), appearance))
        return self._people[-1]

    def _forget(self, in_view: Collection[int]) -> None:
        while len(self._tracklets) > _MOST_TRACKLETS:
            del self._tracklets[next(number for number in self._tracklets if number not in in_view)]
        if len(self._people) > _MOST_PEOPLE:
            recent = {tracklet.person for tracklet in self._tracklets.values()}
            self._people.remove(next(person for person in self._people if person not in recent))
