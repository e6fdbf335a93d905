"""Decoded frames as a player shows them."""

from typing import Literal

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.media.hdr import HLG, PQ, tone_mapped

_UNSPECIFIED = 2


class Display:
    """Gives one stream's frames as RGB, with square pixels, turned and mirrored as it asks."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stretch = float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        self._rotation: int | None = None
        self._matrix = np.eye(2)

    def __call__(self, frame: av.VideoFrame, form: Literal["rgb24", "rgba"] = "rgb24") -> Array:
        if frame.rotation != self._rotation:  # Asking for side data delays a frame's release.
            self._rotation, stored = frame.rotation, frame.side_data.get("DISPLAYMATRIX")
            matrix = np.frombuffer(bytes(stored), np.int32) if stored else np.eye(3)
            self._matrix = matrix.reshape(3, 3)[:2, :2].astype(float)
        transfer, rgb = frame.color_trc, self._converted(frame, form)
        if transfer in (PQ, HLG):
            rgb = tone_mapped(rgb, transfer)
        if form == "rgba":  # Whole pixels are turned much sooner than their bytes.
            return self._turned(rgb.view(np.uint32)).view(np.uint8)
        return self._turned(rgb)

    def _turned(self, rgb: Array) -> Array:
        (across, to_down), (to_across, down) = self._matrix
        if abs(to_down) > abs(across):
            rgb, across, down = rgb.swapaxes(0, 1), to_across, to_down
        return np.ascontiguousarray(rgb[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1])

    def _converted(self, frame: av.VideoFrame, form: str) -> Array:
        size = round(frame.width * self._stretch), frame.height
        try:
            return self._reformatter.reformat(frame, *size, form, threads=1).to_ndarray()
        except av.FFmpegError as error:
            if frame.colorspace == frame.color_trc == frame.color_primaries == _UNSPECIFIED:
                raise MediaError(f"the picture cannot be converted ({error.strerror}).") from error
        # FFmpeg refuses a few rare descriptions of colour. A face shows as well without.
        frame.colorspace = frame.color_trc = frame.color_primaries = _UNSPECIFIED
        return self._converted(frame, form)
