"""Demux and decode one stream of a container, and report what was damaged or truncated."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer

from affectfusion.media.content import Content
from affectfusion.media.faults import Fault, add_fault
from affectfusion.media.frame_skipping import FrameSkipper
from affectfusion.media.timestamps import TimestampCorrector, allows_discontinuities
from affectfusion.media.truncation import find_missing_part, has_exact_duration

_DAMAGED = "the file is damaged."
# Only a longer loss, in seconds, is reported. Players conceal a lost packet or two, and it changes
# no result.
_MIN_LOSS_S = 0.25
# Seeking aims this many seconds before the first time that is wanted.
_PREROLL_S = 2
# A decoder's output is taken to lag its input by at most this many seconds.
_MAX_DECODER_DELAY_S = 1
# A file is truncated if it ends more than this many seconds before its header says.
_DURATION_TOLERANCE_S = 0.5
# Between two packets, up to this many bytes plus a tenth of the first packet's size are the
# container's overhead. More means that the demuxer skipped damage.
_MAX_OVERHEAD_BYTES = 512
# After skipped bytes, this many packets are checked for a jump in time, since the first one's
# timestamp may be only the demuxer's guess.
_PACKETS_AFTER_GAP = 4
# How many times a demuxer that failed is asked to go on.
_MAX_DEMUX_RETRIES = 10_000


def decode(
    content: Content,
    container: InputContainer,
    stream: Any,
    start_s: float,
    faults: list[Fault],
    fps: float | None = None,
) -> Iterator[tuple[float, float, Any]]:
    """Decode a video or audio stream, going on past any damage.

    Parameters
    ----------
    content
        The file, whose bytes are checked for truncation at the end.
    container
        That file, newly opened.
    stream
        One of the container's streams.
    start_s
        Decoding starts at this time or earlier.
    faults
        What could not be read is appended to this list.
    fps
        How many frames per second will be analysed. The others may be left out (see `frame_slot`).

    Yields
    ------
    time_s, duration_s : float
        In seconds. Times count from the start of the file, with discontinuities removed.
    frame : av.VideoFrame or av.AudioFrame
    """
    timestamps = TimestampCorrector(container)
    gaps = _ByteGapDetector()
    skipper = FrameSkipper.if_safe(container, stream, fps)
    stream.codec_context.thread_count = 1
    # Where the last frame ended, and so where the next one should start.
    expected_s = _seek(container, stream, start_s)
    # A broadcast begins anywhere, and cannot be decoded before its first key frame.
    awaiting_key_frame = allows_discontinuities(container)
    decoder_failed = demuxer_failed = False
    try:
        for packet in _demux(container):
            if packet.stream.type not in ("audio", "video"):
                continue
            previous_end_s = timestamps.end_s
            packet_s = timestamps.correct(packet) or 0
            if gaps.follows_gap(packet) and packet_s - previous_end_s > _MIN_LOSS_S:
                add_fault(faults, Fault(_DAMAGED, max(previous_end_s, 0), packet_s))
            if packet.stream is not stream:
                continue
            if skipper:
                skipper.prepare_decoder(packet, timestamps)
            try:
                frames: list[Any] = packet.decode()
            except av.FFmpegError:
                decoder_failed = True
                continue
            for frame in frames:
                time_s = expected_s if frame.time is None else timestamps.from_start(frame.time)
                if decoder_failed:
                    frames_lost = time_s - expected_s > _MIN_LOSS_S
                    if frames_lost and not awaiting_key_frame:
                        add_fault(faults, Fault(_DAMAGED, expected_s, time_s))
                    # A video decoder still holds a few frames from before the damage, so the loss
                    # may show only after those.
                    predates_damage = time_s < packet_s - _MAX_DECODER_DELAY_S
                    decoder_failed = predates_damage and not frames_lost
                if stream.type == "audio":
                    duration_s = frame.samples / frame.sample_rate
                else:
                    duration_s = float(frame.duration * stream.time_base)
                    if skipper and frame.interlaced_frame:
                        skipper.disable()
                expected_s = time_s + duration_s
                awaiting_key_frame = False
                yield time_s, duration_s, frame
    except av.FFmpegError:
        demuxer_failed = True

    end_s = max(timestamps.end_s, expected_s)
    if decoder_failed and end_s - expected_s > _MIN_LOSS_S:
        add_fault(faults, Fault(_DAMAGED, expected_s, end_s))
    header_s = 0.0
    if has_exact_duration(content, container, gaps.start_byte) and not timestamps.has_discontinuity:
        header_s = (container.duration or 0) / av.time_base
    # The duration of Matroska and FLV is an end time, which includes the start time.
    ended_early = end_s + max(_start_time_s(container), 0) < header_s - _DURATION_TOLERANCE_S
    if demuxer_failed or ended_early:
        of_total = f" of {header_s:.1f} s" if header_s else ""
        cause = f"the file is truncated or damaged: reading stopped at {end_s:.1f} s{of_total}."
        faults.append(Fault(cause))
    elif problem := find_missing_part(content, gaps.end_byte):
        faults.append(Fault(f"{problem}: reading stopped at {end_s:.1f} s."))


def _start_time_s(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def _seek(container: InputContainer, stream: Any, start_s: float) -> float:
    """Seek to shortly before `start_s` where timestamps allow it, and return the time aimed at."""
    if start_s <= _PREROLL_S or allows_discontinuities(container):
        return 0.0
    timestamp = int((_start_time_s(container) + start_s - _PREROLL_S) / stream.time_base)
    container.seek(timestamp, stream=stream)
    return start_s - _PREROLL_S


def _demux(container: InputContainer) -> Iterator[Any]:
    """Yield all packets. A demuxer fails after some 64 kB of damage, but goes on if asked again."""
    for _ in range(_MAX_DEMUX_RETRIES):
        with suppress(av.FFmpegError):
            yield from container.demux()
            return
    yield from container.demux()


class _ByteGapDetector:
    """Detect damage that the demuxer skipped silently, from the packets' positions in the file.

    Attributes
    ----------
    start_byte, end_byte
        The range of the file that the packets so far have covered.
    """

    def __init__(self) -> None:
        self.start_byte = 0
        self.end_byte = 0
        self._previous_size = 0
        self._suspect_packets = 0

    def follows_gap(self, packet: Any) -> bool:
        """Record a packet, and return whether it is among the first few after skipped bytes."""
        if packet.pos is None:
            return False
        gap_bytes = packet.pos - self.end_byte if self.end_byte else 0
        if gap_bytes > _MAX_OVERHEAD_BYTES + self._previous_size / 10:
            self._suspect_packets = _PACKETS_AFTER_GAP
        elif self._suspect_packets:
            self._suspect_packets -= 1
        self._previous_size = packet.size
        self.start_byte = self.start_byte or packet.pos
        self.end_byte = max(self.end_byte, packet.pos + packet.size)
        return self._suspect_packets > 0
