"""The second stage of voice activity detection: accept or reject whole utterances."""

from collections.abc import Callable

import numpy as np

from affectfusion.core.arrays import Array, find_merged_runs, find_runs
from affectfusion.voice.vad import VadSettings, to_ticks


def confirm_utterances(
    likely: Array,
    sure: Array,
    call: Array,
    loudness: Array,
    passes_speech_check: Callable[[int, int], bool],
    settings: VadSettings,
) -> tuple[Array, int]:
    """Decide which of a window's ticks (VAD frames) are speech.

    Ticks that may be speech are grouped into utterances, which end at a pause. An utterance is
    accepted if enough of its ticks are `sure`, or else if it is long enough and
    `passes_speech_check`.

    Parameters
    ----------
    likely, sure : (ticks,) arrays
        Whether the VAD network (Silero) finds speech, and whether it does with high probability.
    call : (ticks,) array
        Whether the tick is part of a call: a loud, high-pitched sound, such as a scream.
    loudness : (ticks,) array
        The RMS level.
    passes_speech_check
        Tells whether the audio from a start tick up to a stop tick is a human voice. It is slow, so
        it is only asked about doubtful utterances.
    settings
        The settings of voice activity detection.

    Returns
    -------
    is_speech : (ticks,) array
        Whether each tick is speech.
    audio_start : int
        The tick at which the experts' audio begins: shortly before the first accepted utterance's
        onset, by a margin that is called the lead-in. It is 0 if there is no speech.
    """
    lead_in, call_lead_in = to_ticks(settings.lead_in_s), to_ticks(settings.call_lead_in_s)
    min_sure, min_speech = to_ticks(settings.min_sure_s), to_ticks(settings.min_speech_s)

    # Drop the calls that are quiet compared with the whole window. The streaming detector could
    # compare them only with earlier sound.
    call = call.copy()
    for start, stop in find_runs(call):
        peak = loudness[start:stop].max()
        call[start:stop] = peak >= settings.min_call_share_of_window * loudness.max()
    is_speech = likely | call

    # Mark the tick at which each run's lead-in begins. An utterance's audio starts at its first.
    starts_lead_in = np.zeros(len(likely), bool)
    for start, _ in find_runs(likely):
        starts_lead_in[max(start - lead_in, 0)] = True
    for start, _ in find_runs(call):
        starts_lead_in[max(start - call_lead_in, 0)] = True

    audio_starts = []
    for start, stop in find_merged_runs(is_speech, to_ticks(settings.max_utterance_pause_s)):
        earliest = max(start - max(lead_in, call_lead_in), 0)
        audio_start = earliest + int(starts_lead_in[earliest:].argmax())
        is_sure = sure[start:stop].sum() >= min_sure
        is_long_enough = is_speech[start:stop].sum() >= min_speech
        if is_sure or (is_long_enough and passes_speech_check(audio_start, stop)):
            audio_starts.append(audio_start)
        else:
            is_speech[start:stop] = False
    return is_speech, min(audio_starts, default=0)
