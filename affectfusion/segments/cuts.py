"""Where one segment ends and the next begins."""

import numpy as np

from affectfusion.core.arrays import Array, runs
from affectfusion.voice.activity import TICK_S


def _ticks(seconds: float) -> int:
    return round(seconds / TICK_S)


LONGEST = _ticks(6.0)
_WINDOW = _ticks(3.0)
_PAUSE = _ticks(0.4)
_SHORTEST_UTTERANCE = _ticks(1.0)
# A shorter silence stays with the speech beside it: the face prepares and holds an expression.
_LONG_SILENCE = _ticks(2.0)
_MARGIN = _ticks(0.5)


def next_cut(speaking: Array, loudness: Array) -> int | None:
    """The length in ticks of the segment that starts here, or None while it is still open.

    Both arrays have one value for each tick so far. Ask again after every tick.
    """
    now = len(speaking)
    speech = runs(speaking)
    if not speech:
        return _WINDOW if now >= _WINDOW + _LONG_SILENCE else None
    onset = speech[0][0]
    if onset > _LONG_SILENCE:
        return onset - _MARGIN
    resumptions = [start for start, _ in speech[1:]]
    for (_, stop), resumed in zip(speech, resumptions, strict=False):
        if resumed - stop >= _PAUSE and stop - onset >= _SHORTEST_UTTERANCE:
            return (stop + resumed) // 2
    stop = speech[-1][1]
    if now - stop >= _LONG_SILENCE:
        return stop + _MARGIN
    if now <= LONGEST:
        return None
    if now - stop >= _PAUSE:
        return (stop + now) // 2
    if onset > 2 * _MARGIN:
        return onset - _MARGIN // 2
    # Speech without a pause: cut where it is quietest.
    dips = np.convolve(loudness, np.ones(3), "same")[_WINDOW : LONGEST - _MARGIN]
    return _WINDOW + int(dips.argmin())
