"""Writing a live session's rows to disk as they come, for the `live` command and the studio."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from affectfusion.core.atomic import FileInUse, report_write_errors
from affectfusion.core.notices import notify
from affectfusion.core.outputs import output_lock, overwrite_error, refuse_inputs, require_suffix
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.table_writers import open_text_output, write_csv, write_jsonl


def append_rows(path: Path, rows: Sequence[Mapping[str, Any]], *, restart: bool = False) -> None:
    """Append rows to a log: all of them, or none if writing fails.

    Parameters
    ----------
    path
        A JSON Lines file if its suffix is ``.jsonl``, and else a CSV file, which gets its header
        with its first rows. It is not held open between calls.
    rows
        At least one row of cells by column name.
    restart
        Whether to discard the file's content first.

    Raises
    ------
    FileInUse
        If another program keeps the file from being written.
    UsageError
        On any other failure, such as a full disk.
    """
    with report_write_errors(path):
        file = open_text_output(path, "w" if restart else "a")
        size = os.fstat(file.fileno()).st_size
        try:
            with file:
                if path.suffix.lower() == ".jsonl":
                    write_jsonl(file, rows)
                else:
                    write_csv(file, rows, None if size else rows[0].keys())
        except OSError:
            os.truncate(path, size)  # Half a row would spoil the table.
            raise


@contextmanager
def live_log(
    path: Path | None, columns: Columns, *, overwrite: bool = False, inputs: Collection[Path] = ()
) -> Iterator[Callable[[Prediction], None]]:
    """Claim a file as the log of one live session.

    While a spreadsheet keeps the file from being written, the rows wait in memory. Any that still
    wait at the end go into a second file beside it.

    Parameters
    ----------
    path
        A ``.csv`` or ``.jsonl`` file, or None to save nothing.
    columns
        The columns to write.
    overwrite
        Whether to replace an existing file. It keeps its content until the first row comes.
    inputs
        The session's input files, which are never replaced.

    Yields
    ------
    callable
        Writes a final prediction at once, and ignores a provisional one.

    Raises
    ------
    UsageError
        If the file has another suffix, is in use, or may not be replaced or written.
    """
    if path is None:
        yield lambda prediction: None
        return
    require_suffix(path, (".csv", ".jsonl"))
    refuse_inputs([path], inputs)
    pending: list[dict[str, Any]] = []
    started = False

    def flush() -> None:
        nonlocal started
        with suppress(FileInUse):
            append_rows(path, pending, restart=not started)
            started = True
            pending.clear()

    def append(prediction: Prediction) -> None:
        if prediction.final:
            pending.append(columns.row(prediction))
            flush()

    with output_lock(path):
        # A session cannot be repeated, so an earlier log is never replaced without `overwrite`.
        if path.exists() and path.stat().st_size and not overwrite:
            raise overwrite_error(path, "exists")
        with report_write_errors(path):
            open_text_output(path, "a").close()
        try:
            yield append
        finally:
            if pending:
                flush()
            if pending:
                rest_path = path.with_stem(f"{path.stem}-rest-{time.strftime('%Y%m%d-%H%M%S')}")
                append_rows(rest_path, pending, restart=True)
                notify(f"{path} is open in another program, so its last rows are in {rest_path}.")
