"""Detect truncated and concatenated files from their headers, where FFmpeg reports nothing."""

import io
from typing import Literal

from av.container import InputContainer

from affectfusion.media.content import Content
from affectfusion.media.timestamps import allows_discontinuities

# By a file's magic number: the bytes of its header that hold its size, and their byte order.
_SIZE_FIELDS: dict[bytes, tuple[slice, Literal["little", "big"]]] = {
    b"RIFF": (slice(4, 8), "little"),  # WAV, AVI
    b"RF64": (slice(20, 28), "little"),
    b"riff": (slice(16, 24), "little"),  # Wave64
    b"FORM": (slice(4, 8), "big"),  # AIFF
    b".snd": (slice(8, 12), "big"),  # Sun AU
}
# Byte strings that stand at a file's start. A second one marks a file that was appended.
_FILE_SIGNATURES = (
    b"ftypisom",
    b"ftypmp4",
    b"ftypqt ",
    b"ftypM4",
    b"WAVEfmt ",
    b"AVI LIST",
    b"FLV\x01\x05\0\0",
)
# A program that writes to a pipe cannot know the size, and states one of these or slightly less.
_PLACEHOLDER_SIZES = (2**31, 2**32, 2**63, 2**64)
# FFmpeg estimates the duration of these formats from their bit rate.
_ESTIMATED_DURATION_FORMATS = {"mp3", "aac", "amr", "ac3", "eac3", "dts"}
# An MP3 file states its duration if it has one of these tags.
_MP3_DURATION_TAGS = (b"Xing", b"Info", b"VBRI")
# The tag is sought in this many bytes before the first packet.
_MP3_TAG_BYTES = 1500


def has_exact_duration(content: Content, container: InputContainer, start_byte: int) -> bool:
    """Return whether the container's duration comes from its header, and is no estimate.

    Parameters
    ----------
    content, container
        The file, as bytes and as FFmpeg opened it.
    start_byte
        The position of its first packet.
    """
    name = container.format.name
    if name != "mp3":
        return name not in _ESTIMATED_DURATION_FORMATS and not allows_discontinuities(container)
    with content.open("rb") as file:
        position = file.seek(max(start_byte - _MP3_TAG_BYTES, 0))
        before_packets = file.read(start_byte - position)
    return any(tag in before_packets for tag in _MP3_DURATION_TAGS)


def find_missing_part(content: Content, end_byte: int) -> str | None:
    """Look for a file that was appended, a cut-off end, or a WAV header that states too little.

    Parameters
    ----------
    content
        The file.
    end_byte
        Where its last packet ended, or 0 if that is unknown.

    Returns
    -------
    str or None
        What is wrong, as the start of a message for the user, or None if nothing is.
    """
    with content.open("rb") as file:
        header = file.read(8192)
        size = file.seek(0, io.SEEK_END)
        file.seek(end_byte)
        unread = file.read(2**24) if end_byte else b""
    if any(signature in header[:16] and signature in unread for signature in _FILE_SIGNATURES):
        return "several files were joined by their bytes, and only the first can be read"
    stated_size = _size_in_header(header)
    is_placeholder = any(0 <= limit - stated_size <= 2**24 for limit in _PLACEHOLDER_SIZES)
    if size < 0.99 * stated_size - 64 and not is_placeholder:
        return f"the file is truncated, and has {size / stated_size:.0%} of what its header states"
    if header[8:12] == b"WAVE" and end_byte and size - end_byte > max(size / 2, 2**16):
        return "the file's header states less than half of it, as after a recorder's crash"
    return None


def _size_in_header(header: bytes) -> int:
    """Return the size in bytes that a header states, or 0 for a format that states none."""
    magic = header[:4]
    if magic == b"caff":  # Core Audio Format states the size of its data chunk.
        _, _, data_chunk = header.partition(b"data")
        return int.from_bytes(data_chunk[:8])
    if magic not in _SIZE_FIELDS:
        return 0
    field, byte_order = _SIZE_FIELDS[magic]
    return int.from_bytes(header[field], byte_order)
