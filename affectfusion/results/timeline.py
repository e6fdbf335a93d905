"""The predictions for one recording, or for several."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affectfusion.core.errors import UsageError
from affectfusion.media.paths import printable
from affectfusion.resolver.recordings import Recordings
from affectfusion.results.columns import Columns
from affectfusion.results.formats import destination
from affectfusion.results.guard import CorrectionsGuard
from affectfusion.results.merging import merge, per_step
from affectfusion.results.prediction import Prediction

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_SHORTEST_STEP_S = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Timeline:
    """Iterate over it for the predictions, by file and then by time.

    Two are equal when they would be saved as the same rows. `about` says how they were made.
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
        return all(ours == theirs for ours, theirs in zip(self.rows(), other.rows(), strict=True))

    @property
    def overall(self) -> Prediction:
        """The mean over all people and times, weighted by duration."""
        return merge([one for one in self if not one.error] or self.predictions)

    @property
    def label(self) -> str | None:
        """The overall label; None where no face was seen and no speech heard."""
        return self.overall.label

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest value of each of the ratings."""
        stated, found = self.about.get("ratings", {}), {}
        for name in self.columns.ratings:
            values = [one.ratings[name] for one in self if name in one.ratings]
            values += stated.get(name, (-1.0, 1.0))
            found[name] = min(values), max(values)
        return found

    @property
    def files(self) -> dict[str, "Timeline"]:
        """Each recording's timeline."""
        return self._by("file")

    @property
    def people(self) -> dict[str, "Timeline"]:
        """Each person's timeline, in order of appearance. It is for one recording."""
        if len({one.file for one in self}) > 1:
            raise UsageError(
                "these are the results of several recordings, in each of which person 1 is someone "
                "else. Take one with select(file=...)."
            )
        return self._by("person")

    def select(
        self, *, file: str | Path | None = None, person: str | int | None = None
    ) -> "Timeline":
        """The rows of one recording, by its path or name; or of one person in one recording."""
        chosen = self
        if file is not None:
            files, name = self.files, printable(Path(file))
            chosen = files[name if name in files else recordings_of(self).of_name(Path(file))]
        if person is not None:
            people = chosen.people
            if str(person) not in people:
                raise UsageError(
                    f'no person "{person}". There is: {", ".join(people) or "nobody"}.'
                )
            chosen = people[str(person)]
        return chosen

    def resample(self, step: float) -> "Timeline":
        """A row for each person and `step` seconds. Where nothing was read it is `no_signal`."""
        if not (isinstance(step, Real) and _SHORTEST_STEP_S <= step < math.inf):
            raise UsageError(f"step must be {_SHORTEST_STEP_S} seconds or more, not {step!r}.")
        rows = (per_step(own.predictions, float(step)) for own in self.files.values())
        return replace(self, predictions=[row for own in rows for row in own])

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows that `affectfusion score` writes, with None for an empty cell."""
        return map(self.columns.row, self)

    def to_pandas(self) -> "DataFrame":
        """The `rows` as a table."""
        import pandas

        declared = self.columns.declared
        table = pandas.DataFrame(self.rows(), columns=list(declared))
        return table.astype({name: float for name, one in declared.items() if one.type is float})

    def plot(self) -> "Figure":
        """A matplotlib figure of the probabilities and ratings over time, for each person."""
        from affectfusion.views.plot import plot

        return plot(self)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the rows in the format that the suffix names, with their sidecar.

        Without `overwrite`, it replaces only what `save` wrote and nobody has changed.
        """
        files = self.files
        with destination(Path(path), [*map(Path, files)], "save", overwrite=overwrite) as claimed:
            guard = CorrectionsGuard(Path(path), recordings_of(self), overwrite=overwrite)
            for name, own in files.items():
                guard.check(name, own, self.columns.labels, self.about)
            rows = defaultdict(list)
            for one in self:
                rows[claimed.places[Path(one.file)]].append(one)
            claimed.write(rows or {Path(path): []}, self.columns, self.about)

    def _by(self, name: str) -> dict[str, "Timeline"]:
        found = defaultdict(list)
        for prediction in self:
            found[getattr(prediction, name)].append(prediction)
        return {key: replace(self, predictions=own) for key, own in found.items() if key}


def recordings_of(timeline: Timeline) -> Recordings:
    return Recordings.of_results(dict.fromkeys(row.file for row in timeline), timeline.about)


def of_recording(timeline: Timeline, path: Path) -> Timeline:
    """The rows of this very file, which a namesake's are not."""
    return timeline.files[recordings_of(timeline).of_file(path)]
