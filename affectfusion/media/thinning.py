"""Not decoding frames that are not analysed, and that no other frame is built on."""

from collections import deque
from typing import Any, Self

from av.container import InputContainer

from affectfusion.media.clock import Clock
from affectfusion.media.events import slot_of

# A frame is stored at most so many places away from where it is shown.
_REORDERED = 32


class Thinning:
    """It skips a frame only where an earlier one of its slot has been stored before it, and a later
    one too. So the same frames are analysed, and the recording ends where it did."""

    def __init__(self, stream: Any, fps: float) -> None:
        self._codec, self._tick_s, self._fps = stream.codec_context, float(stream.time_base), fps
        self._times_s: deque[float] = deque(maxlen=_REORDERED)

    @classmethod
    def of(cls, container: InputContainer, stream: Any, fps: float | None) -> Self | None:
        """None where it is not safe. AVI does not store when a frame is shown."""
        name, setup = stream.codec_context.codec.canonical_name, stream.codec_context.extradata
        # With several temporal layers, which its hvcC box counts, HEVC may build on any frame.
        flat_hevc = (
            name == "hevc" and setup and setup[0] == 1 and setup[21:22] and setup[21] >> 3 & 7 == 1
        )
        safe = (name == "h264" or flat_hevc) and container.format.name != "avi"
        return cls(stream, fps) if fps and safe else None

    def before(self, packet: Any, clock: Clock) -> None:
        """Tell the decoder what to do with this packet."""
        spare = False
        if packet.pts is not None and self._times_s.maxlen:
            time_s = clock.seconds(packet.pts * self._tick_s)
            earlier_s = max((one for one in self._times_s if one < time_s), default=-1e9)
            second = slot_of(earlier_s, self._fps) == slot_of(time_s, self._fps)
            spare = second and time_s < max(self._times_s)
            self._times_s.append(time_s)
        self._codec.skip_frame = "NONREF" if spare else "DEFAULT"

    def end(self) -> None:
        """For interlaced video, in which a packet may be half a frame."""
        self._times_s = deque(maxlen=0)
