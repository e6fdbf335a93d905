"""A stream's frames, and what was lost on the way."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer

from affectfusion.media.clock import Clock, may_jump
from affectfusion.media.content import Content
from affectfusion.media.faults import Fault, note
from affectfusion.media.thinning import Thinning
from affectfusion.media.wholeness import missing_part, states_length

_DAMAGED = "the file is damaged."
# Players hide a lost packet or two, and it changes no result.
_NOTICEABLE_S = 0.25
_SKIPPED_BYTES = 512
_ATTEMPTS = 10_000


def decode(
    content: Content,
    container: InputContainer,
    stream: Any,
    start_s: float,
    faults: list[Fault],
    fps: float | None = None,
) -> Iterator[tuple[float, float, Any]]:
    """Yield (time, duration, frame), from `start_s` or earlier. With `fps`, frames that would not
    be analysed may be missing."""
    clock, origin_s = Clock(container), (container.start_time or 0) / av.time_base
    stream.codec_context.thread_count = 1
    next_s, thinning = 0.0, Thinning.of(container, stream, fps)
    if start_s > 2 and not may_jump(container):
        container.seek(int((origin_s + start_s - 2) / stream.time_base), stream=stream)
        next_s = start_s - 2
    # A broadcast begins anywhere, and cannot be decoded before its first key frame.
    excused, failed, broken, bytes_read = may_jump(container), False, False, _Bytes()
    try:
        for packet in _packets(container):
            if packet.stream.type not in ("audio", "video"):
                continue
            before_s, placed_s = clock.reached_s, clock.place(packet)
            if bytes_read.skipped(packet) and (placed_s or 0) - before_s > _NOTICEABLE_S:
                note(faults, Fault(_DAMAGED, max(before_s, 0), placed_s or 0))
            if packet.stream is not stream:
                continue
            if thinning:
                thinning.before(packet, clock)
            try:
                frames: list[Any] = packet.decode()
            except av.FFmpegError:
                failed = True
                continue
            for frame in frames:
                time_s = next_s if frame.time is None else clock.seconds(frame.time)
                if time_s - next_s > _NOTICEABLE_S and failed and not excused:
                    note(faults, Fault(_DAMAGED, next_s, time_s))
                if stream.type == "audio":
                    duration_s = frame.samples / frame.sample_rate
                else:
                    duration_s = float(frame.duration * stream.time_base)
                    if thinning and frame.interlaced_frame:
                        thinning.end()
                # A video decoder still holds a few frames from before the damage.
                failed = (
                    failed and time_s - next_s <= _NOTICEABLE_S and time_s < (placed_s or 0) - 1
                )
                next_s, excused = time_s + duration_s, False
                yield time_s, duration_s, frame
    except av.FFmpegError:
        broken = True
    reached_s = max(clock.reached_s, next_s)
    if failed and reached_s - next_s > _NOTICEABLE_S:
        note(faults, Fault(_DAMAGED, next_s, reached_s))
    stated = states_length(content, container, bytes_read.first) and not clock.spliced
    stated_s = (container.duration or 0) / av.time_base if stated else 0
    # Matroska and FLV state when they end, other formats how long they last.
    if broken or reached_s + max(origin_s, 0) < stated_s - 0.5:
        of = f" of {stated_s:.1f} s" if stated_s else ""
        cause = f"the file is truncated or damaged: reading stopped at {reached_s:.1f} s{of}."
        faults.append(Fault(cause))
    elif problem := missing_part(content, bytes_read.last):
        faults.append(Fault(f"{problem}: reading stopped at {reached_s:.1f} s."))


def _packets(container: InputContainer) -> Iterator[Any]:
    """A demuxer gives up after some 64 kB of damage, and goes on from there when asked again."""
    for _ in range(_ATTEMPTS):
        with suppress(av.FFmpegError):
            yield from container.demux()
            return
    yield from container.demux()


class _Bytes:
    """Where packets lay in the file. A demuxer passes over damage without a word."""

    def __init__(self) -> None:
        self.first = self.last = self._size = self._suspect = 0

    def skipped(self, packet: Any) -> bool:
        """Whether more lies between this packet and those before than any wrapping needs.

        That also holds for the next few, since the first may have been given a guessed time.
        """
        if packet.pos is None:
            return False
        gap = packet.pos - self.last if self.last else 0
        self._suspect = 4 if gap > _SKIPPED_BYTES + self._size / 10 else max(self._suspect - 1, 0)
        self.first, self._size = self.first or packet.pos, packet.size
        self.last = max(self.last, packet.pos + packet.size)
        return self._suspect > 0
