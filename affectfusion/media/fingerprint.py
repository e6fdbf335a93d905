"""A recording's identity by its content, which a copy shares and a namesake does not."""

import hashlib
import io
import os
from pathlib import Path

from affectfusion.media.content import Content

# The prefix names the method, and keeps a spreadsheet from taking the digits for a number.
_METHOD = "fp1-"
_BLOCKS, _BLOCK_BYTES = 256, 2**14


def fingerprint(content: Content) -> str:
    """The SHA-256 of the length and of blocks spread evenly over the file.

    Up to 4 MB that is the whole file, and an hour of video takes no longer. It is empty for a file
    that cannot be read, and for a pipe, which reading would use up.
    """
    if isinstance(content, Path) and not os.path.isfile(content):  # noqa: PTH113 (never raises)
        return ""
    try:
        with content.open("rb") as file:
            size = file.seek(0, io.SEEK_END)
            digest = hashlib.sha256(str(size).encode())
            for offset in range(0, size, max(size // _BLOCKS, _BLOCK_BYTES)):
                file.seek(offset)
                digest.update(file.read(_BLOCK_BYTES))
    except OSError:
        return ""
    return _METHOD + digest.hexdigest()[:20] if size else ""
