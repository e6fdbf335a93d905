"""Speaker change detection within a few seconds: by the lips, and by the voice."""

from collections.abc import Mapping, Sequence

import numpy as np

from affectfusion.core.arrays import Array, runs, unit
from affectfusion.people.active_speaker import readable_lips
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
# Two long stretches are two people's below this similarity, and at a break below so much more.
# Short ones differ by chance: a second of speech takes off the last, and half a second twice that.
_TWO_VOICES, _AT_A_BREAK, _BY_CHANCE = 0.86, 0.085, 0.075
# In ticks: a gap at which another voice may begin, and a pause after which another face may.
GAP, _PAUSE = round(0.1 / TICK_S), round(0.4 / TICK_S)


def speaker_changes(
    local: Array, activity: Array, spoken: Array, loudness: Array, shots: Sequence[int]
) -> dict[int, bool]:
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
        For each such tick, whether the voice was heard to change there. At the others, another
        face's lips take over, or there is a pause while faces are in view.
    """
    faces = activity.shape[1]
    path = speaking_faces(activity, spoken, loudness, shots) if faces > 1 else np.zeros(1)
    of_lips = (1 + np.flatnonzero(np.diff(path))).tolist()
    gaps = sorted(runs(~spoken), key=lambda gap: gap[0] - gap[1])
    breaks = [(start + stop) // 2 for start, stop in gaps if stop - start >= GAP]
    pauses = [(start + stop) // 2 for start, stop in gaps if faces and stop - start >= _PAUSE]
    of_voice = voice_changes(local, spoken, [*shots, *breaks, *of_lips])
    said = np.append(0, spoken.cumsum())
    changes: dict[int, bool] = {}
    for tick in [*of_voice, *of_lips, *pauses]:
        edge = next((shot for shot in shots if abs(said[shot] - said[tick]) < SHORTEST), tick)
        if all(abs(said[edge] - said[other]) >= SHORTEST for other in (0, len(spoken), *changes)):
            changes[edge] = tick in of_voice
    return changes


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


def voice_changes(local: Array, spoken: Array, breaks: Sequence[int]) -> list[int]:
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
        chance = _BY_CHANCE / (np.diff(said[edges]) * TICK_S)
        limits = _TWO_VOICES + _AT_A_BREAK * np.isin(edges[1:-1], breaks) - chance[1:] - chance[:-1]
        surplus = (sides[1:] * sides[:-1]).sum(axis=1) - limits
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
