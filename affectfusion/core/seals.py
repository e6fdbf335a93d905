"""A mark at a file's end, by which a command knows its own work, unedited.

It reads `affectfusion-seal-1 AUTHOR DIGEST... OWN`. `OWN` is the digest of all that comes before
the mark. The others vouch for files that have no room for one, as a sidecar for its table.
"""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

_MARK = b"affectfusion-seal-1 "
_WORDS = re.compile(rb"(\S+) ((?:[0-9a-f]{16} )*)([0-9a-f]{16})[^\w]*")
_TAIL = 2**24


class Seal(NamedTuple):
    author: str
    vouches: frozenset[str]


def digest(path: Path, length: int | None = None) -> str:
    """Of the file's content, or of its first `length` bytes."""
    summed, left = hashlib.sha256(), path.stat().st_size if length is None else length
    with path.open("rb") as file:
        while block := file.read(min(left, 2**20)):
            summed.update(block)
            left -= len(block)
    return summed.hexdigest()[:16]


def seal(path: Path, author: str, vouches: Collection[str] = ()) -> None:
    """Add the mark, in a form that readers of this kind of file pass over."""
    words = _MARK + " ".join([author, *sorted(vouches), ""]).encode()
    before, after = b"", b""
    if path.suffix.lower() == ".html":
        before, after = b"\n<!-- ", b" -->\n"
    elif path.suffix.lower() == ".json":
        path.write_bytes(path.read_bytes().rstrip().removesuffix(b"}").rstrip())
        before, after = b',\n "seal": "', b'"\n}\n'
    elif path.suffix.lower() == ".mp4":
        before = (8 + len(words) + 16).to_bytes(4) + b"free"
    with path.open("ab") as file:
        file.write(before)
        file.flush()
        file.write(words + digest(path).encode() + after)


def vouch_for(path: Path, vouches: Collection[str]) -> None:
    """Change what a sealed page or JSON file vouches for."""
    body, mark, rest = path.read_bytes().rpartition(_MARK)
    found = _WORDS.fullmatch(rest)
    assert found
    listed = "".join(f"{one} " for one in sorted(vouches)).encode()
    path.write_bytes(body + mark + rest[: found.start(2)] + listed + rest[found.end(2) :])


def seal_of(path: Path) -> Seal | None:
    """None for a file that is missing, is not ours, or was changed since we wrote it."""
    try:
        with path.open("rb") as file:
            start = file.seek(max(path.stat().st_size - _TAIL, 0))
            body, mark, rest = file.read().rpartition(_MARK)
        found = _WORDS.fullmatch(rest)
        if not (mark and found and found[3].decode() == digest(path, start + len(body))):
            return None
    except OSError:
        return None
    return Seal(found[1].decode(errors="replace"), frozenset(found[2].decode().split()))
