"""Whether a file is as long as its header says, where FFmpeg does not tell."""

import io
from typing import Literal

from av.container import InputContainer

from affectfusion.media.clock import may_jump
from affectfusion.media.content import Content

# By a file's first four bytes, where its header has its size.
_SIZES: dict[bytes, tuple[slice, Literal["little", "big"]]] = {
    b"RIFF": (slice(4, 8), "little"),
    b"RF64": (slice(20, 28), "little"),
    b"riff": (slice(16, 24), "little"),
    b"FORM": (slice(4, 8), "big"),
    b".snd": (slice(8, 12), "big"),
}
_BEGINNINGS = (
    b"ftypisom",
    b"ftypmp4",
    b"ftypqt ",
    b"ftypM4",
    b"WAVEfmt ",
    b"AVI LIST",
    b"FLV\x01\x05\0\0",
)
# Programs that write to a pipe put about the largest number there.
_UNKNOWN_SIZES = (2**31, 2**32, 2**63, 2**64)
# FFmpeg guesses these formats' length from the bit rate.
_GUESSED = {"mp3", "aac", "amr", "ac3", "eac3", "dts"}
_MP3_LENGTH_TAGS = (b"Xing", b"Info", b"VBRI")


def states_length(content: Content, container: InputContainer, first_packet: int) -> bool:
    """Whether the container's duration is a statement, and no guess."""
    if container.format.name != "mp3":
        return container.format.name not in _GUESSED and not may_jump(container)
    with content.open("rb") as file:
        start = file.seek(max(first_packet - 1500, 0))
        lead = file.read(first_packet - start)
    return any(tag in lead for tag in _MP3_LENGTH_TAGS)


def missing_part(content: Content, bytes_read: int) -> str | None:
    """What is wrong with a file whose last packet ended after so many bytes, if anything."""
    with content.open("rb") as file:
        head, size = file.read(8192), file.seek(0, io.SEEK_END)
        file.seek(bytes_read)
        rest = file.read(2**24) if bytes_read else b""
    if any(mark in head[:16] and mark in rest for mark in _BEGINNINGS):
        return "several files were joined by their bytes, and only the first can be read"
    stated = _stated_size(head)
    if size < 0.99 * stated - 64 and not any(0 <= n - stated <= 2**24 for n in _UNKNOWN_SIZES):
        return f"the file is truncated, and has {size / stated:.0%} of what its header states"
    if head[8:12] == b"WAVE" and bytes_read and size - bytes_read > max(size / 2, 2**16):
        return "the file's header states less than half of it, as after a recorder's crash"
    return None


def _stated_size(head: bytes) -> int:
    if head.startswith(b"caff"):
        return int.from_bytes(head.partition(b"data")[2][:8])
    if head[:4] not in _SIZES:
        return 0
    place, order = _SIZES[head[:4]]
    return int.from_bytes(head[place], order)
