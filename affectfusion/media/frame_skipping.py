"""Save decoding time by skipping non-reference frames that would not be analysed."""

import math
from collections import deque
from typing import Any, Self

from av.container import InputContainer

from affectfusion.media.events import frame_slot
from affectfusion.media.timestamps import TimestampCorrector

# A frame's place in decoding order is at most this many frames from that in presentation order.
_MAX_REORDER_FRAMES = 32


class FrameSkipper:
    """Tell an H.264 or HEVC decoder, packet by packet, whether it may skip a non-reference frame.

    A frame may be skipped only if two others came before it in decoding order: an earlier frame of
    the same slot (see `frame_slot`), and a later frame. So the same frames are analysed as without
    skipping, and the recording ends at the same time.
    """

    def __init__(self, stream: Any, fps: float) -> None:
        self._codec = stream.codec_context
        self._time_base_s = float(stream.time_base)
        self._fps = fps
        self._recent_times_s: deque[float] = deque(maxlen=_MAX_REORDER_FRAMES)
        self._enabled = True

    @classmethod
    def if_safe(cls, container: InputContainer, stream: Any, fps: float | None) -> Self | None:
        """Return a skipper, or None where skipping could change the frames that are analysed.

        Parameters
        ----------
        container, stream
            What is to be decoded.
        fps
            How many frames per second will be analysed, or None for all.
        """
        if not fps or container.format.name == "avi":  # AVI stores no PTS.
            return None
        codec = stream.codec_context
        name = codec.codec.canonical_name
        # With several temporal layers, HEVC may refer to any frame.
        if name == "h264" or (name == "hevc" and _count_temporal_layers(codec.extradata) == 1):
            return cls(stream, fps)
        return None

    def prepare_decoder(self, packet: Any, timestamps: TimestampCorrector) -> None:
        """Set the decoder's `skip_frame` for the packet that it is about to get."""
        may_skip = False
        if self._enabled and packet.pts is not None:
            time_s = timestamps.from_start(packet.pts * self._time_base_s)
            recent_s = self._recent_times_s
            previous_s = max((other for other in recent_s if other < time_s), default=-math.inf)
            may_skip = (
                previous_s > -math.inf
                and frame_slot(previous_s, self._fps) == frame_slot(time_s, self._fps)
                and time_s < max(recent_s)
            )
            recent_s.append(time_s)
        self._codec.skip_frame = "NONREF" if may_skip else "DEFAULT"

    def disable(self) -> None:
        """Stop skipping. Interlaced video needs this, since a packet may hold just one field."""
        self._enabled = False


def _count_temporal_layers(extradata: bytes | None) -> int:
    """Read numTemporalLayers from an HEVC stream's hvcC box, or return 0 if there is none."""
    if not extradata or len(extradata) < 22 or extradata[0] != 1:
        return 0
    return (extradata[21] >> 3) & 0b111
