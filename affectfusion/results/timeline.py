"""`Timeline`, the sequence of predictions for one recording or several."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affectfusion.core.errors import UsageError
from affectfusion.media.paths import printable_path
from affectfusion.resolver.recordings import RecordingIndex
from affectfusion.results.columns import Columns
from affectfusion.results.correction_guard import CorrectionsGuard
from affectfusion.results.merging import merge_predictions, resample_rows
from affectfusion.results.outputs import claim_destination
from affectfusion.results.prediction import Prediction

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

# The shortest step, in seconds, that `resample` accepts.
_SHORTEST_STEP_S = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Timeline:
    """The predictions for one recording or several, by file and then by time.

    It can be iterated over and indexed. Two are equal when they would be saved as the same rows.

    Attributes
    ----------
    predictions
        The rows.
    columns
        Their layout as a table. `columns.labels` are the model's labels, and `columns.declared` has
        every column in order.
    about
        How the results were made, as their sidecar says it: the model, the settings, and each
        recording's fingerprint and path. It is empty for a table that was read without a sidecar.

    Examples
    --------
    >>> timeline = affectfusion.load().score("talk.mp4")
    >>> print(timeline.label, timeline.overall.probabilities)
    >>> table = timeline.select(person=1).resample(0.5).to_pandas()
    >>> timeline.save("talk.csv")
    """

    predictions: Sequence[Prediction]
    columns: Columns
    about: Mapping[str, Any] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Prediction]:
        return iter(self.predictions)

    def __len__(self) -> int:
        return len(self.predictions)

    def __getitem__(self, index: int) -> Prediction:
        return self.predictions[index]

    def __repr__(self) -> str:
        return f"<Timeline: {len(self)} rows of {len(self.files)} recording(s)>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Timeline) or len(self) != len(other):
            return False
        pairs = zip(self.rows(), other.rows(), strict=True)
        return all(row == other_row for row, other_row in pairs)

    @property
    def overall(self) -> Prediction:
        """All people's rows merged into one, weighted by duration and without the error rows.

        If there are only error rows, it is their merge, and has the first one's error.
        """
        return merge_predictions([row for row in self if not row.error] or self.predictions)

    @property
    def label(self) -> str | None:
        """The overall label, or None where no face was seen and no speech heard."""
        return self.overall.label

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest value of each scale, widened to take in every row's rating.

        A scale that `about` does not describe is taken to run from -1 to 1.
        """
        nominal_ranges = self.about.get("ratings", {})
        limits = {}
        for scale in self.columns.ratings:
            values = [row.ratings[scale] for row in self if scale in row.ratings]
            values += nominal_ranges.get(scale, (-1.0, 1.0))
            limits[scale] = min(values), max(values)
        return limits

    @property
    def files(self) -> dict[str, "Timeline"]:
        """Each recording's timeline, by its name."""
        return self._group_by("file")

    @property
    def people(self) -> dict[str, "Timeline"]:
        """Each person's timeline, in order of appearance. Several recordings raise an error."""
        if len({row.file for row in self}) > 1:
            raise UsageError(
                "these are the results of several recordings, in each of which person 1 is someone "
                "else. Take one with select(file=...)."
            )
        return self._group_by("person")

    def select(
        self, *, file: str | Path | None = None, person: str | int | None = None
    ) -> "Timeline":
        """Take the rows of one recording, or of one person in one recording.

        Parameters
        ----------
        file
            The recording's path, or as much of the end of its path as tells it from the others.
        person
            The person's number or name. With several recordings, `file` is needed too.

        Raises
        ------
        AffectFusionError
            If there is no such recording or person, or if several recordings fit.
        """
        selected = self
        if file is not None:
            files, name = self.files, printable_path(Path(file))
            selected = files[
                name if name in files else index_recordings(self).match_file_or_suffix(Path(file))
            ]
        if person is not None:
            people = selected.people
            if str(person) not in people:
                raise UsageError(
                    f'no person "{person}". There is: {", ".join(people) or "nobody"}.'
                )
            selected = people[str(person)]
        return selected

    def resample(self, step: float) -> "Timeline":
        """Put the rows on a regular grid, merging each column by its rule in docs/columns.md.

        Parameters
        ----------
        step
            The length of each row in seconds, at least 0.01.

        Returns
        -------
        Timeline
            A row for each person and step, from 0 to the end of the recording's last row. A step
            without a result has the status "no_signal". Error rows and pictures stay as they are.
        """
        if not (isinstance(step, Real) and _SHORTEST_STEP_S <= step < math.inf):
            raise UsageError(f"step must be {_SHORTEST_STEP_S} seconds or more, not {step!r}.")
        rows = []
        for recording in self.files.values():
            rows += resample_rows(recording.predictions, float(step))
        return replace(self, predictions=rows)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Iterate over the rows as `affectfusion score` writes them, with None for empty cells."""
        return map(self.columns.row, self)

    def to_pandas(self) -> "DataFrame":
        """Return the `rows` as a data frame."""
        import pandas

        declared = self.columns.declared
        table = pandas.DataFrame(self.rows(), columns=list(declared))
        float_names = [name for name, column in declared.items() if column.type is float]
        return table.astype(dict.fromkeys(float_names, float))

    def plot(self) -> "Figure":
        """Draw each person's probabilities and ratings over time, as a matplotlib figure."""
        from affectfusion.views.plot import plot

        return plot(self)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the rows, with `about` in a sidecar whose name is `path` plus ".json".

        Parameters
        ----------
        path
            Its suffix chooses the format: ``.csv``, ``.jsonl``, ``.parquet``, ``.rttm``, ``.eaf``,
            ``.TextGrid`` or ``.vtt``. The last three describe one recording, so for several,
            ``out.eaf`` becomes the folder ``out`` with a file for each.
        overwrite
            Without it, only what `save` wrote and nobody has changed is replaced.

        Raises
        ------
        AffectFusionError
            If the file may not be replaced, which includes results whose corrections would not fit
            these rows.
        """
        path, files = Path(path), self.files
        with claim_destination(path, [*map(Path, files)], "save", overwrite=overwrite) as claimed:
            guard = CorrectionsGuard(path, index_recordings(self), overwrite=overwrite)
            for name, recording in files.items():
                guard.check(name, recording, self.columns.labels, self.about)
            rows_by_output = defaultdict(list)
            for row in self:
                rows_by_output[claimed.output_paths[Path(row.file)]].append(row)
            claimed.write(rows_by_output or {path: []}, self.columns, self.about)

    def _group_by(self, attribute: str) -> dict[str, "Timeline"]:
        """Split the rows by an attribute's value, leaving out those that have none."""
        groups = defaultdict(list)
        for prediction in self:
            groups[getattr(prediction, attribute)].append(prediction)
        return {key: replace(self, predictions=rows) for key, rows in groups.items() if key}


def index_recordings(timeline: Timeline) -> RecordingIndex:
    """Index a timeline's recordings, so that files and sheets can be matched to them."""
    return RecordingIndex.from_results(dict.fromkeys(row.file for row in timeline), timeline.about)


def select_recording(timeline: Timeline, path: Path) -> Timeline:
    """Take the rows of the recording at `path`. Another of the same name is refused."""
    return timeline.files[index_recordings(timeline).match_file(path)]
