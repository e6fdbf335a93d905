"""Saving a live session's rows as they come."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from affectfusion.core.atomic import writing_to
from affectfusion.core.outputs import locked, refusal, refuse_inputs, require_suffix
from affectfusion.results.columns import Columns
from affectfusion.results.prediction import Prediction
from affectfusion.results.tables import text_file, write_csv, write_jsonl


@contextmanager
def live_log(
    path: Path | None, columns: Columns, *, overwrite: bool = False, inputs: Collection[Path] = ()
) -> Iterator[Callable[[Prediction], None]]:
    """A function that appends each final prediction to the file, at once."""
    if path is None:
        yield lambda prediction: None
        return
    require_suffix(path, (".csv", ".jsonl"))
    refuse_inputs([path], inputs)
    begun = False

    def append(prediction: Prediction) -> None:
        nonlocal begun
        if prediction.final:
            row = columns.row(prediction)
            with writing_to(path), text_file(path, "a" if begun else "w") as file:
                if path.suffix.lower() == ".jsonl":
                    write_jsonl(file, [row])
                else:
                    write_csv(file, [row], None if begun else row)
            begun = True

    with locked(path):
        # A session cannot be run again, so not even its own command replaces its log.
        if path.exists() and path.stat().st_size and not overwrite:
            raise refusal(path, "exists")
        with writing_to(path):
            text_file(path, "a").close()
        yield append
