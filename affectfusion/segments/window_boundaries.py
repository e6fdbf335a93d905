"""Endpointing: decide from voice activity where one window ends and the next begins."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from affectfusion.core.arrays import Array, find_runs
from affectfusion.core.settings import StageSettings, setting
from affectfusion.voice.vad import to_ticks


@dataclass(frozen=True)
class SegmentationSettings(StageSettings):
    """Where a recording is cut into windows, which turns and changes of expression then divide into
    segments. Times are rounded to frames of 32 ms."""

    max_segment_s: float = setting(6.0, low=1, high=9)
    """The length beyond which a window is cut even without a pause, where the second half of it is
    quietest. Raising it gives fewer and longer rows during unbroken speech."""
    silent_segment_s: float = setting(3.0, low=0.5, high=9)
    """The length of a window without speech, up to `max_segment_s`. Raising it gives fewer and
    longer rows in silence."""
    min_pause_s: float = setting(0.4, low=0.032, high=5)
    """The pause in speech at which a window ends. Raising it keeps more sentences together."""
    min_utterance_s: float = setting(1.0, low=0, high=9)
    """The time from a window's first word before a pause may end it. Raising it joins more short
    utterances to the next."""
    long_silence_s: float = setting(2.0, low=0.1, high=5)
    """The silence that gets a window of its own. A shorter one stays with the speech, since an
    expression begins before the words and lasts after them. Raising it gives fewer silent rows, and
    live results later."""
    speech_margin_s: float = setting(0.5, low=0, high=2)
    """The part of a long silence that stays with the speech beside it. Raising it makes spoken rows
    longer."""
    shot_snap_s: float = setting(1.0, low=0, high=3)
    """How far the end of a window moves to meet a shot boundary. Raising it aligns more rows with
    shots."""
    min_snapped_window_s: float = setting(0.4, low=0.1, high=5)
    """The shortest window that such a move may leave. Raising it aligns fewer rows with shots."""
    max_snapped_speech_s: float = setting(0.192, low=0, high=3)
    """Such a move must cross less speech than this. Raising it aligns more rows with shots, and
    cuts more words."""
    max_recording_gap_s: float = setting(10.0, low=1, high=600)
    """The gap in the time stamps beyond which nothing was recorded, and there are no rows. Raising
    it fills longer gaps with empty rows."""
    max_frame_s: float = setting(3.0, low=0.1, high=600)
    """The longest that a frame lasts, since the duration of the one before a gap in the recording
    includes that gap. Raising it gives a slide show longer rows."""
    max_audio_wait_s: float = setting(0.5, low=0.1, high=10)
    """Sound that has not come this long after the picture is taken to be silence. Raising it
    tolerates a slower microphone, and delays results without one."""


def find_window_length(
    maybe_speech: Array, loudness: Array, settings: SegmentationSettings
) -> int | None:
    """Decide whether the open window is complete. Call this again after every tick.

    Parameters
    ----------
    maybe_speech, loudness : (ticks,) arrays
        For each tick from the window's start until now, whether it may be speech, and its level.
    settings
        The lengths of windows and pauses.

    Returns
    -------
    int or None
        The window's length in ticks, or None if it is still open. The ticks after that length
        begin the next window.
    """
    length = _preferred_length(maybe_speech, loudness, settings)
    if length is None:
        return None
    # Unusual settings could otherwise give an empty window, or one that ends in the future.
    return max(min(length, len(maybe_speech), to_ticks(settings.max_segment_s)), 1)


def _preferred_length(
    maybe_speech: Array, loudness: Array, settings: SegmentationSettings
) -> int | None:
    """Apply the first endpointing rule that fits. Times are in ticks from the window's start."""
    now = len(maybe_speech)
    speech_runs = find_runs(maybe_speech)
    max_length, long_silence = to_ticks(settings.max_segment_s), to_ticks(settings.long_silence_s)

    # A silent window ends only after a further `long_silence`, because a shorter silence before
    # speech belongs to that speech's window.
    if not speech_runs:
        silent_length = min(to_ticks(settings.silent_segment_s), max_length)
        return silent_length if now >= silent_length + long_silence else None

    # A long silence before the speech gets a window of its own.
    min_pause, margin = to_ticks(settings.min_pause_s), to_ticks(settings.speech_margin_s)
    onset, _ = speech_runs[0]
    if onset > max(long_silence, margin):
        return onset - margin

    # The window ends in the middle of the first pause that follows enough speech.
    min_utterance = to_ticks(settings.min_utterance_s)
    for (_, pause_start), (pause_stop, _) in pairwise(speech_runs):
        if pause_stop - pause_start >= min_pause and pause_start - onset >= min_utterance:
            return (pause_start + pause_stop) // 2

    # A long silence after the speech begins the next window.
    _, speech_stop = speech_runs[-1]
    if now - speech_stop >= long_silence:
        return speech_stop + margin
    if now <= max_length:
        return None

    # The window is too long. It ends in the current pause, or before a late onset, or failing
    # those, at the quietest moment of its second half.
    if now - speech_stop >= min_pause:
        return (speech_stop + now) // 2
    if onset > 2 * margin:
        return onset - margin // 2
    earliest = max_length // 2
    latest = max(max_length - margin, earliest + 1)
    smoothed_loudness = np.convolve(loudness, np.ones(3), "same")
    return earliest + int(smoothed_loudness[earliest:latest].argmin())
