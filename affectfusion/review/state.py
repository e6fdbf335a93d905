"""What the page must know of the corrections, as the JSON that it is sent after every edit."""

from collections.abc import Sequence
from typing import Any

from affectfusion.results.correction_overlaps import join_overlaps
from affectfusion.results.prediction import Prediction
from affectfusion.review.edits import EditedRecording
from affectfusion.views.contents import describe_findings, editable_fields, people


def page_state(recording: EditedRecording, scales: Sequence[str], *, blind: bool) -> dict[str, Any]:
    """Describe all that differs from the scored results.

    Parameters
    ----------
    recording
        The rows and their corrections.
    scales
        The order in which a row's ratings are listed.
    blind
        Whether to leave out all that the model found.

    Returns
    -------
    dict
        "changes" has the `editable_fields` of each corrected row, by its index. Where edits have
        laid a person's rows over each other, "joined" has the stretches that the export has in
        their place, each with the indices of its "sources". "people" counts each moment once.
    """
    rows = _without_findings(recording) if blind else recording.edited_rows
    describe = _describe_code if blind else editable_fields
    changes = {
        index: describe(row)
        for index, row in enumerate(rows)
        if recording.edited_rows[index] is not recording.scored_rows[index]
    }

    stretches = join_overlaps(recording.scored_rows, rows)
    joined = []
    for row, sources, conflict in stretches:
        if len(sources) == 1 and row is rows[sources[0]]:
            continue
        fields = describe(row) if blind else describe_findings(row, recording.labels, scales)
        if conflict:
            fields["mark"] = "conflict"
        joined.append({**fields, "sources": sources, "conflict": conflict})

    # Sorting by the scored rows keeps the people in their places when a boundary moves.
    exported = [stretch.row for stretch in sorted(stretches, key=lambda part: min(part.sources))]
    return {"changes": changes, "joined": joined, "people": people(exported, blind=blind)}


def _without_findings(recording: EditedRecording) -> list[Prediction]:
    """Rebuild the edited rows from only who, when, and what the user coded.

    Nothing that is computed from these can then give the model away. The user's label is always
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


def _describe_code(row: Prediction) -> dict[str, Any]:
    """Describe a row of `_without_findings`, whose label the page shows as "coded"."""
    return editable_fields(row) | ({"mark": "coded"} if row.label else {})
