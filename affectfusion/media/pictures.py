"""Read still pictures, from files, PIL images and arrays, as upright 8-bit RGB."""

import re
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.notices import notify
from affectfusion.media.content import Content, OpenFile, check_readable, content_name
from affectfusion.media.events import Frame
from affectfusion.media.faults import Fault
from affectfusion.media.medium import Medium
from affectfusion.media.paths import PICTURE_SUFFIXES

# The largest picture that is read, in millions of pixels.
MAX_MEGAPIXELS = 160
_TOO_LARGE = f"the picture is over the limit of {MAX_MEGAPIXELS} megapixels. Scale it down."
# Phones write these formats, whose further frames are previews or depth maps and not photos.
_SINGLE_PHOTO_FORMATS = ("MPO", "HEIF")
# The channels of grey, RGB and RGBA.
_CHANNEL_COUNTS = (1, 3, 4)
# An array with a side of at most this many pixels is no picture. It is more likely audio.
_MAX_NON_PICTURE_SIDE = 8
# The bit depths that a picture's values are tried against, from the smallest up.
_BIT_DEPTHS = (8, 10, 12, 14, 16, 24, 31, 32, 64)


class Picture(Medium):
    """A still picture, in a file or in memory, as one frame at time 0."""

    def __init__(self, picture: Content | Image.Image | Array) -> None:
        if isinstance(picture, Content):
            self.content = picture
            self.name = content_name(picture)
        else:
            self._in_memory = picture
            self.name = "picture"

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        rgb = as_rgb(self._in_memory) if self.content is None else read_picture(self.content)
        yield Frame(0.0, 0.0, lambda: rgb)


def is_picture(file: OpenFile) -> bool:
    """Return whether an open file is a still picture, judged by its first bytes."""
    _register_heif()
    # Left to itself, Pillow would also claim a GIF or an MPEG video.
    formats = {
        name for suffix, name in Image.registered_extensions().items() if suffix in PICTURE_SUFFIXES
    }
    try:
        with _open_image(file.open(), sorted(formats)):
            return True
    except Image.DecompressionBombError:
        return True
    except OSError:
        return False


def read_picture(content: Content) -> Array:
    """Read a picture file as a viewer shows it. Of several pictures in it, the first is read.

    Returns
    -------
    (height, width, 3) array
        Upright RGB bytes.

    Raises
    ------
    MediaError
        If the file cannot be decoded, or has more than `MAX_MEGAPIXELS`.
    """
    check_readable(content)
    try:
        with _open_image(content if isinstance(content, Path) else content.open()) as image:
            if _is_16_bit_colour(image):
                return _read_16_bit_colour(content, image)
            count = getattr(image, "n_frames", 1)
            if count > 1 and image.format not in _SINGLE_PHOTO_FORMATS:
                name = content_name(content)
                notify(f"{name} holds {count} pictures, and only the first is read.")
            return as_rgb(image)
    except Image.DecompressionBombError as error:
        raise MediaError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise MediaError("not a picture that can be read. Save it as JPEG or PNG.") from error
    # Each of Pillow's decoders has its own kind of error for a damaged file.
    except (OSError, ValueError, EOFError, SyntaxError, RuntimeError) as error:
        raise MediaError(f"the picture cannot be read: {error}") from error


def as_rgb(picture: Any) -> Array:
    """Convert a picture to 8-bit RGB, applying its EXIF orientation.

    Parameters
    ----------
    picture
        A PIL image, or a grey, RGB or RGBA array of integers or floats, with channels last or
        first. Transparent parts are composited over grey.

    Returns
    -------
    (height, width, 3) array

    Raises
    ------
    UsageError
        If an array is no picture, or was normalised to negative values.
    MediaError
        If the picture has more than `MAX_MEGAPIXELS`.
    """
    if not isinstance(picture, Image.Image):
        pixels = _to_8_bit(_to_channels_last(np.asarray(picture)))
        if pixels.shape[2:] == (3,):
            return np.ascontiguousarray(pixels)
        picture = Image.fromarray(pixels)
    if _is_too_large(picture.width, picture.height):
        raise MediaError(_TOO_LARGE)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these deep modes, not scale them.
        picture = Image.fromarray(_to_8_bit(np.asarray(picture).clip(0)))
    if picture.has_transparency_data:
        backdrop = Image.new("RGBA", picture.size, "grey")
        picture = Image.alpha_composite(backdrop, picture.convert("RGBA"))
    return np.asarray(picture.convert("RGB"))


def _is_too_large(width: int, height: int) -> bool:
    return width * height > MAX_MEGAPIXELS * 1e6


def _is_16_bit_colour(image: Any) -> bool:
    raw_modes = (str(arguments) for _decoder, _extents, _offset, arguments in image.tile)
    return any(re.search("RGB.?;16", raw_mode) for raw_mode in raw_modes)


def _read_16_bit_colour(content: Content, image: Image.Image) -> Array:
    """Read 16-bit colour as RGB bytes. Pillow keeps only the upper byte, which may be too dark."""
    upper_bytes = as_rgb(image)
    if upper_bytes.max() >= 64:
        return upper_bytes
    # The data has 14 bits or fewer and came out nearly black, so FFmpeg decodes both bytes.
    with content.open("rb") as file, av.open(file, "r") as container:
        pixels = next(container.decode(video=0)).to_ndarray(format="rgb48le")
    rescaled = Image.fromarray(_to_8_bit(pixels))
    rescaled.getexif().update(image.getexif())
    return as_rgb(rescaled)


@cache
def _register_heif() -> None:
    from pi_heif import register_heif_opener

    register_heif_opener()


def _open_image(file: Any, formats: list[str] | None = None) -> Image.Image:
    _register_heif()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        return Image.open(file, formats=formats)


def _to_channels_last(pixels: Array) -> Array:
    """Validate a picture's array, and return it as (height, width) or (height, width, 3 or 4)."""
    input_shape = pixels.shape
    channels_first = (  # This is PyTorch's order.
        pixels.ndim == 3
        and input_shape[0] in _CHANNEL_COUNTS
        and input_shape[2] not in _CHANNEL_COUNTS
    )
    if channels_first:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    has_picture_shape = (
        pixels.ndim >= 2
        and pixels.shape[2:] in ((), (3,), (4,))
        and min(pixels.shape[:2]) > _MAX_NON_PICTURE_SIDE
    )
    if not (has_picture_shape and pixels.dtype.kind in "uif"):
        raise UsageError(
            f"an array of {pixels.dtype} with shape {input_shape} is no picture, which is (height, "
            "width, 3). Give sound or several frames as Arrays(audio=..., frames=...)."
        )
    height, width = pixels.shape[:2]
    if _is_too_large(width, height):
        raise MediaError(_TOO_LARGE)
    return pixels


def _to_8_bit(pixels: Array) -> Array:
    """Scale pixels to bytes, inferring the white level from their values.

    The type does not give it: cameras keep 10 or 12 bits in 16, and floats may run to 1 or to 255.
    Values may lie a little outside their range, as after resizing. Clearly negative values raise
    a `UsageError`.
    """
    if pixels.dtype == np.uint8:
        return pixels
    is_float = pixels.dtype.kind == "f"
    pixels = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
    low, high = pixels.min(), pixels.max()
    if low < -0.2 * max(high, 1):
        raise UsageError("the picture has negative values. Give it as it was before normalising.")
    if is_float and high <= 1.5:
        white = 1.0
    else:
        headroom = 1.2 if is_float else 1
        white = next((2.0**bits - 1 for bits in _BIT_DEPTHS if high < headroom * 2**bits), high)
    return (pixels * (255 / white)).round().clip(0, 255).astype(np.uint8)
