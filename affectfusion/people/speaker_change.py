"""Speaker change detection within a few seconds: by the lips, and by the voice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, runs, unit
from affectfusion.core.settings import StageSettings, setting
from affectfusion.people.active_speaker import ActiveSpeakerSettings, readable_lips
from affectfusion.people.embeddings import SpeakerEmbeddingSettings, Voice, voice_evidence
from affectfusion.people.lip_motion import LipMotionSettings, frame_step_s, lip_activity
from affectfusion.people.records import Track
from affectfusion.voice.activity import TICK_S, to_ticks


@dataclass(frozen=True)
class SpeakerChangeSettings(StageSettings):
    """Speaker change detection within a window. A plain change of voice always counts. A faint one
    counts only without faces, and if the speaker embeddings differ too. Times are rounded to frames
    of 32 ms."""

    min_turn_s: float = setting(0.25, low=0.064, high=5)
    """The least speech in a turn, and the shortest overlap. Raising it misses more short
    replies."""
    min_faint_turn_s: float = setting(0.9, low=0.064, high=5)
    """The least speech on each side of a faint change, below which noise would decide. Raising it
    finds fewer faint changes."""
    min_break_s: float = setting(0.1, low=0.032, high=5)
    """The gap in speech that is a break, at which another voice begins more easily. Raising it
    finds fewer changes."""
    min_face_pause_s: float = setting(0.4, low=0.032, high=5)
    """The pause after which, while faces are in view, the speaker is chosen anew. Raising it gives
    longer turns."""
    change_penalty_frames: float = setting(0.4, low=0, high=100)
    """What a change of voice must gain to be considered, in frames that fit their turn better.
    Raising it considers fewer changes within unbroken speech."""
    plain_similarity: float = setting(0.84, low=-1, high=1)
    """The similarity of two long stretches' local embeddings below which the change is plain.
    Raising it finds more changes."""
    plain_break_bonus: float = setting(0.09, low=0, high=2)
    """What is added to that threshold at a break. Raising it finds more changes at breaks."""
    plain_chance_s: float = setting(0.075, low=0, high=2)
    """Divided by each side's seconds of speech, this comes off that threshold, since short
    stretches differ by chance. Raising it finds fewer short turns."""
    faint_similarity: float = setting(0.96, low=-1, high=1)
    """As `plain_similarity`, for a faint change. Raising it finds more changes."""
    faint_break_bonus: float = setting(0.04, low=0, high=2)
    """As `plain_break_bonus`, for a faint change. Raising it finds more changes at breaks."""
    faint_chance_s: float = setting(0.03, low=0, high=2)
    """As `plain_chance_s`, for a faint change. Raising it finds fewer short turns."""
    max_faint_voice_evidence: float = setting(0.12, low=-2, high=2)
    """A faint change is dropped if the evidence that its two sides are one voice is above this.
    Raising it finds more changes between like voices, and cuts more sentences of one speaker in
    two."""
    switch_cost_in_word_s: float = setting(1.0, low=0, high=60)
    """What a switch to another face's lips must gain in the middle of a word, in seconds of lips
    that plainly speak. Raising it switches less often."""
    switch_cost_in_dip_s: float = setting(0.25, low=0, high=60)
    """The same where the sound dips, or at a shot boundary. Raising it switches less often."""
    switch_cost_at_cut_s: float = setting(0.05, low=0, high=60)
    """The same at a shot boundary with a dip nearby. Raising it lets more voices run on across
    cuts."""
    dip_level_share: float = setting(0.1, low=0.001, high=1)
    """The share of loud speech's level below which the sound dips. Raising it makes switches
    cheaper in more places."""
    dip_reach_s: float = setting(0.192, low=0.032, high=2)
    """How near to a shot boundary that dip must be. Raising it makes switches cheaper at more
    cuts."""


class ChangeThreshold(NamedTuple):
    """Two long stretches are two people's below `similarity`, and at a break below so much more.
    Short ones differ `by_chance`: that comes off for a second, and twice that for half a second."""

    similarity: float
    at_a_break: float
    by_chance: float


class Cause(Enum):
    """Why the speaker may change: the voice does, plainly or faintly, or else another face's lips
    take over or there is a pause while faces are in view."""

    PLAIN_VOICE = auto()
    FAINT_VOICE = auto()
    FACES = auto()


def speaker_changes(
    local: Array,
    activity: Array,
    spoken: Array,
    loudness: Array,
    shots: Sequence[int],
    settings: SpeakerChangeSettings,
) -> dict[int, Cause]:
    """Find where the speaker may change within a window.

    Parameters
    ----------
    local : (ticks, n) array
        That of `Segmentation`.
    activity : (ticks, faces) array
        From `lip_activities`.
    spoken, loudness : (ticks,) arrays
        Whether each tick is speech, and its level.
    shots
        The ticks of cuts in the picture. A change that is near one moves to it.

    Returns
    -------
    dict
        Each such tick, with its cause.
    """
    min_turn, min_faint_turn = to_ticks(settings.min_turn_s), to_ticks(settings.min_faint_turn_s)
    min_break, min_pause = to_ticks(settings.min_break_s), to_ticks(settings.min_face_pause_s)
    plain = ChangeThreshold(
        settings.plain_similarity, settings.plain_break_bonus, settings.plain_chance_s
    )
    faint = ChangeThreshold(
        settings.faint_similarity, settings.faint_break_bonus, settings.faint_chance_s
    )
    faces = activity.shape[1]
    path = speaking_faces(activity, spoken, loudness, shots, settings) if faces > 1 else np.zeros(1)
    of_lips = (1 + np.flatnonzero(np.diff(path))).tolist()
    gaps = sorted(runs(~spoken), key=lambda gap: gap[0] - gap[1])
    breaks = [(start + stop) // 2 for start, stop in gaps if stop - start >= min_break]
    pauses = [(start + stop) // 2 for start, stop in gaps if faces and stop - start >= min_pause]
    proposed = {
        Cause.PLAIN_VOICE: voice_changes(
            local, spoken, [*shots, *breaks, *of_lips], plain, settings
        ),
        Cause.FACES: [*of_lips, *pauses],
        # Beside faces, shorter turns would cost more evidence of the lips than they gain.
        Cause.FAINT_VOICE: [] if faces else voice_changes(local, spoken, breaks, faint, settings),
    }
    said = np.append(0, spoken.cumsum())
    changes: dict[int, Cause] = {}
    for cause, ticks in proposed.items():
        for tick in ticks:
            edge = next((shot for shot in shots if abs(said[shot] - said[tick]) < min_turn), tick)
            others = (0, len(spoken), *changes)
            least = min_faint_turn if cause is Cause.FAINT_VOICE else min_turn
            if all(abs(said[edge] - said[other]) >= least for other in others):
                changes[edge] = cause
    return changes


def confirmed_stretches(
    changes: Mapping[int, Cause],
    length: int,
    voice_of: Callable[[int, int], Voice],
    settings: SpeakerChangeSettings,
    speaker_embedding: SpeakerEmbeddingSettings,
) -> list[tuple[int, int, Voice]]:
    """Divide `length` ticks at the changes, into starts, stops and voices. A faint change stays
    only if the speaker embeddings of its two sides differ too."""
    edges = sorted({0, *changes, length})
    voices = [voice_of(start, stop) for start, stop in pairwise(edges)]
    while True:
        alike = {
            index: voice_evidence([voices[index - 1]], [voices[index]], speaker_embedding).item()
            for index, edge in enumerate(edges)
            if changes.get(edge) is Cause.FAINT_VOICE
        }
        if max(alike.values(), default=-np.inf) <= settings.max_faint_voice_evidence:
            return list(zip(edges, edges[1:], voices, strict=False))
        index = max(alike, key=alike.__getitem__)
        del edges[index]
        voices[index - 1] += voices.pop(index)


def lip_activities(
    faces: Sequence[Mapping[str, Track]],
    ticks_s: Array,
    active_speaker: ActiveSpeakerSettings,
    lip_motion: LipMotionSettings,
) -> Array:
    """Each face's `lip_activity` at these times, as (ticks, faces); 0 where no lips show."""
    activity = np.zeros((len(ticks_s), len(faces)))
    for column, tracks in enumerate(faces):
        if lips := readable_lips(tracks, active_speaker):
            mesh, step_s = lips.mesh, frame_step_s(lips.mesh)
            seen = np.abs(ticks_s[:, None] - step_s / 2 - mesh.times_s).min(axis=1) <= step_s
            activity[:, column] = seen * np.interp(
                ticks_s, mesh.times_s, lip_activity(mesh, lip_motion)
            )
    return activity


def speaking_faces(
    activity: Array,
    spoken: Array,
    loudness: Array,
    shots: Sequence[int],
    settings: SpeakerChangeSettings,
) -> Array:
    """For each tick the likeliest face, by Viterbi's algorithm. A face that is out of the picture
    has no evidence against it, so a speaker keeps the voice during a cutaway to a listener."""
    gains = activity * spoken[:, None] * TICK_S
    level = np.convolve(loudness, np.ones(3) / 3, "same")[: len(spoken)]
    dip_level = settings.dip_level_share * np.quantile(loudness[spoken], 0.9)
    depth = np.minimum(level / (dip_level + 1e-9), 3) / 3
    in_word, in_dip = settings.switch_cost_in_word_s, settings.switch_cost_in_dip_s
    prices = in_dip + (in_word - in_dip) * depth
    reach = to_ticks(settings.dip_reach_s)
    for shot in shots:
        quiet = depth[max(shot - reach, 0) : shot + reach].min() < 1 / 3
        prices[shot] = settings.switch_cost_at_cut_s if quiet else in_dip
    faces = np.arange(gains.shape[1])
    totals, came_from = np.zeros(len(faces)), []
    for gain, price in zip(gains, prices, strict=True):
        changing = totals.max() - price > totals
        came_from.append(np.where(changing, totals.argmax(), faces))
        totals = np.maximum(totals, totals.max() - price) + gain
    path = [int(totals.argmax())]
    for earlier in came_from[:0:-1]:
        path.append(int(earlier[path[-1]]))
    return np.array(path[::-1])


def voice_changes(
    local: Array,
    spoken: Array,
    breaks: Sequence[int],
    threshold: ChangeThreshold,
    settings: SpeakerChangeSettings,
) -> list[int]:
    """The ticks at which another voice begins. It takes less at one of the `breaks`.

    `local` is that of `Segmentation`, and `spoken` says which of its ticks are speech.
    """
    sums = np.vstack([np.zeros(local.shape[1]), (local * spoken[:, None]).cumsum(axis=0)])
    said, edges = np.append(0, spoken.cumsum()), [0, len(spoken)]
    min_turn = to_ticks(settings.min_turn_s)
    steady = _steady_stretches(sums, spoken, min_turn, settings.change_penalty_frames)
    for edge in [*breaks, *steady]:
        if all(abs(said[edge] - said[other]) >= min_turn for other in edges):
            edges.append(edge)
    edges.sort()
    while len(edges) > 2:
        sides = unit(np.diff(sums[edges], axis=0))
        chance = threshold.by_chance / (np.diff(said[edges]) * TICK_S)
        limits = threshold.similarity + threshold.at_a_break * np.isin(edges[1:-1], breaks)
        surplus = (sides[1:] * sides[:-1]).sum(axis=1) - (limits - chance[1:] - chance[:-1])
        if surplus.max() < 0:
            break
        del edges[1 + int(surplus.argmax())]
    return edges[1:-1]


def _steady_stretches(sums: Array, spoken: Array, min_turn: int, penalty: float) -> list[int]:
    """The best division of the speech into stretches that each point one way."""
    ticks = np.flatnonzero(spoken)
    at = np.vstack([sums[ticks], sums[-1]])
    squares = np.square(at).sum(axis=1)
    fits = np.sqrt(np.maximum(squares[:, None] + squares - 2 * at @ at.T, 0))
    best, came_from = np.full(len(at), -np.inf), np.zeros(len(at), int)
    best[0] = 0
    for stop in range(min_turn, len(at)):
        totals = (best + fits[stop])[: stop - min_turn + 1] - penalty
        best[stop], came_from[stop] = totals.max(), totals.argmax()
    path = [len(ticks)]
    while path[0]:
        path.insert(0, int(came_from[path[0]]))
    return [int(ticks[start - 1] + ticks[start] + 1) // 2 for start in path[1:-1]]
