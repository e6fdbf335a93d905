"""Saving a live session's rows as they come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.tables import text_file, write_csv, write_jsonl

SUFFIXES = (".csv", ".jsonl")


@contextmanager
def live_log(path: Path | None, columns: Columns) -> Iterator[Callable[[Prediction], None]]:
    """A function that appends each final prediction to the file, at once."""
    if path is None:
        yield lambda prediction: None
        return
    # A session cannot be run again, so its log is never replaced.
    if path.exists() and path.stat().st_size:
        raise UsageError(f"{path} exists. Choose a new name for this session's results.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = text_file(path)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from error

    def append(prediction: Prediction) -> None:
        if prediction.final:
            row = columns.row(prediction)
            if path.suffix.lower() == ".jsonl":
                write_jsonl(file, [row])
            else:
                write_csv(file, [row], None if file.tell() else row)
            file.flush()

    with file:
        yield append
