"""Still pictures."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from affectfusion.arrays import Array
from affectfusion.errors import MediaError

MAX_MEGAPIXELS = 160


def read_picture(path: Path) -> Array:
    """The picture as a viewer shows it: upright RGB, with transparency over grey."""
    too_large = f"the picture is over the limit of {MAX_MEGAPIXELS} megapixels. Scale it down."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            stored = Image.open(path)
        with stored:
            if stored.width * stored.height > MAX_MEGAPIXELS * 1e6:
                raise MediaError(too_large)
            picture = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError as error:
        raise MediaError(too_large) from error
    except UnidentifiedImageError as error:
        raise MediaError("not a picture that can be read. Save it as JPEG or PNG.") from error
    except OSError as error:
        raise MediaError(f"the picture cannot be read: {error}") from error
    if picture.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        backdrop = Image.new("RGBA", picture.size, "grey")
        picture = Image.alpha_composite(backdrop, picture.convert("RGBA"))
    return np.asarray(picture.convert("RGB"))
