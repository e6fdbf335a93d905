"""Saving a live session's rows as they come."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from affectfusion.core.atomic import InUse, writing_to
from affectfusion.core.notices import notify
from affectfusion.core.outputs import locked, refusal, refuse_inputs, require_suffix
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.tables import text_file, write_csv, write_jsonl


@contextmanager
def live_log(
    path: Path | None, columns: Columns, *, overwrite: bool = False, inputs: Collection[Path] = ()
) -> Iterator[Callable[[Prediction], None]]:
    """A function that appends each final prediction to the file, at once.

    While a spreadsheet keeps the file from being written, the rows wait. Any that still do at the
    end go into a file beside it.
    """
    if path is None:
        yield lambda prediction: None
        return
    require_suffix(path, (".csv", ".jsonl"))
    refuse_inputs([path], inputs)
    waiting: list[dict[str, Any]] = []
    begun = False

    def flush() -> None:
        nonlocal begun
        with suppress(InUse):
            _write(path, waiting, begun=begun)
            begun = True
            waiting.clear()

    def append(prediction: Prediction) -> None:
        if prediction.final:
            waiting.append(columns.row(prediction))
            flush()

    with locked(path):
        # A session cannot be run again, so not even its own command replaces its log.
        if path.exists() and path.stat().st_size and not overwrite:
            raise refusal(path, "exists")
        with writing_to(path):
            text_file(path, "a").close()
        try:
            yield append
        finally:
            if waiting:
                flush()
            if waiting:
                rest = path.with_stem(f"{path.stem}-rest-{time.strftime('%Y%m%d-%H%M%S')}")
                _write(rest, waiting, begun=False)
                notify(f"{path} is open in another program, so its last rows are in {rest}.")


def _write(path: Path, rows: Sequence[Mapping[str, Any]], *, begun: bool) -> None:
    with writing_to(path), text_file(path, "a" if begun else "w") as file:
        if path.suffix.lower() == ".jsonl":
            write_jsonl(file, rows)
        else:
            write_csv(file, rows, None if begun else rows[0])
