"""A table's layout, and the way from a prediction to its row and back."""

import math
import re
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from affectfusion.core.branches import BUILT_IN_BRANCHES, FACE, Branch, with_built_in
from affectfusion.core.errors import UsageError
from affectfusion.results import schema
from affectfusion.results.prediction import Gesture, Prediction, label_cells, with_stated_labels
from affectfusion.results.schema import Column

# The columns that hold the attribute of a prediction with the same name.
_ATTRIBUTES = ("file", "person", "start", "end", "confidence", "status", "error", "final")
_EVENT = re.compile(r"(\w[^;]*?) (-?\d+\.\d+)-(-?\d+\.\d+)")


@dataclass(frozen=True)
class Columns:
    """`extras` are those of `--with`, and "speaker" or "final". `carried` are the user's own.
    `ratings` are the model's continuous scales, and `branches` its branches."""

    labels: tuple[str, ...]
    experts: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()
    ratings: tuple[str, ...] = ()
    branches: tuple[Branch, ...] = BUILT_IN_BRANCHES

    @classmethod
    def of_header(
        cls, names: Sequence[str], ratings: Collection[str] = (), branches: Iterable[Branch] = ()
    ) -> "Columns":
        """Infer the layout that has all these columns.

        Parameters
        ----------
        names
            A table's headings.
        ratings
            The model's own scales. Only a sidecar can tell them from the user's columns.
        branches
            The sidecar's branches. Without it, an added branch is recognised only where it has
            both a label and probabilities, since `NAME_label` alone may be the user's column.
        """
        labels = tuple(name.removeprefix("p_") for name in names if name.startswith("p_"))
        endings = (*(f"_p_{label}" for label in labels), "_embedding")
        owners = [n.removesuffix(end) for n in names for end in endings if n.endswith(end)]
        owners = list(dict.fromkeys(owners))
        branches = with_built_in([*_labelled_branches(owners, names), *branches])
        experts = [owner for owner in owners if all(owner != branch.name for branch in branches)]
        plain = cls(labels, tuple(experts), branches=branches)
        group_of = {name: extra for extra, group in plain._groups.items() for name in group}
        extras = tuple(dict.fromkeys(group_of[name] for name in names if name in group_of))
        rated = tuple(name for name in names if name in (*schema.SCALES, *ratings))
        ours = replace(plain, extras=extras, ratings=rated)
        return replace(ours, carried=tuple(name for name in names if name not in ours.declared))

    @cached_property
    def label_columns(self) -> list[str]:
        """The columns that hold a label: the fused one, and each branch's."""
        return ["label", *(branch.label_column for branch in self.branches)]

    @cached_property
    def declared(self) -> dict[str, Column]:
        """Each column, in order."""
        return {
            **schema.BEFORE_PROBABILITIES,
            **self._probabilities(""),
            **{branch.label_column: schema.LABEL for branch in self.branches},
            **schema.AFTER_BRANCH_LABELS,
            **{name: one for extra in self.extras for name, one in self._groups[extra].items()},
            **dict.fromkeys(self._rated, schema.RATING),
            **dict.fromkeys(self.carried, schema.WORD),
        }

    def row(self, prediction: Prediction) -> dict[str, Any]:
        """Every column's value, None where there is none."""
        values = {name: getattr(prediction, name) for name in _ATTRIBUTES}
        values.update(label_cells(prediction))
        values.update({**prediction.details, **prediction.carried})
        values.update(zip(schema.BOX, prediction.box or (), strict=False))
        values["events"] = "; ".join(
            f"{kind} {start:.2f}-{end:.2f}" for kind, start, end in prediction.events
        )
        parts = {**prediction.branches, **prediction.experts}
        values.update({f"p_{label}": p for label, p in prediction.probabilities.items()})
        for name, part in parts.items():
            values.update({f"{name}_p_{label}": p for label, p in part.items()})
        for column, (branch, scale) in self._rated.items():
            ratings = prediction.branch_ratings.get(branch, {}) if branch else prediction.ratings
            values[column] = ratings.get(scale)
        values.update({f"{name}_embedding": one for name, one in prediction.embeddings.items()})
        return {name: _tidy(values.get(name), column) for name, column in self.declared.items()}

    def prediction(self, row: Mapping[str, Any]) -> Prediction:
        """The reverse of `row`. Cells without a value are left out of it."""

        def found(names: Mapping[str, str]) -> dict[str, Any]:
            return {key: row[name] for key, name in names.items() if name in row}

        def part(prefix: str) -> dict[str, float]:
            return found({label: f"{prefix}p_{label}" for label in self.labels})

        def rated(prefix: str) -> dict[str, float]:
            return found(
                {name: prefix + name for name in self.ratings if prefix + name in self._rated}
            )

        posteriors = {branch.name: part(branch.prefix) for branch in self.branches}
        branch_ratings = {branch.name: rated(branch.prefix) for branch in self.branches}
        embeddings = found({name: f"{name}_embedding" for name in self.experts})
        events = _EVENT.findall(row.get("events", ""))
        prediction = Prediction(
            row["file"],
            row.get("person"),
            row.get("start"),
            row.get("end"),
            part(""),
            branches={name: values for name, values in posteriors.items() if values},
            experts={name: own for name in self.experts if (own := part(f"{name}_"))},
            box=tuple(row[n] for n in schema.BOX) if schema.BOX.keys() <= row.keys() else None,
            details={name: value for name, value in row.items() if name in schema.DETAILS},
            events=tuple(Gesture(kind, float(start), float(end)) for kind, start, end in events),
            error=row.get("error"),
            final=row.get("final", True),
            embeddings={name: np.array(one, np.float32) for name, one in embeddings.items()},
            carried={name: row[name] for name in self.carried if name in row},
            ratings=rated(""),
            branch_ratings={name: values for name, values in branch_ratings.items() if values},
        )
        labels = {column: row[column] for column in self.label_columns if column in row}
        return with_stated_labels(prediction, labels)

    @cached_property
    def _rated(self) -> dict[str, tuple[str | None, str]]:
        """Each column of a rating, with its branch (None for the fused value) and its scale."""
        columns: dict[str, tuple[str | None, str]] = {name: (None, name) for name in self.ratings}
        for branch in self.branches if "branches" in self.extras else ():
            columns.update({branch.prefix + name: (branch.name, name) for name in self.ratings})
        return columns

    @cached_property
    def _groups(self) -> dict[str, dict[str, Column]]:
        return {
            "branches": self._probabilities(*(branch.prefix for branch in self.branches)),
            "experts": self._probabilities(*(f"{name}_" for name in self.experts)),
            "embeddings": {f"{name}_embedding": schema.EMBEDDING for name in self.experts},
            **schema.GROUPS,
        }

    def _probabilities(self, *prefixes: str) -> dict[str, Column]:
        names = (f"{prefix}p_{label}" for prefix in prefixes for label in self.labels)
        return dict.fromkeys(names, schema.PROBABILITY)


def is_results_header(names: Container[str]) -> bool:
    """Tell a table that `score` wrote from a user's own sheet, by its lower-case headings."""
    return FACE.label_column in names


def _labelled_branches(owners: Iterable[str], headings: Collection[str]) -> list[Branch]:
    """Find the branches among the owners of probabilities: an expert has no column for a label."""
    branches = []
    for name in owners:
        with suppress(UsageError):  # Not every expert's name would do for a branch.
            if (branch := Branch(name)).label_column in headings:
                branches.append(branch)
    return branches


def _tidy(value: Any, column: Column) -> Any:
    if isinstance(value, np.ndarray):
        return [round(one, 6) if math.isfinite(one) else None for one in value.tolist()]
    if isinstance(value, float):
        return round(value, 3 if column.merge in (schema.Merge.FIRST, schema.Merge.LAST) else 6)
    return None if value == "" else value
