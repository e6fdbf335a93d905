"""Refusing an input that is too large before it is read."""

from pathlib import Path

from affectfusion.core.errors import AffectFusionError, UsageError

# Of a sheet, an annotation file or a config.
MOST_BYTES = 100_000_000
_LONGEST_LINE = 4_000_000


def read_bytes(
    path: Path, most_bytes: int = MOST_BYTES, *, error: type[AffectFusionError] = UsageError
) -> bytes:
    """A file's content, unless there is more of it than `most_bytes`. It may be a pipe."""
    try:
        require_size(path, size := path.stat().st_size, most_bytes, error=error)
        with path.open("rb") as file:
            content = file.read() if size else file.read(MOST_BYTES + 1)
    except OSError as cause:
        raise error(f"{path} cannot be read: {cause.strerror}.") from cause
    require_size(path, len(content), most_bytes if size else MOST_BYTES, error=error)
    return content


def read_text(path: Path, most_bytes: int = MOST_BYTES, *, advice: str = "Save it so.") -> str:
    """As `read_bytes`, for UTF-8. The `advice` is for a file in another encoding."""
    try:
        return read_bytes(path, most_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. {advice}") from error


def require_size(
    path: Path,
    size: int,
    most_bytes: int = MOST_BYTES,
    *,
    error: type[AffectFusionError] = UsageError,
) -> None:
    if size > most_bytes:
        raise error(
            f"{path} holds more than the limit of {most_bytes / 1e6:,.0f} MB. Is it the right file?"
        )


def room(growth: float) -> int:
    """The size of the largest file that fits in memory, if it takes `growth` times that there."""
    import psutil

    return round(psutil.virtual_memory().total / growth)


def require_room(path: Path, growth: float) -> None:
    """Refuse results that cannot fit in memory."""
    if (size := path.stat().st_size) > room(growth):
        raise UsageError(
            f"{path} is {size / 1e9:.1f} GB, and would not fit in this computer's memory. Score "
            "the recordings into several smaller files."
        )
    if size > _LONGEST_LINE and path.suffix.lower() in (".csv", ".tsv", ".jsonl"):
        with path.open("rb") as file:
            if not {*b"\r\n"} & {*file.read(_LONGEST_LINE)}:
                raise UsageError(f"{path} holds no results: its first line has no end.")
