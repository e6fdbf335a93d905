"""The state of a recording's corrections, as the JSON that the page gets after every edit."""

from collections.abc import Sequence
from typing import Any

from affectfusion.results.correction_overlaps import join_overlaps
from affectfusion.results.prediction import Prediction
from affectfusion.review.edits import EditedRecording
from affectfusion.views.contents import describe_people, describe_prediction, editable_fields


def page_state(recording: EditedRecording, scales: Sequence[str], *, blind: bool) -> dict[str, Any]:
    """Describe all that differs from the scored results.

    Parameters
    ----------
    recording
        The rows and their corrections.
    scales
        The order in which a row's ratings are listed.
    blind
        Whether to leave out the model's predictions, for blind coding.

    Returns
    -------
    dict
        "changes" has the `editable_fields` of each corrected row, by its index. If edits have made
        a person's rows overlap, "joined" has the non-overlapping rows that replace them in an
        export, each with the indices of its "sources". "people" summarises the exported rows.
    """
    rows = _blind_rows(recording) if blind else recording.edited_rows
    describe = _describe_blind_row if blind else editable_fields
    changes = {
        index: describe(row)
        for index, row in enumerate(rows)
        if recording.edited_rows[index] is not recording.scored_rows[index]
    }

    parts = join_overlaps(recording.scored_rows, rows)
    joined = []
    for row, sources, conflict in parts:
        if len(sources) == 1 and row is rows[sources[0]]:
            continue
        fields = describe(row) if blind else describe_prediction(row, recording.labels, scales)
        if conflict:
            fields["mark"] = "conflict"
        joined.append({**fields, "sources": sources, "conflict": conflict})

    # Sorting by the scored rows keeps the people in their places when a boundary moves.
    exported = [part.row for part in sorted(parts, key=lambda part: min(part.sources))]
    return {"changes": changes, "joined": joined, "people": describe_people(exported, blind=blind)}


def _blind_rows(recording: EditedRecording) -> list[Prediction]:
    """Rebuild the edited rows with only their person, their times and the user's own label.

    Nothing that is computed from these can then reveal a prediction. The user's label is always
    "relabelled", since "confirmed" would say that the model agrees.
    """
    rows = []
    for index, row in enumerate(recording.edited_rows):
        correction = recording.row_corrections.get(index)
        probabilities, details = {}, {}
        if row.details.get("corrected") == "unusable":
            details["corrected"] = "unusable"
        elif correction and correction.label:
            probabilities[correction.label] = 1.0
            details["corrected"] = "relabelled"
        rows.append(Prediction(row.file, row.person, *row.span, probabilities, details=details))
    return rows


def _describe_blind_row(row: Prediction) -> dict[str, Any]:
    """Describe a row of `_blind_rows`, whose label the page shows as "coded"."""
    return editable_fields(row) | ({"mark": "coded"} if row.label else {})
