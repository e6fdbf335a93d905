"""Online re-identification and speaker diarization, for live input and for profiles.

It uses the same scores as the offline `assign_identities`, but clusters incrementally: each
tracklet and turn joins the best existing cluster or starts a new one (leader-follower clustering).
A tracklet's person is never revised once the tracklet is part of a finished window.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from affectfusion.people.assignment import (
    IdentitySettings,
    assign_voices,
    recording_offset_log_posterior,
)
from affectfusion.people.embeddings import AppearanceStats
from affectfusion.people.face_clustering import face_match_scores, match_threshold
from affectfusion.people.names import offscreen_name, parse_face_number
from affectfusion.people.static_faces import MotionWindow
from affectfusion.people.tracker import TrackletUpdate
from affectfusion.people.tracklets import Person, SpeakerTurn, Tracklet
from affectfusion.people.voice_clustering import VoiceCluster, speaker_linkage

# The most people, tracklets and voices that are remembered. Beyond these limits the oldest are
# forgotten, so that memory does not grow with the length of the input.
_MAX_PEOPLE = 200
_MAX_TRACKLETS = 100
_MAX_VOICES = 30


@dataclass
class _KnownVoice:
    """A voice cluster, and the `offscreen` person who gets its turns while it has no face."""

    cluster: VoiceCluster
    offscreen: Person | None = None


class OnlineIdentities:
    """Assigns a `Person` to each tracklet and turn of one recording, as they arrive.

    Parameters
    ----------
    settings
        The settings of each stage.
    speaker_count
        How many people speak, if that is known. Once there are so many voices, every turn joins one
        of them, unless the user's names forbid it.
    """

    def __init__(self, settings: IdentitySettings, speaker_count: int | None = None) -> None:
        self._settings = settings
        self._max_speakers = speaker_count
        # The people who have a face, in order of first appearance.
        self._people: list[Person] = []
        self._tracklets: dict[int, Tracklet] = {}
        # The voice that spoke last is at the end.
        self._voices: list[_KnownVoice] = []
        # The identity that the next new voice without a face will get.
        self._next_offscreen = Person(offscreen_name(1))
        self._face_count = self._offscreen_count = self._turn_count = 0

    @property
    def voice_count(self) -> int:
        """The number of voice clusters that are remembered."""
        return len(self._voices)

    def add_frame(self, faces: Mapping[int, TrackletUpdate], duration_s: float) -> list[Tracklet]:
        """Update the tracklets with one frame, and re-identify those that are new.

        Parameters
        ----------
        faces
            The tracker's updates, by tracklet number.
        duration_s
            How long the frame lasts.

        Returns
        -------
        list
            The tracklets, in the order of `faces`, each with its `person`.
        """
        for number in sorted(faces.keys() - self._tracklets.keys()):
            # The unnamed person is a placeholder, which `_add_sample` replaces below.
            self._tracklets[number] = Tracklet(number, faces[number].predecessor, Person(""))
        in_view = [self._tracklets[number] for number in faces]
        for tracklet, update in zip(in_view, faces.values(), strict=True):
            tracklet.motion_window = update.motion
            tracklet.seconds += duration_s
            tracklet.cannot_link |= faces.keys() - {tracklet.number}
            if update.appearance:
                others = {other.person for other in in_view if other is not tracklet}
                self._add_sample(tracklet, update.appearance, excluded=others)
        self._forget_oldest(faces.keys())
        return in_view

    def finalise_tracklets(self, tracklets: Collection[Tracklet]) -> None:
        """Freeze the person of each tracklet of a finished window, and update the motion counts."""
        for tracklet in tracklets:
            counts = tracklet.motion_window.counts(self._settings.static_faces)
            tracklet.person.motion += counts - tracklet.motion
            tracklet.motion = counts
            # A tracklet that has ended would otherwise keep its last meshes in memory.
            tracklet.motion_window = MotionWindow(counts)
            tracklet.finalised = True

    def person_of(self, tracklet: Tracklet) -> Person | None:
        """Return a tracklet's person, or None if it is a photo or a poster."""
        return None if self.is_static_face(tracklet.person) else tracklet.person

    def is_static_face(self, person: Person) -> bool:
        """Return whether this is a photo or a poster: it is static, and another face moves."""
        settings = self._settings.static_faces
        return person.motion.is_static(settings) and any(
            other.motion.is_moving(settings) for other in self._people
        )

    def most_prominent(self, sizes: Mapping[Person, float]) -> Person | None:
        """Return the person with the greatest size, preferring any other to a static face."""
        return max(
            sizes, key=lambda person: (not self.is_static_face(person), sizes[person]), default=None
        )

    def person_by_number(self, number: int) -> Person | None:
        """Return the nth person in order of first appearance, counted from 1, or None.

        Static faces are skipped. If that leaves fewer than `number` people, all are counted.
        """
        moving = [person for person in self._people if not self.is_static_face(person)]
        for people in (moving, self._people):
            if number <= len(people):
                return people[number - 1]
        return None

    def find_or_add_person(self, appearance: AppearanceStats) -> Person:
        """Re-identify someone from another recording of the same session, or add them as new."""
        match = self._best_match(appearance, self._people, same_place=None)
        return match or self._add_person(appearance)

    def guess_speaker(self, turn: SpeakerTurn) -> Person:
        """Return the likeliest speaker of an unfinished turn, without updating any state."""
        voices, index = self._cluster_turn(turn)
        return self._face_of_voice(voices, index) or voices[index].offscreen or self._next_offscreen

    def add_turn(self, turn: SpeakerTurn) -> bool:
        """Diarize a finished turn, and set its `speaker`.

        Returns
        -------
        bool
            Whether it joined the same voice cluster as the previous turn.
        """
        # 1. Add the turn to a voice cluster, and choose that voice's face.
        voices, index = self._cluster_turn(turn)
        voice = voices[index]
        face = self._face_of_voice(voices, index)
        if not face and not voice.offscreen:
            voice.offscreen = self._next_offscreen
            self._offscreen_count += 1
            self._next_offscreen = Person(offscreen_name(self._offscreen_count + 1))
        turn.speaker = face or voice.offscreen

        # 2. Add the turn's embedding to the speaker's tracklets, for offline face clustering.
        for tracklet in turn.lips:
            if tracklet.person is face:
                tracklet.speaker_stats += turn.speaker_stats

        # 3. Keep only what later turns can use, so that memory stays bounded.
        lips = voice.cluster.lips
        voice.cluster = replace(
            voice.cluster,
            turns=frozenset([self._turn_count]),
            continued_turns=frozenset(),
            lips={person: evidence for person, evidence in lips.items() if person in self._people},
        )
        # The previous turn's voice is the last in the list, and this turn's now moves there.
        same_as_previous = index == len(self._voices) - 1
        self._voices = [*voices[:index], *voices[index + 1 :], voice][-_MAX_VOICES:]
        self._turn_count += 1
        return same_as_previous

    def _cluster_turn(self, turn: SpeakerTurn) -> tuple[list[_KnownVoice], int]:
        """Return the voices as they would be with this turn, and the index of the one it is in."""
        settings = self._settings
        singleton = VoiceCluster.from_turn(
            turn, self._turn_count, self.person_of, settings.active_speaker
        )
        voices = list(self._voices)
        if voices:
            clusters = [voice.cluster for voice in voices]
            posterior = recording_offset_log_posterior([*clusters, singleton], settings.av_offset)
            linkage = speaker_linkage(
                posterior, settings.voice_clustering, settings.speaker_embedding
            )
            scores = linkage([singleton], clusters)[0]
            best = int(scores.argmax())
            all_speakers_known = self._max_speakers and len(voices) >= self._max_speakers
            threshold = -float("inf") if all_speakers_known else 0
            if scores[best] > threshold:
                voices[best] = _KnownVoice(clusters[best] + singleton, voices[best].offscreen)
                return voices, best
        return [*voices, _KnownVoice(singleton)], len(voices)

    def _face_of_voice(self, voices: list[_KnownVoice], index: int) -> Person | None:
        """Return the face that the user named for a voice, or else its active speaker, or None."""
        number = parse_face_number(voices[index].cluster.name)
        named_person = self.person_by_number(number) if number else None
        if named_person:
            return named_person
        return assign_voices([voice.cluster for voice in voices], self._settings)[index]

    def _add_sample(
        self, tracklet: Tracklet, sample: AppearanceStats, excluded: Collection[Person]
    ) -> None:
        """Add an appearance sample. Each of a tracklet's first few may change its person."""
        tracklet.appearance += sample
        tracklet.person.appearance += sample
        tracklet.sample_count += 1
        deciding_samples = self._settings.face_clustering.live_deciding_samples
        if not tracklet.finalised and tracklet.sample_count <= deciding_samples:
            self._reidentify(tracklet, excluded)

    def _reidentify(self, tracklet: Tracklet, excluded: Collection[Person]) -> None:
        """Choose a tracklet's person again, and move its samples there. `excluded` are in view."""
        previous = tracklet.person
        previous.appearance -= tracklet.appearance
        # A person who is left without samples was made for this tracklet alone. That person is
        # removed if the tracklet now matches someone, and otherwise kept.
        was_new_person = previous in self._people and not previous.has_appearance
        candidates = [person for person in self._people if person not in excluded]
        predecessor = self._tracklets.get(tracklet.predecessor) if tracklet.predecessor else None
        same_place = predecessor.person if predecessor else None
        if match := self._best_match(tracklet.appearance, candidates, same_place):
            tracklet.person = match
            if was_new_person:
                self._people.remove(previous)
                if previous.name == str(self._face_count):
                    self._face_count -= 1  # The next new person gets this number.
        elif not was_new_person:
            tracklet.person = self._add_person(AppearanceStats())
        tracklet.person.appearance += tracklet.appearance

    def _best_match(
        self, appearance: AppearanceStats, people: list[Person], same_place: Person | None
    ) -> Person | None:
        """Return the most similar person above the threshold. `same_place` gets a bonus."""
        gallery = [person for person in people if person.has_appearance]
        if not gallery:
            return None
        appearances = [person.appearance for person in gallery]
        settings = self._settings.face_clustering
        scores = face_match_scores([appearance], appearances, settings)[0]
        scores = scores - match_threshold(appearances, settings) - settings.live_match_margin
        scores += [settings.same_place_bonus if person is same_place else 0.0 for person in gallery]
        return gallery[int(scores.argmax())] if scores.max() > 0 else None

    def _add_person(self, appearance: AppearanceStats) -> Person:
        self._face_count += 1
        self._people.append(Person(str(self._face_count), appearance))
        return self._people[-1]

    def _forget_oldest(self, in_view: Collection[int]) -> None:
        """Drop the oldest tracklets and people beyond the limits, but none that is in use."""
        while len(self._tracklets) > _MAX_TRACKLETS:
            oldest = next(number for number in self._tracklets if number not in in_view)
            del self._tracklets[oldest]
        if len(self._people) > _MAX_PEOPLE:
            recent = {tracklet.person for tracklet in self._tracklets.values()}
            self._people.remove(next(person for person in self._people if person not in recent))
