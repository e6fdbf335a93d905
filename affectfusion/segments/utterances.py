"""Which of the ticks that might be speech are speech."""

from collections.abc import Callable

import numpy as np

from affectfusion.core.arrays import Array, joined_runs, runs
from affectfusion.voice.activity import VadSettings, to_ticks


def spoken_ticks(
    likely: Array,
    sure: Array,
    call: Array,
    loudness: Array,
    check: Callable[[int, int], bool],
    settings: VadSettings,
) -> tuple[Array, int]:
    """For each tick whether it is speech, and the tick from which that speech is to be heard.

    The arrays are the fields of `Activity`. Ticks with no pause between them stand or fall
    together: by Silero where it is sure for long enough, and otherwise by `check(start, stop)`.
    """
    lead_in, call_lead_in = to_ticks(settings.lead_in_s), to_ticks(settings.call_lead_in_s)
    min_sure, min_speech = to_ticks(settings.min_sure_s), to_ticks(settings.min_speech_s)
    call = call.copy()
    for start, stop in runs(call):
        # The detector could not know that something much louder was to come.
        peak = loudness[start:stop].max()
        call[start:stop] = peak >= settings.min_call_share_of_window * loudness.max()
    spoken, opening = likely | call, np.zeros(len(likely), bool)
    for flags, lead in ((likely, lead_in), (call, call_lead_in)):
        for start, _ in runs(flags):
            opening[max(start - lead, 0)] = True
    heard_from = []
    for start, stop in joined_runs(spoken, to_ticks(settings.max_utterance_pause_s)):
        earliest = max(start - max(lead_in, call_lead_in), 0)
        first = earliest + int(opening[earliest:].argmax())
        if sure[start:stop].sum() >= min_sure or (
            spoken[start:stop].sum() >= min_speech and check(first, stop)
        ):
            heard_from.append(first)
        else:
            spoken[start:stop] = False
    return spoken, min(heard_from, default=0)
