"""Descriptive statistics for each person: time-weighted means, deviations and shares of labels."""

from collections.abc import Collection

import numpy as np
import pandas
from pandas import DataFrame

from affectfusion.analysis.series import PERSON_KEY, find_measures, sort_and_trim
from affectfusion.core.arrays import Array


def people(rows: DataFrame, *, measures: Collection[str] | None = None) -> DataFrame:
    """Summarise each person in each recording.

    Each row is weighted by its length w. So a measure x has the mean m = sum(w x) / sum(w), and the
    standard deviation sqrt(sum(w (x - m)^2) / sum(w)).

    Parameters
    ----------
    rows
        Results, as `Timeline.to_pandas` gives them.
    measures
        The columns to summarise. By default, all that describe a person by a number.

    Returns
    -------
    DataFrame
        A row for each `file` and `person`, with these columns:

        - `seconds` with a label, and `coverage`, which is their share of the time up to the end of
          the recording's last row;
        - `seen_s` and `speaking_s`, the seconds with their face and with their voice;
        - `mostly`, their overall label, and `share_<label>`, each label's share of `seconds`;
        - `<measure>_mean` and `<measure>_sd`, and the same with `_speaking` or `_listening` after
          the measure's name.
    """
    measures = find_measures(rows, measures)
    recording_ends_s = rows.groupby("file").end.max()
    rows = sort_and_trim(rows)
    keys = rows.drop_duplicates("person_index")[PERSON_KEY].reset_index(drop=True)
    weighting = _TimeWeighting(rows, len(keys))

    has_label = rows.label.notna().to_numpy()
    is_speaking = rows.voice_label.notna().to_numpy()
    labelled_s = weighting.total(has_label)
    recording_s = np.maximum(keys.file.map(recording_ends_s), 1e-3)
    summary = {
        "seconds": labelled_s,
        "coverage": np.minimum(labelled_s / recording_s, 1),
        "seen_s": weighting.total(rows.face_label.notna().to_numpy()),
        "speaking_s": weighting.total(is_speaking),
        **_summarise_labels(rows, has_label, weighting),
    }
    states = {"": True, "_speaking": is_speaking, "_listening": ~is_speaking}
    for measure in measures:
        values = rows[measure].to_numpy(float)
        for state, in_state in states.items():
            mask = np.isfinite(values) & in_state
            means = weighting.mean(values, mask)
            variances = weighting.mean(np.square(values - means[weighting.person_indices]), mask)
            summary[f"{measure}{state}_mean"] = means
            summary[f"{measure}{state}_sd"] = np.sqrt(variances)
    return pandas.concat([keys, DataFrame(summary)], axis=1)


class _TimeWeighting:
    """Sums and means for each person, in which a row counts by its length in seconds."""

    def __init__(self, rows: DataFrame, person_count: int) -> None:
        self.person_indices = rows.person_index.to_numpy()
        self._durations_s = (rows.end - rows.start).to_numpy()
        self._person_count = person_count

    def total(self, values: Array) -> Array:
        """Integrate a value for each row over time. A mask gives the seconds where it is true."""
        return np.bincount(self.person_indices, self._durations_s * values, self._person_count)

    def mean(self, values: Array, mask: Array) -> Array:
        """Average over the rows where `mask` is true. A person without such rows gets NaN."""
        with np.errstate(invalid="ignore"):
            return self.total(np.where(mask, values, 0)) / self.total(mask)


def _summarise_labels(
    rows: DataFrame, has_label: Array, weighting: _TimeWeighting
) -> dict[str, Array]:
    """Compute the columns `mostly` and `share_<label>`."""
    labels = [name.removeprefix("p_") for name in rows if name.startswith("p_")]
    label_indices = pandas.Categorical(rows.label, labels).codes
    shares = [weighting.mean(label_indices == index, has_label) for index in range(len(labels))]
    probabilities = rows[[f"p_{label}" for label in labels]].to_numpy(float)
    mean_probabilities = [weighting.mean(column, has_label) for column in probabilities.T]
    # As in `--per file`, the overall label has the highest mean probability. If any of a
    # person's labels was edited to contradict its probabilities, it is the label with most time.
    is_edited = probabilities[range(len(rows)), label_indices] < probabilities.max(axis=1)
    has_edits = weighting.total(has_label & is_edited) > 0
    overall = np.where(has_edits, shares, mean_probabilities).argmax(axis=0)
    overall_labels = np.array(labels, object)[overall]
    overall_labels[weighting.total(has_label) == 0] = None
    return {
        "mostly": overall_labels,
        **{f"share_{label}": share for label, share in zip(labels, shares, strict=True)},
    }
