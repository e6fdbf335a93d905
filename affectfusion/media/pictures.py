"""Still pictures: files, PIL images and arrays."""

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
from affectfusion.media.content import Content, OpenFile, name_of, require_bytes
from affectfusion.media.events import Frame
from affectfusion.media.faults import Fault
from affectfusion.media.medium import Medium
from affectfusion.media.paths import PICTURES

MAX_MEGAPIXELS = 160
_TOO_LARGE = f"the picture is over the limit of {MAX_MEGAPIXELS} megapixels. Scale it down."
_ONE_PHOTO = ("MPO", "HEIF")
_COLOUR_COUNTS = (1, 3, 4)
_BIT_DEPTHS = (8, 10, 12, 14, 16, 24, 31, 32, 64)


class Picture(Medium):
    """One frame, at time 0."""

    def __init__(self, content: Content | Image.Image | Array) -> None:
        self._content = content
        self.content = content if isinstance(content, Content) else None
        self.name = name_of(content) if isinstance(content, Content) else "picture"

    def read_frames(
        self, start_s: float, faults: list[Fault], fps: float | None = None
    ) -> Iterator[Frame]:
        content = self._content
        rgb = read_picture(content) if isinstance(content, Content) else as_rgb(content)
        yield Frame(0.0, 0.0, lambda: rgb)


def holds_picture(file: OpenFile) -> bool:
    """By its first bytes. Pillow would also claim a GIF or an MPEG film."""
    _with_heif()
    kinds = {kind for suffix, kind in Image.registered_extensions().items() if suffix in PICTURES}
    try:
        with _opened(file.open(), sorted(kinds)):
            return True
    except Image.DecompressionBombError:
        return True
    except OSError:
        return False


def read_picture(content: Content) -> Array:
    """The picture as a viewer shows it."""
    require_bytes(content)
    try:
        with _opened(content if isinstance(content, Path) else content.open()) as stored:
            if _has_deep_colour(stored):
                return _deep_colour(content, stored)
            # A phone's JPEG or HEIC may hold a preview or a depth map too.
            if (count := getattr(stored, "n_frames", 1)) > 1 and stored.format not in _ONE_PHOTO:
                notify(f"{name_of(content)} holds {count} pictures, and only the first is read.")
            return as_rgb(stored)
    except Image.DecompressionBombError as error:
        raise MediaError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise MediaError("not a picture that can be read. Save it as JPEG or PNG.") from error
    except (OSError, ValueError, EOFError, SyntaxError, RuntimeError) as error:  # Decoders differ.
        raise MediaError(f"the picture cannot be read: {error}") from error


def _has_deep_colour(stored: Any) -> bool:
    """Pillow keeps only the upper byte of 16-bit colour, which leaves 10-bit data black."""
    packings = (str(tile[3]) for tile in stored.tile)
    small = stored.width * stored.height <= MAX_MEGAPIXELS * 1e6
    return small and any(re.search("RGB.?;16", packing) for packing in packings)


def _deep_colour(content: Content, stored: Image.Image) -> Array:
    shallow = as_rgb(stored)
    if shallow.max() >= 64:
        return shallow
    with content.open("rb") as file, av.open(file, "r") as container:
        deep = next(container.decode(video=0)).to_ndarray(format="rgb48le")
    picture = Image.fromarray(_eight_bit(deep))
    picture.getexif().update(stored.getexif())
    return as_rgb(picture)


def as_rgb(picture: Any) -> Array:
    """A PIL image or an array as upright (height, width, 3) bytes, with transparency over grey."""
    if not isinstance(picture, Image.Image):
        pixels = _eight_bit(_colours_last(np.asarray(picture)))
        if pixels.shape[2:] == (3,):
            return np.ascontiguousarray(pixels)
        picture = Image.fromarray(pixels)
    if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
        raise MediaError(_TOO_LARGE)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # Pillow's own conversion clips these.
        picture = Image.fromarray(_eight_bit(np.asarray(picture).clip(0)))
    if picture.has_transparency_data:
        backdrop = Image.new("RGBA", picture.size, "grey")
        picture = Image.alpha_composite(backdrop, picture.convert("RGBA"))
    return np.asarray(picture.convert("RGB"))


@cache
def _with_heif() -> None:
    from pi_heif import register_heif_opener

    register_heif_opener()


def _opened(file: Any, kinds: list[str] | None = None) -> Image.Image:
    _with_heif()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        return Image.open(file, formats=kinds)


def _colours_last(pixels: Array) -> Array:
    """As (height, width), or with 3 or 4 colours after that. PyTorch has the colours first."""
    given = pixels.shape
    if pixels.ndim == 3 and given[0] in _COLOUR_COUNTS and given[2] not in _COLOUR_COUNTS:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    shaped = pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,), (4,)) and min(pixels.shape[:2]) > 8
    if not (shaped and pixels.dtype.kind in "uif"):
        raise UsageError(
            f"an array of {pixels.dtype} with shape {given} is no picture, which is (height, "
            "width, 3). Give sound or several frames as Arrays(audio=..., frames=...)."
        )
    if pixels.shape[0] * pixels.shape[1] > MAX_MEGAPIXELS * 1e6:
        raise MediaError(_TOO_LARGE)
    return pixels


def _eight_bit(pixels: Array) -> Array:
    """The values say how deep they are: cameras keep 10 or 12 bits in 16, and floats may run to
    1 or to 255. Resizing overshoots a little."""
    if pixels.dtype == np.uint8:
        return pixels
    floats = pixels.dtype.kind == "f"
    pixels = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
    low, high = pixels.min(), pixels.max()
    if low < -0.2 * max(high, 1):
        raise UsageError("the picture has negative values. Give it as it was before normalising.")
    if floats and high <= 1.5:
        white = 1.0
    else:
        room = 1.2 if floats else 1
        white = next((2.0**bits - 1 for bits in _BIT_DEPTHS if high < room * 2**bits), high)
    return (pixels * (255 / white)).round().clip(0, 255).astype(np.uint8)
