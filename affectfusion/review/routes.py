"""The HTTP routes of a review, which `review` and `studio` share.

A recording's page is at /review/KEY/NUMBER/, where the key names the results, and the number is the
recording's index in them. The scripts in `views/page` call the routes under that address.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse

from affectfusion.media.paths import common_prefix_length, printable_path
from affectfusion.results.timeline import Timeline
from affectfusion.review.edits import Edit
from affectfusion.review.session import QueuePosition, Review, ReviewedRecording
from affectfusion.review.state import page_state
from affectfusion.views.pages import render_page
from affectfusion.views.report import render_recording_page


class _RequestContext(NamedTuple):
    """The review and the recording that a request is about, and whether it is coded blind."""

    review: Review
    number: int
    blind: bool

    @property
    def recording(self) -> ReviewedRecording:
        return self.review.recordings[self.number]

    @property
    def query(self) -> str:
        """The query string that keeps a linked page blind if this one is."""
        return "?blind=1" if self.blind else ""

    def state(self) -> dict[str, Any]:
        """Return the recording's `page_state`, with the numbers of edits to undo and redo."""
        edited, scales = self.review.edited(self.number), self.recording.timeline.columns.ratings
        return page_state(edited, scales, blind=self.blind) | self.review.history_sizes

    def refuse_if_blind(self) -> None:
        if self.blind:
            message = "The results hold the model's labels, which this review hides."
            raise HTTPException(403, message)


def review_routes(
    find_review: Callable[[str], Review | None], *, in_studio: bool = False
) -> APIRouter:
    """Create the routes under /review/KEY/.

    Parameters
    ----------
    find_review
        Returns the open review with a given key, or None.
    in_studio
        Whether the pages link back to the studio, and accept dropped files.
    """
    router = APIRouter(prefix="/review/{key}")

    def request_context(key: str, number: int = 0, blind: bool = False) -> _RequestContext:
        review = find_review(key)
        if not (review and 0 <= number < len(review.recordings)):
            raise HTTPException(404, "These results are not open any more.")
        return _RequestContext(review, number, blind or review.blind)

    Context = Annotated[_RequestContext, Depends(request_context)]

    @router.get("/")
    def recordings(context: Context) -> Response:
        if len(context.review.recordings) == 1:
            return RedirectResponse(f"0/{context.query}")
        return _html(_recordings_page(context))

    @router.get("/first")
    def first_unchecked(context: Context) -> RedirectResponse:
        position = context.review.next_unchecked(-1, blind=context.blind)
        rank, number, row = position or QueuePosition(rank=-1, number=0, row=0)
        return RedirectResponse(f"{number}/{context.query}#row={row}&rank={rank}")

    @router.get("/results.csv")
    def all_results(context: Context) -> Response:
        context.refuse_if_blind()
        return download_response(context.review.corrected_timeline(), "results.corrected.csv")

    @router.get("/{number}/")
    def recording(context: Context) -> Response:
        return _html(_recording_page(context, in_studio))

    # The next three routes build their own JSONResponse, because FastAPI's encoder would be slow
    # on thousands of changed rows.
    @router.post("/{number}/edits")
    def edit(context: Context, edit: Edit) -> Response:
        context.review.edit(context.number, edit, blind=context.blind)
        return JSONResponse(context.state())

    @router.post("/{number}/undo")
    def undo(context: Context, again: bool = False) -> Response:
        entry = context.review.undo(redo=again)
        return JSONResponse({**context.state(), "number": entry.number, "row": entry.row})

    @router.get("/{number}/state")
    def state(context: Context) -> Response:
        return JSONResponse(context.state())

    @router.get("/{number}/next")
    def next_unchecked(context: Context, after: int = -1) -> dict[str, int]:
        position = context.review.next_unchecked(max(after, -1), blind=context.blind)
        return position._asdict() if position else {}

    @router.post("/{number}/playable")
    def playable(context: Context, copy: bool = False) -> dict[str, Any]:
        return context.recording.media.prepare(copy=copy)

    @router.get("/{number}/media")
    def media(context: Context, copy: bool = False) -> FileResponse:
        path, media_type = context.recording.media.file(copy=copy)
        return FileResponse(path, media_type=media_type)

    @router.get("/{number}/corrections.csv")
    def corrections(context: Context) -> Response:
        table = context.review.table
        if not table.exists():
            raise HTTPException(404, "Nothing has been corrected yet.")
        return _attachment(table.read_bytes(), f"{context.recording.path.stem}.corrections.csv")

    @router.get("/{number}/results.{suffix}")
    def results(
        context: Context, suffix: Literal["csv", "jsonl", "parquet", "eaf", "TextGrid"]
    ) -> Response:
        context.refuse_if_blind()
        path = context.recording.path
        timeline = context.review.corrected_timeline(context.number)
        if suffix == "eaf":
            # An ELAN file links the recording, so it needs the path where that is now.
            rows = [replace(row, file=printable_path(path)) for row in timeline]
            timeline = replace(timeline, predictions=rows)
        return download_response(timeline, f"{path.stem}.{suffix}")

    return router


def download_response(timeline: Timeline, name: str) -> Response:
    """Send results as a file called `name`, in the format of that name's suffix."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results").with_suffix(Path(name).suffix)
        timeline.save(path)
        return _attachment(path.read_bytes(), name)


def _attachment(content: bytes, name: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(printable_path(Path(name)), safe='')}"
    return Response(content, 200, {"Content-Disposition": disposition}, "application/octet-stream")


def _html(text: str) -> HTMLResponse:
    return HTMLResponse(text.encode("utf-8", "backslashreplace"))


def _recording_page(context: _RequestContext, in_studio: bool) -> str:
    """Render a recording's report, with the data that make it editable."""
    review, recording = context.review, context.recording
    review_data = {
        "blind": context.blind,
        "alwaysBlind": review.blind,
        "number": context.number,
        "recordings": len(review.recordings),
        "table": printable_path(review.table),
        "inStudio": in_studio,
        "state": context.state(),
    }
    title, playback = printable_path(Path(recording.path.name)), recording.media.playback
    return render_recording_page(
        recording.timeline, recording.rows, title, playback, {}, review_data
    )


def _recordings_page(context: _RequestContext) -> str:
    """Render the list of the recordings, with how many of each one's rows have been checked."""
    review = context.review
    common_depth = common_prefix_length(
        recording.path.parent.parts for recording in review.recordings
    )
    recordings = [
        {
            "name": Path(*recording.path.parts[common_depth:]).as_posix(),
            "seconds": recording.duration_s,
            "error": next((row.error for row in recording.timeline if row.error), None),
            "rows": len(checked | {index for index, row in enumerate(recording.rows) if row.label}),
            "checked": len(checked),
        }
        for recording, checked in zip(review.recordings, review.checked_rows(), strict=True)
    ]
    return render_page(
        "recordings.html",
        recordings=recordings,
        table=review.table,
        blind=context.blind,
        query=context.query,
    )
