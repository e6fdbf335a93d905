"""Where one segment ends and the next begins."""

from dataclasses import dataclass

import numpy as np

from affectfusion.core.arrays import Array, runs
from affectfusion.core.settings import StageSettings, setting
from affectfusion.voice.activity import to_ticks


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
    """The silence that gets a window of its own. A shorter one stays with the speech, since the
    face prepares and holds an expression. Raising it gives fewer silent rows, and live results
    later."""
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
    """The longest that a frame lasts, since the one before a gap is said to last all through it.
    Raising it gives a slide show longer rows."""
    max_audio_wait_s: float = setting(0.5, low=0.1, high=10)
    """Sound that has not come this long after the picture is taken to be silence. Raising it
    tolerates a slower microphone, and delays results without one."""


def next_cut(speaking: Array, loudness: Array, settings: SegmentationSettings) -> int | None:
    """The length in ticks of the segment that starts here, or None while it is still open.

    Both arrays have one value for each tick so far. Ask again after every tick.
    """
    length = _natural_cut(speaking, loudness, settings)
    if length is None:
        return None
    # Unusual settings could otherwise give an empty window, or one that ends in the future.
    return max(min(length, len(speaking), to_ticks(settings.max_segment_s)), 1)


def _natural_cut(speaking: Array, loudness: Array, settings: SegmentationSettings) -> int | None:
    now = len(speaking)
    speech = runs(speaking)
    longest, long_silence = to_ticks(settings.max_segment_s), to_ticks(settings.long_silence_s)
    if not speech:
        silent_length = min(to_ticks(settings.silent_segment_s), longest)
        return silent_length if now >= silent_length + long_silence else None
    min_pause, margin = to_ticks(settings.min_pause_s), to_ticks(settings.speech_margin_s)
    onset = speech[0][0]
    if onset > max(long_silence, margin):
        return onset - margin
    resumptions = [start for start, _ in speech[1:]]
    for (_, stop), resumed in zip(speech, resumptions, strict=False):
        if resumed - stop >= min_pause and stop - onset >= to_ticks(settings.min_utterance_s):
            return (stop + resumed) // 2
    stop = speech[-1][1]
    if now - stop >= long_silence:
        return stop + margin
    if now <= longest:
        return None
    if now - stop >= min_pause:
        return (stop + now) // 2
    if onset > 2 * margin:
        return onset - margin // 2
    # Speech without a pause: cut where it is quietest.
    earliest = longest // 2
    latest = max(longest - margin, earliest + 1)
    return earliest + int(np.convolve(loudness, np.ones(3), "same")[earliest:latest].argmin())
