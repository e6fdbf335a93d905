"""A recording's predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from affectfusion.outputs.columns import Columns
from affectfusion.prediction import Prediction
from affectfusion.scoring.merging import merge

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True)
class Timeline:
    """Iterate over it for the predictions, in order of time."""

    predictions: Sequence[Prediction]
    columns: Columns

    def __iter__(self) -> Iterator[Prediction]:
        return iter(self.predictions)

    def __len__(self) -> int:
        return len(self.predictions)

    def __getitem__(self, index: int) -> Prediction:
        return self.predictions[index]

    @property
    def overall(self) -> Prediction:
        """The mean over all people and times, weighted by duration."""
        return merge([one for one in self if not one.error] or self.predictions)

    @property
    def label(self) -> str | None:
        """The overall label; None where no face was seen and no speech heard."""
        return self.overall.label

    @property
    def people(self) -> dict[str, list[Prediction]]:
        """Each person's predictions, in order of appearance."""
        people: dict[str, list[Prediction]] = {}
        for prediction in self:
            if prediction.person:
                people.setdefault(prediction.person, []).append(prediction)
        return people

    def to_pandas(self) -> "DataFrame":
        """The rows that `affectfusion score` writes."""
        import pandas

        table = pandas.DataFrame(map(self.columns.row, self), columns=list(self.columns.types))
        return table.astype(
            {name: float for name, kind in self.columns.types.items() if kind is float}
        )

    def plot(self) -> "Figure":
        """A matplotlib figure of the probabilities over time, with a panel for each person."""
        from affectfusion.outputs.plot import plot

        return plot(self)

    def save(self, path: str | Path) -> None:
        """Write the rows in the format that the suffix names."""
        from affectfusion.outputs.formats import check_output, targets, write

        files = dict.fromkeys(Path(one.file) for one in self)
        check_output(Path(path), files)
        places = targets(Path(path), files)
        for place in dict.fromkeys(places.values()):
            own = [one for one in self if places[Path(one.file)] == place]
            write(place, [Timeline(own, self.columns)])
