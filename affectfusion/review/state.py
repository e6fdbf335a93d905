"""What the page must know of the corrections, as the JSON that it is sent after every edit."""

from typing import Any

from affectfusion.review.edits import EditedRecording
from affectfusion.views.contents import people, verdict


def page_state(recording: EditedRecording, *, blind: bool) -> dict[str, Any]:
    """Describe all that differs from the results: the rows' "changes", and the "people"."""
    changes = {}
    for index, row in enumerate(recording.edited_rows):
        if row is not recording.scored_rows[index]:
            changes[index] = verdict(row)
            if blind and changes[index]["mark"] != "unusable":
                correction = recording.row_corrections.get(index)
                label = correction.label if correction else ""
                changes[index] |= {"label": label or None, "mark": "coded" if label else None}
    return {"changes": changes, "people": people(recording.edited_rows, blind=blind)}
