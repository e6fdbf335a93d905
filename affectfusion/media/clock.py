"""One unbroken clock for a file whose time stamps restart or jump."""

import math
from typing import Any

import av
from av.container import InputContainer

_LONGEST_STEP_S = 10.0
_BACKWARD_S = 0.5


def may_jump(container: InputContainer) -> bool:
    """Formats such as MPEG-TS are joined by joining their bytes, and so a step in their time
    stamps is no pause. Elsewhere a step forward is one."""
    return bool(av.format.Flags(container.format.flags) & av.format.Flags.ts_discont)


class Clock:
    """Each piece is placed where the one before it ended, as players do.

    It must see the packets of all picture and sound streams, so that they stay in step.
    """

    def __init__(self, container: InputContainer) -> None:
        self._origin_s = (container.start_time or 0) / av.time_base
        self._jumps = may_jump(container)
        self._piece_shifts_s = [0.0]
        # For each stream: its piece, its shift, and where its last packet ended.
        self._streams: dict[int, tuple[int, float, float]] = {}
        self._ticks_s: dict[int, float] = {}
        self.reached_s = -math.inf

    @property
    def spliced(self) -> bool:
        return len(self._piece_shifts_s) > 1

    def _tick_s(self, packet: Any) -> float:
        if (index := packet.stream_index) not in self._ticks_s:  # Fractions are slow.
            self._ticks_s[index] = float(packet.time_base)
        return self._ticks_s[index]

    def seconds(self, time_s: float) -> float:
        """From the start of the file, for a packet that was `placed`, or one of its frames."""
        return time_s - self._origin_s

    def place(self, packet: Any) -> float | None:
        """Move a packet's time stamps onto the clock. Gives when it is decoded, if it says."""
        stamp = packet.pts if packet.dts is None else packet.dts
        if stamp is None:
            return None
        tick_s, index = self._tick_s(packet), packet.stream_index
        raw_s, shifts_s = self.seconds(stamp * tick_s), self._piece_shifts_s
        new = (len(shifts_s) - 1, shifts_s[-1], -math.inf)
        piece, shift_s, ended_s = self._streams.get(index, new)
        ahead = self._jumps and raw_s + shift_s > self.reached_s + _LONGEST_STEP_S > -math.inf
        if ahead or (packet.dts is not None and raw_s + shift_s < ended_s - _BACKWARD_S):
            piece += 1
            if piece == len(shifts_s):
                shifts_s.append(self.reached_s - raw_s)
            shift_s = max(shifts_s[piece], ended_s - raw_s)
        for name in ("pts", "dts") if shift_s else ():
            if (own := getattr(packet, name)) is not None:
                setattr(packet, name, own + round(shift_s / tick_s))
        # A frame may state a duration that the next one cuts short.
        lasts_s = min((packet.duration or 0) * tick_s, _BACKWARD_S)
        if packet.dts is not None:
            self._streams[index] = piece, shift_s, raw_s + shift_s + lasts_s
        shown_s = raw_s + shift_s if packet.pts is None else self.seconds(packet.pts * tick_s)
        self.reached_s = max(self.reached_s, shown_s + (packet.duration or 0) * tick_s)
        return raw_s + shift_s
