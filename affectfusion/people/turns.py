"""Where one face stops speaking and another begins."""

from collections.abc import Sequence

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.voice.activity import TICK_S

# What a change of speaker must gain, in seconds of lips that plainly speak: in the middle of a
# word, where the sound dips, and in a silence at a cut in the picture.
_IN_A_WORD, _IN_A_DIP, _AT_A_CUT = 1.0, 0.25, 0.05
_DIP = 0.1


def speaking_faces(
    liveliness: Array, spoken: Array, loudness: Array, shots: Sequence[int]
) -> Array:
    """For each tick the likeliest face, by Viterbi's algorithm.

    `liveliness` is (ticks, faces), and 0 for a face that is out of the picture. So a speaker keeps
    the voice during a cutaway to someone who listens. `shots` are the ticks of cuts.
    """
    gains = liveliness * spoken[:, None] * TICK_S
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
