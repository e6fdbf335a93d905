"""Seals: a checksum at a file's end, by which a command recognises its own unedited output.

A seal reads ``affectfusion-seal-1 AUTHOR COMPANION... CHECKSUM``. ``CHECKSUM`` covers all that
comes before the seal. Each ``COMPANION`` is the checksum of another file, whose format allows no
seal: a CSV table's checksum is in its JSON sidecar's seal. A seal detects accidents, not forgery.
"""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

_MARKER = b"affectfusion-seal-1 "
# What follows the marker, up to the punctuation that closes a comment or a JSON object.
_FIELDS = re.compile(
    rb"(?P<author>\S+) (?P<companions>(?:[0-9a-f]{16} )*)(?P<checksum>[0-9a-f]{16})[^\w]*"
)
# Hexadecimal digits in a checksum.
_CHECKSUM_DIGITS = 16
# A seal is looked for in this many bytes at a file's end.
_TAIL_BYTES = 2**24
# Files are hashed in blocks of this many bytes.
_BLOCK_BYTES = 2**20
# Bytes of an MP4 box's size and type.
_MP4_BOX_HEADER_BYTES = 8


class Seal(NamedTuple):
    """The fields of a seal whose checksum is valid.

    Attributes
    ----------
    author
        The command that wrote the file, as in `Output`.
    companion_checksums
        The checksums of the files that were written with this one.
    """

    author: str
    companion_checksums: frozenset[str]


def file_checksum(path: Path, length: int | None = None) -> str:
    """Return the shortened SHA-256 checksum of a file, or of its first `length` bytes."""
    sha256 = hashlib.sha256()
    remaining = path.stat().st_size if length is None else length
    with path.open("rb") as file:
        while block := file.read(min(remaining, _BLOCK_BYTES)):
            sha256.update(block)
            remaining -= len(block)
    return sha256.hexdigest()[:_CHECKSUM_DIGITS]


def add_seal(path: Path, author: str, companion_checksums: Collection[str] = ()) -> None:
    """Append a seal to a file, in a form that readers of its format ignore.

    Parameters
    ----------
    path
        The file. The seal is a comment in HTML, a last key in a JSON object and a "free" box in
        MP4. To any other file it is appended as it is.
    author
        The command that wrote the file, without spaces.
    companion_checksums
        The `file_checksum` of each file that was written with this one.
    """
    fields = _MARKER + " ".join([author, *sorted(companion_checksums), ""]).encode()
    opening, closing = b"", b""
    if path.suffix.lower() == ".html":
        opening, closing = b"\n<!-- ", b" -->\n"
    elif path.suffix.lower() == ".json":
        path.write_bytes(path.read_bytes().rstrip().removesuffix(b"}").rstrip())
        opening, closing = b',\n "seal": "', b'"\n}\n'
    elif path.suffix.lower() == ".mp4":
        box_bytes = _MP4_BOX_HEADER_BYTES + len(fields) + _CHECKSUM_DIGITS
        opening = box_bytes.to_bytes(4) + b"free"
    with path.open("ab") as file:
        file.write(opening)
        file.flush()
        file.write(fields + file_checksum(path).encode() + closing)


def set_companion_checksums(path: Path, checksums: Collection[str]) -> None:
    """Replace the companion checksums in an HTML or JSON file's seal, which stays valid."""
    body, marker, fields = path.read_bytes().rpartition(_MARKER)
    match = _FIELDS.fullmatch(fields)
    assert match
    start, end = match.span("companions")
    companions = "".join(f"{checksum} " for checksum in sorted(checksums)).encode()
    path.write_bytes(body + marker + fields[:start] + companions + fields[end:])


def read_seal(path: Path) -> Seal | None:
    """Read a file's seal. Return None if the file is missing, has none, or was changed since."""
    try:
        with path.open("rb") as file:
            tail_start = file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
            body, marker, fields = file.read().rpartition(_MARKER)
        match = _FIELDS.fullmatch(fields)
        if not (marker and match):
            return None
        if match["checksum"].decode() != file_checksum(path, tail_start + len(body)):
            return None
    except OSError:
        return None
    author = match["author"].decode(errors="replace")
    return Seal(author, frozenset(match["companions"].decode().split()))
