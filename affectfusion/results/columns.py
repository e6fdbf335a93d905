"""The layout of a table of results, and the conversion of a prediction to its row and back."""

import math
import re
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from affectfusion.core.branches import BUILT_IN_BRANCHES, FACE, Branch, with_built_in
from affectfusion.core.errors import UsageError
from affectfusion.results import schema
from affectfusion.results.prediction import Gesture, Prediction, label_cells, with_stated_labels
from affectfusion.results.schema import Column

# The columns that hold the attribute of a prediction with the same name.
_ATTRIBUTES = ("file", "person", "start", "end", "confidence", "status", "error", "final")
# One entry of the `events` column, such as "nod 1.10-1.40": its kind, start and end.
_EVENT = re.compile(r"(\w[^;]*?) (-?\d+\.\d+)-(-?\d+\.\d+)")


@dataclass(frozen=True)
class Columns:
    """The columns that a table of results has.

    Attributes
    ----------
    labels
        The model's labels, each of which has a `p_<label>` column.
    experts
        The experts' names. They have columns if `groups` has "experts" or "embeddings".
    groups
        The names of the optional column groups that the table has, in order: "branches",
        "experts", "embeddings", or keys of `schema.COLUMN_GROUPS`. Some are asked for by `--with`,
        and others, such as "overlap" and "corrected", are added automatically.
    user_columns
        The names of the user's own columns, which are copied as text from the file of intervals,
        or were added to saved results.
    ratings
        The model's continuous scales, such as "valence".
    branches
        The model's branches, each of which has a column for its label.
    """

    labels: tuple[str, ...]
    experts: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    user_columns: tuple[str, ...] = ()
    ratings: tuple[str, ...] = ()
    branches: tuple[Branch, ...] = BUILT_IN_BRANCHES

    @classmethod
    def from_header(
        cls, names: Sequence[str], ratings: Collection[str] = (), branches: Iterable[Branch] = ()
    ) -> "Columns":
        """Infer a table's layout. Headings that are not recognised become the user's columns.

        Parameters
        ----------
        names
            A table's headings.
        ratings
            The model's own scales. Only a sidecar can tell them from the user's columns.
        branches
            The sidecar's branches. Without them, an added branch is recognised only where it has
            both a label and probabilities, since `NAME_label` alone may be the user's column.
        """
        labels = tuple(name.removeprefix("p_") for name in names if name.startswith("p_"))
        sources = _branch_and_expert_names(names, labels)
        branches = with_built_in([*_labelled_branches(sources, names), *branches])
        branch_names = {branch.name for branch in branches}
        experts = tuple(source for source in sources if source not in branch_names)
        layout = cls(labels, experts, branches=branches)
        group_by_column: dict[str, str] = {}
        for group, columns in layout._columns_by_group.items():
            group_by_column |= dict.fromkeys(columns, group)
        groups = dict.fromkeys(group_by_column[name] for name in names if name in group_by_column)
        scales = tuple(name for name in names if name in (*schema.SCALES, *ratings))
        layout = replace(layout, groups=tuple(groups), ratings=scales)
        return replace(
            layout, user_columns=tuple(name for name in names if name not in layout.declared)
        )

    @cached_property
    def label_columns(self) -> list[str]:
        """The columns that hold a label: the fused one, and each branch's."""
        return ["label", *(branch.label_column for branch in self.branches)]

    @cached_property
    def declared(self) -> dict[str, Column]:
        """Every column's type, merge rule and unit, by its name, in the table's order."""
        optional: dict[str, Column] = {}
        for group in self.groups:
            optional |= self._columns_by_group[group]
        return {
            **schema.BEFORE_PROBABILITIES,
            **self._probability_columns(""),
            **{branch.label_column: schema.LABEL for branch in self.branches},
            **schema.AFTER_BRANCH_LABELS,
            **optional,
            **dict.fromkeys(self._rating_columns, schema.RATING),
            **dict.fromkeys(self.user_columns, schema.TEXT_COLUMN),
        }

    def row(self, prediction: Prediction) -> dict[str, Any]:
        """Convert a prediction to its cells, rounded for saving, with None for an empty cell."""
        values = {name: getattr(prediction, name) for name in _ATTRIBUTES}
        values.update(label_cells(prediction))
        values.update({**prediction.details, **prediction.carried})
        values.update(zip(schema.BOX, prediction.box or (), strict=False))
        values["events"] = "; ".join(
            f"{kind} {start:.2f}-{end:.2f}" for kind, start, end in prediction.events
        )
        values.update({f"p_{label}": p for label, p in prediction.probabilities.items()})
        for source, posteriors in {**prediction.branches, **prediction.experts}.items():
            values.update({f"{source}_p_{label}": p for label, p in posteriors.items()})
        for column, (branch, scale) in self._rating_columns.items():
            ratings = prediction.branch_ratings.get(branch, {}) if branch else prediction.ratings
            values[column] = ratings.get(scale)
        for expert, embedding in prediction.embeddings.items():
            values[f"{expert}_embedding"] = embedding
        return {name: _to_cell(values.get(name), column) for name, column in self.declared.items()}

    def prediction(self, row: Mapping[str, Any]) -> Prediction:
        """Convert parsed cells to a prediction. `row` must leave out the cells that are empty."""

        def pick(column_by_key: Mapping[str, str]) -> dict[str, Any]:
            return {key: row[column] for key, column in column_by_key.items() if column in row}

        def probabilities(prefix: str) -> dict[str, float]:
            return pick({label: f"{prefix}p_{label}" for label in self.labels})

        def ratings(prefix: str) -> dict[str, float]:
            scales = (scale for scale in self.ratings if prefix + scale in self._rating_columns)
            return pick({scale: prefix + scale for scale in scales})

        branches = {branch.name: probabilities(branch.prefix) for branch in self.branches}
        experts = {name: probabilities(f"{name}_") for name in self.experts}
        branch_ratings = {branch.name: ratings(branch.prefix) for branch in self.branches}
        embeddings = pick({name: f"{name}_embedding" for name in self.experts})
        events = _EVENT.findall(row.get("events", ""))
        has_box = schema.BOX.keys() <= row.keys()
        prediction = Prediction(
            row["file"],
            row.get("person"),
            row.get("start"),
            row.get("end"),
            probabilities(""),
            branches={name: values for name, values in branches.items() if values},
            experts={name: values for name, values in experts.items() if values},
            box=tuple(row[name] for name in schema.BOX) if has_box else None,
            details={name: value for name, value in row.items() if name in schema.DETAILS},
            events=tuple(Gesture(kind, float(start), float(end)) for kind, start, end in events),
            error=row.get("error"),
            final=row.get("final", True),
            embeddings={name: np.array(values, np.float32) for name, values in embeddings.items()},
            carried={name: row[name] for name in self.user_columns if name in row},
            ratings=ratings(""),
            branch_ratings={name: values for name, values in branch_ratings.items() if values},
        )
        labels = {column: row[column] for column in self.label_columns if column in row}
        return with_stated_labels(prediction, labels)

    @cached_property
    def _rating_columns(self) -> dict[str, tuple[str | None, str]]:
        """Each column of a rating, with its branch (None for the fused value) and its scale."""
        columns: dict[str, tuple[str | None, str]] = {name: (None, name) for name in self.ratings}
        if "branches" in self.groups:
            for branch in self.branches:
                columns |= {branch.prefix + name: (branch.name, name) for name in self.ratings}
        return columns

    @cached_property
    def _columns_by_group(self) -> dict[str, dict[str, Column]]:
        """The columns of every optional group, whether or not this table has it."""
        return {
            "branches": self._probability_columns(*(branch.prefix for branch in self.branches)),
            "experts": self._probability_columns(*(f"{name}_" for name in self.experts)),
            "embeddings": {f"{name}_embedding": schema.EMBEDDING for name in self.experts},
            **schema.COLUMN_GROUPS,
        }

    def _probability_columns(self, *prefixes: str) -> dict[str, Column]:
        names = (f"{prefix}p_{label}" for prefix, label in product(prefixes, self.labels))
        return dict.fromkeys(names, schema.PROBABILITY)


def is_results_header(names: Container[str]) -> bool:
    """Return whether lower-case headings are those of results, rather than of a user's sheet."""
    return FACE.label_column in names


def _branch_and_expert_names(headings: Iterable[str], labels: Iterable[str]) -> list[str]:
    """List each NAME that has a `NAME_p_<label>` or `NAME_embedding` column."""
    endings = [*(f"_p_{label}" for label in labels), "_embedding"]
    names = (
        heading.removesuffix(ending)
        for heading, ending in product(headings, endings)
        if heading.endswith(ending)
    )
    return list(dict.fromkeys(names))


def _labelled_branches(names: Iterable[str], headings: Collection[str]) -> list[Branch]:
    """Return a `Branch` for each name that has a `NAME_label` heading, which no expert has."""
    branches = []
    for name in names:
        with suppress(UsageError):  # An expert's name may be invalid for a branch.
            if (branch := Branch(name)).label_column in headings:
                branches.append(branch)
    return branches


def _to_cell(value: Any, column: Column) -> Any:
    """Round times to 3 decimals and other numbers to 6. Empty text becomes None."""
    if isinstance(value, np.ndarray):
        return [round(number, 6) if math.isfinite(number) else None for number in value.tolist()]
    if isinstance(value, float):
        is_time = column.merge in (schema.Merge.FIRST, schema.Merge.LAST)
        return round(value, 3 if is_time else 6)
    return None if value == "" else value
