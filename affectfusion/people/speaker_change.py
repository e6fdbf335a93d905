"""Speaker change detection within a few seconds: by the lips, and by the voice."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from affectfusion.core.arrays import Array, runs, unit
from affectfusion.people.active_speaker import readable_lips
from affectfusion.people.embeddings import Voice, voice_evidence
from affectfusion.people.lip_motion import frame_step_s, lip_activity
from affectfusion.people.records import Track
from affectfusion.voice.activity import TICK_S

# What a change of speaker must gain, in seconds of lips that plainly speak: in the middle of a
# word, where the sound dips, and in a silence at a cut in the picture.
_IN_A_WORD, _IN_A_DIP, _AT_A_CUT = 1.0, 0.25, 0.05
_DIP = 0.1
SHORTEST = round(0.25 / TICK_S)
# What a change of voice must gain to be considered, in ticks that fit their turn better.
_PRICE = 0.4
# In ticks: a gap at which another voice may begin, and a pause after which another face may.
GAP, _PAUSE = round(0.1 / TICK_S), round(0.4 / TICK_S)


class ChangeThreshold(NamedTuple):
    """Two long stretches are two people's below `similarity`, and at a break below so much more.
    Short ones differ `by_chance`: that comes off for a second, and twice that for half a second."""

    similarity: float
    at_a_break: float
    by_chance: float


_PLAIN, _FAINT = ChangeThreshold(0.84, 0.09, 0.075), ChangeThreshold(0.96, 0.04, 0.03)
# A faint change is dropped if the `voice_evidence` of its two sides is above this. Raising it
# finds more changes between like voices, and cuts more sentences of one speaker in two.
_ONE_VOICE = 0.12
# Each side of a faint change needs this many ticks of speech, or noise would decide.
_SHORTEST_FAINT = round(0.9 / TICK_S)


class Cause(Enum):
    """Why the speaker may change: the voice does, plainly or faintly, or else another face's lips
    take over or there is a pause while faces are in view."""

    PLAIN_VOICE = auto()
    FAINT_VOICE = auto()
    FACES = auto()


def speaker_changes(
    local: Array, activity: Array, spoken: Array, loudness: Array, shots: Sequence[int]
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
    faces = activity.shape[1]
    path = speaking_faces(activity, spoken, loudness, shots) if faces > 1 else np.zeros(1)
    of_lips = (1 + np.flatnonzero(np.diff(path))).tolist()
    gaps = sorted(runs(~spoken), key=lambda gap: gap[0] - gap[1])
    breaks = [(start + stop) // 2 for start, stop in gaps if stop - start >= GAP]
    pauses = [(start + stop) // 2 for start, stop in gaps if faces and stop - start >= _PAUSE]
    proposed = {
        Cause.PLAIN_VOICE: voice_changes(local, spoken, [*shots, *breaks, *of_lips], _PLAIN),
        Cause.FACES: [*of_lips, *pauses],
        # Beside faces, shorter turns would cost more evidence of the lips than they gain.
        Cause.FAINT_VOICE: [] if faces else voice_changes(local, spoken, breaks, _FAINT),
    }
    said = np.append(0, spoken.cumsum())
    changes: dict[int, Cause] = {}
    for cause, ticks in proposed.items():
        for tick in ticks:
            edge = next((shot for shot in shots if abs(said[shot] - said[tick]) < SHORTEST), tick)
            others = (0, len(spoken), *changes)
            least = _SHORTEST_FAINT if cause is Cause.FAINT_VOICE else SHORTEST
            if all(abs(said[edge] - said[other]) >= least for other in others):
                changes[edge] = cause
    return changes


def confirmed_stretches(
    changes: Mapping[int, Cause], length: int, voice_of: Callable[[int, int], Voice]
) -> list[tuple[int, int, Voice]]:
    """Divide `length` ticks at the changes, into starts, stops and voices. A faint change stays
    only if the speaker embeddings of its two sides differ too."""
    edges = sorted({0, *changes, length})
    voices = [voice_of(start, stop) for start, stop in pairwise(edges)]
    while True:
        alike = {
            index: voice_evidence([voices[index - 1]], [voices[index]]).item()
            for index, edge in enumerate(edges)
            if changes.get(edge) is Cause.FAINT_VOICE
        }
        if max(alike.values(), default=-np.inf) <= _ONE_VOICE:
            return list(zip(edges, edges[1:], voices, strict=False))
        index = max(alike, key=alike.__getitem__)
        del edges[index]
        voices[index - 1] += voices.pop(index)


def lip_activities(faces: Sequence[Mapping[str, Track]], ticks_s: Array) -> Array:
    """Each face's `lip_activity` at these times, as (ticks, faces); 0 where no lips show."""
    activity = np.zeros((len(ticks_s), len(faces)))
    for column, tracks in enumerate(faces):
        if lips := readable_lips(tracks):
            mesh, step_s = lips.mesh, frame_step_s(lips.mesh)
            seen = np.abs(ticks_s[:, None] - step_s / 2 - mesh.times_s).min(axis=1) <= step_s
            activity[:, column] = seen * np.interp(ticks_s, mesh.times_s, lip_activity(mesh))
    return activity


def speaking_faces(activity: Array, spoken: Array, loudness: Array, shots: Sequence[int]) -> Array:
    """For each tick the likeliest face, by Viterbi's algorithm. A face that is out of the picture
    has no evidence against it, so a speaker keeps the voice during a cutaway to a listener."""
    gains = activity * spoken[:, None] * TICK_S
    level = np.convolve(loudness, np.ones(3) / 3, "same")[: len(spoken)]
    depth = np.minimum(level / (_DIP * np.quantile(loudness[spoken], 0.9) + 1e-9), 3) / 3
    prices = _IN_A_DIP + (_IN_A_WORD - _IN_A_DIP) * depth
    for shot in shots:
        quiet = depth[max(shot - 6, 0) : shot + 6].min() < 1 / 3
        prices[shot] = _AT_A_CUT if quiet else _IN_A_DIP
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
    local: Array, spoken: Array, breaks: Sequence[int], threshold: ChangeThreshold
) -> list[int]:
    """The ticks at which another voice begins. It takes less at one of the `breaks`.

    `local` is that of `Segmentation`, and `spoken` says which of its ticks are speech.
    """
    sums = np.vstack([np.zeros(local.shape[1]), (local * spoken[:, None]).cumsum(axis=0)])
    said, edges = np.append(0, spoken.cumsum()), [0, len(spoken)]
    for edge in [*breaks, *_steady_stretches(sums, spoken)]:
        if all(abs(said[edge] - said[other]) >= SHORTEST for other in edges):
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


def _steady_stretches(sums: Array, spoken: Array) -> list[int]:
    """The best division of the speech into stretches that each point one way."""
    ticks = np.flatnonzero(spoken)
    at = np.vstack([sums[ticks], sums[-1]])
    squares = np.square(at).sum(axis=1)
    fits = np.sqrt(np.maximum(squares[:, None] + squares - 2 * at @ at.T, 0))
    best, came_from = np.full(len(at), -np.inf), np.zeros(len(at), int)
    best[0] = 0
    for stop in range(SHORTEST, len(at)):
        totals = (best + fits[stop])[: stop - SHORTEST + 1] - _PRICE
        best[stop], came_from[stop] = totals.max(), totals.argmax()
    path = [len(ticks)]
    while path[0]:
        path.insert(0, int(came_from[path[0]]))
    return [int(ticks[start - 1] + ticks[start] + 1) // 2 for start in path[1:-1]]
