"""Size limits, which refuse an input that is too large before it fills the memory."""

from pathlib import Path

from affectfusion.core.errors import AffectFusionError, UsageError

# The size in bytes of the largest sheet, annotation file or config that is read.
MAX_BYTES = 100_000_000
# The length in bytes of the longest first line that a table of results may have.
_MAX_LINE_BYTES = 4_000_000


def read_bytes(
    path: Path, max_bytes: int = MAX_BYTES, *, error: type[AffectFusionError] = UsageError
) -> bytes:
    """Read a whole file, unless it is too large.

    Parameters
    ----------
    path
        A file or a pipe.
    max_bytes
        The limit. A pipe states no size, and is always limited to `MAX_BYTES`.
    error
        The exception to raise if the file is too large or cannot be read.
    """
    try:
        size = path.stat().st_size
        require_size(path, size, max_bytes, error=error)
        with path.open("rb") as file:
            content = file.read() if size else file.read(MAX_BYTES + 1)
    except OSError as cause:
        raise error(f"{path} cannot be read: {cause.strerror}.") from cause
    require_size(path, len(content), max_bytes if size else MAX_BYTES, error=error)
    return content


def read_text(path: Path, max_bytes: int = MAX_BYTES, *, advice: str = "Save it so.") -> str:
    """Read a whole UTF-8 file, with or without a byte order mark, unless it is too large.

    Parameters
    ----------
    path, max_bytes
        As for `read_bytes`.
    advice
        What the error tells the user to do with a file in another encoding.
    """
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. {advice}") from error


def require_size(
    path: Path,
    size: int,
    max_bytes: int = MAX_BYTES,
    *,
    error: type[AffectFusionError] = UsageError,
) -> None:
    """Raise `error`, naming `path`, if its `size` in bytes is over `max_bytes`."""
    if size > max_bytes:
        raise error(
            f"{path} holds more than the limit of {max_bytes / 1e6:,.0f} MB. Is it the right file?"
        )


def max_loadable_bytes(growth: float) -> int:
    """Return the largest file size that fits in total RAM, if loading multiplies it by `growth`."""
    import psutil

    return round(psutil.virtual_memory().total / growth)


def require_fits_in_memory(path: Path, growth: float) -> None:
    """Refuse a file of results that cannot be loaded into memory.

    Parameters
    ----------
    path
        The results.
    growth
        How many times its size on disk the file takes when it is loaded.

    Raises
    ------
    UsageError
        If the file is too large, or is a text table whose first line is implausibly long.
    """
    size = path.stat().st_size
    if size > max_loadable_bytes(growth):
        raise UsageError(
            f"{path} is {size / 1e9:.1f} GB, and would not fit in this computer's memory. Score "
            "the recordings into several smaller files."
        )
    if size > _MAX_LINE_BYTES and path.suffix.lower() in (".csv", ".tsv", ".jsonl"):
        with path.open("rb") as file:
            head = file.read(_MAX_LINE_BYTES)
        if b"\n" not in head and b"\r" not in head:
            raise UsageError(f"{path} holds no results: its first line has no end.")
