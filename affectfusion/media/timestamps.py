"""Correct timestamp discontinuities, so that a file whose PTS restart or jump has one timeline.

A packet has a presentation timestamp (PTS) and a decoding timestamp (DTS), both counted in its
stream's time base. A *piece* is a part of the file between two discontinuities.
"""

import math
from typing import Any, NamedTuple

import av
from av.container import InputContainer

# In a format that allows discontinuities, a longer step forward, in seconds, starts a new piece.
_MAX_FORWARD_STEP_S = 10.0
# In any format, a longer step back, in seconds, starts a new piece.
_MAX_BACKWARD_STEP_S = 0.5


def allows_discontinuities(container: InputContainer) -> bool:
    """Return whether a jump forward in this container's timestamps is a splice, not a pause.

    Files in formats such as MPEG-TS are joined by concatenating their bytes.
    """
    return bool(av.format.Flags(container.format.flags) & av.format.Flags.ts_discont)


class _StreamPosition(NamedTuple):
    """A stream's piece, the offset added to its timestamps, and where its last packet ended."""

    piece: int
    offset_s: float
    end_s: float


class TimestampCorrector:
    """Shift packets so that each piece starts where the one before it ended, as players do.

    It must see the packets of all video and audio streams, so that they stay in sync.

    Attributes
    ----------
    end_s
        The latest end of any packet so far, in seconds from the start of the file.
    """

    def __init__(self, container: InputContainer) -> None:
        self._origin_s = (container.start_time or 0) / av.time_base
        self._allows_discontinuities = allows_discontinuities(container)
        self._piece_offsets_s = [0.0]
        # Both are keyed by the stream's index.
        self._positions: dict[int, _StreamPosition] = {}
        self._time_bases_s: dict[int, float] = {}
        self.end_s = -math.inf

    @property
    def has_discontinuity(self) -> bool:
        """Whether a second piece has begun."""
        return len(self._piece_offsets_s) > 1

    def from_start(self, time_s: float) -> float:
        """Convert the time of a corrected packet, or of its frame, to seconds from the start."""
        return time_s - self._origin_s

    def correct(self, packet: Any) -> float | None:
        """Shift a packet's PTS and DTS in place.

        Returns
        -------
        float or None
            Its corrected DTS, or failing that its PTS, in seconds from the start of the file. None
            if it has neither.
        """
        timestamp = packet.pts if packet.dts is None else packet.dts
        if timestamp is None:
            return None
        time_base_s = self._time_base_s(packet)
        stored_s = self.from_start(timestamp * time_base_s)
        piece, offset_s = self._locate(packet, stored_s)
        if offset_s:
            offset = round(offset_s / time_base_s)
            if packet.pts is not None:
                packet.pts += offset
            if packet.dts is not None:
                packet.dts += offset
        corrected_s = stored_s + offset_s
        duration_s = (packet.duration or 0) * time_base_s
        if packet.dts is not None:
            # A frame may state a duration that the next one cuts short, which is no step back.
            end_s = corrected_s + min(duration_s, _MAX_BACKWARD_STEP_S)
            self._positions[packet.stream_index] = _StreamPosition(piece, offset_s, end_s)
        shown_s = corrected_s if packet.pts is None else self.from_start(packet.pts * time_base_s)
        self.end_s = max(self.end_s, shown_s + duration_s)
        return corrected_s

    def _locate(self, packet: Any, stored_s: float) -> tuple[int, float]:
        """Return a packet's piece and its offset in seconds. A jump may start a new piece."""
        offsets_s = self._piece_offsets_s
        position = self._positions.get(packet.stream_index)
        if position is None:
            position = _StreamPosition(len(offsets_s) - 1, offsets_s[-1], -math.inf)
        time_s = stored_s + position.offset_s
        jumped_forward = (
            self._allows_discontinuities
            and self.end_s > -math.inf
            and time_s > self.end_s + _MAX_FORWARD_STEP_S
        )
        jumped_back = packet.dts is not None and time_s < position.end_s - _MAX_BACKWARD_STEP_S
        if not (jumped_forward or jumped_back):
            return position.piece, position.offset_s
        piece = position.piece + 1
        # The first stream to enter a piece sets the offset for all, but none may overlap itself.
        if piece == len(offsets_s):
            offsets_s.append(self.end_s - stored_s)
        return piece, max(offsets_s[piece], position.end_s - stored_s)

    def _time_base_s(self, packet: Any) -> float:
        """Return the packet's time base as a float, which is cached because fractions are slow."""
        index = packet.stream_index
        if index not in self._time_bases_s:
            self._time_bases_s[index] = float(packet.time_base)
        return self._time_bases_s[index]
