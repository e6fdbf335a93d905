"""Convert decoded video frames to RGB arrays that look as a player shows them."""

from typing import Literal

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.media.hdr import HLG, PQ, tone_map

# ITU-T H.273's code for unspecified matrix coefficients, transfer characteristics or primaries.
_UNSPECIFIED = 2


class FrameConverter:
    """Convert one stream's frames, applying sample aspect ratio, tone mapping and orientation."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._sample_aspect_ratio = float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        self._rotation: int | None = None
        # The part of FFmpeg's display matrix that rotates and mirrors.
        self._display_matrix = np.eye(2)

    def __call__(
        self, frame: av.VideoFrame, pixel_format: Literal["rgb24", "rgba"] = "rgb24"
    ) -> Array:
        """Return the frame as upright (height, width, 3 or 4) bytes, with square pixels."""
        # Reading side data delays a frame's release, so it is read only when the rotation changes.
        if frame.rotation != self._rotation:
            self._rotation = frame.rotation
            side_data = frame.side_data.get("DISPLAYMATRIX")
            matrix = np.frombuffer(bytes(side_data), np.int32) if side_data else np.eye(3)
            self._display_matrix = matrix.reshape(3, 3)[:2, :2].astype(float)
        transfer = frame.color_trc  # It is read first, since `_reformat` may clear it.
        pixels = self._reformat(frame, pixel_format)
        if transfer in (PQ, HLG):
            pixels = tone_map(pixels, transfer)
        if pixel_format == "rgba":  # Moving whole 32-bit pixels is much faster than moving bytes.
            return self._orient(pixels.view(np.uint32)).view(np.uint8)
        return self._orient(pixels)

    def _orient(self, pixels: Array) -> Array:
        """Apply the display matrix, rounded to a transposition and flips."""
        (x_to_x, x_to_y), (y_to_x, y_to_y) = self._display_matrix
        if abs(x_to_y) > abs(x_to_x):
            pixels = pixels.swapaxes(0, 1)
            x_direction, y_direction = y_to_x, x_to_y
        else:
            x_direction, y_direction = x_to_x, y_to_y
        if y_direction < 0:
            pixels = pixels[::-1]
        if x_direction < 0:
            pixels = pixels[:, ::-1]
        return np.ascontiguousarray(pixels)

    def _reformat(self, frame: av.VideoFrame, pixel_format: str) -> Array:
        size = round(frame.width * self._sample_aspect_ratio), frame.height
        try:
            return self._reformatter.reformat(frame, *size, pixel_format, threads=1).to_ndarray()
        except av.FFmpegError as error:
            if frame.colorspace == frame.color_trc == frame.color_primaries == _UNSPECIFIED:
                raise MediaError(f"the picture cannot be converted ({error.strerror}).") from error
        # FFmpeg refuses a few rare colour tags. Face analysis does not need them, so retry without.
        frame.colorspace = frame.color_trc = frame.color_primaries = _UNSPECIFIED
        return self._reformat(frame, pixel_format)
