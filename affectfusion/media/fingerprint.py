"""Fingerprints: content hashes that identify a recording, whatever its name or folder."""

import hashlib
import io
import os
from pathlib import Path

from affectfusion.media.content import Content

# The prefix names the method, and keeps a spreadsheet from taking the digits for a number.
_PREFIX = "fp1-"
# About this many blocks of a large file are hashed.
_BLOCK_COUNT = 256
# The size of each block, in bytes.
_BLOCK_BYTES = 2**14
# How many hexadecimal digits of the hash are kept.
_DIGITS = 20


def fingerprint(content: Content) -> str:
    """Hash a file's size, and blocks spread evenly over it, with SHA-256.

    A file of up to 4 MB is hashed whole. Of a larger one only 4 MB are, so the time does not grow
    with its size, but an edit between the blocks goes unnoticed.

    Returns
    -------
    str
        The fingerprint. It is "" for a file that is empty or cannot be read, and for a pipe, which
        reading would use up.
    """
    if isinstance(content, Path) and not os.path.isfile(content):  # noqa: PTH113 (never raises)
        return ""
    try:
        with content.open("rb") as file:
            size = file.seek(0, io.SEEK_END)
            digest = hashlib.sha256(str(size).encode())
            for offset in range(0, size, max(size // _BLOCK_COUNT, _BLOCK_BYTES)):
                file.seek(offset)
                digest.update(file.read(_BLOCK_BYTES))
    except OSError:
        return ""
    return _PREFIX + digest.hexdigest()[:_DIGITS] if size else ""
