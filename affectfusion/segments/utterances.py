"""Which of the ticks that might be speech are speech."""

from collections.abc import Callable

import numpy as np

from affectfusion.core.arrays import Array, joined_runs, runs

_SHORTEST = 6
# Silero starts a little late, and stops late too. A call starts with its first vowel.
LEAD_IN, _CALL_LEAD_IN = 4, 2
_PAUSE = 12
_SURE = 9
_LOUD = 0.35


def spoken_ticks(
    likely: Array, sure: Array, call: Array, loudness: Array, check: Callable[[int, int], bool]
) -> tuple[Array, int]:
    """For each tick whether it is speech, and the tick from which that speech is to be heard.

    The arrays are the fields of `Activity`. Ticks with no pause between them stand or fall
    together: by Silero where it is sure for long enough, and otherwise by `check(start, stop)`.
    """
    call = call.copy()
    for start, stop in runs(call):
        # The detector could not know that something much louder was to come.
        call[start:stop] = loudness[start:stop].max() >= _LOUD * loudness.max()
    spoken, opening = likely | call, np.zeros(len(likely), bool)
    for flags, lead in ((likely, LEAD_IN), (call, _CALL_LEAD_IN)):
        for start, _ in runs(flags):
            opening[max(start - lead, 0)] = True
    heard_from = []
    for start, stop in joined_runs(spoken, _PAUSE):
        earliest = max(start - LEAD_IN, 0)
        first = earliest + int(opening[earliest:].argmax())
        if sure[start:stop].sum() >= _SURE or (
            spoken[start:stop].sum() >= _SHORTEST and check(first, stop)
        ):
            heard_from.append(first)
        else:
            spoken[start:stop] = False
    return spoken, min(heard_from, default=0)
