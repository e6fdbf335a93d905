"""The review's routes. A page is at /review/KEY/NUMBER/, where the key names the results."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse

from affectfusion.media.paths import printable, shared_parts
from affectfusion.results.timeline import Timeline
from affectfusion.review.edits import Edit
from affectfusion.review.work import Review
from affectfusion.views.contents import people, verdict
from affectfusion.views.pages import page
from affectfusion.views.report import report_page


class _At(NamedTuple):
    review: Review
    number: int
    blind: bool


def review_routes(find: Callable[[str], Review | None], *, in_studio: bool = False) -> APIRouter:
    router = APIRouter(prefix="/review/{key}")

    def asked(key: str, number: int = 0, blind: bool = False) -> _At:
        if not ((review := find(key)) and 0 <= number < len(review.items)):
            raise HTTPException(404, "These results are not open any more.")
        return _At(review, number, blind or review.blind)

    At = Annotated[_At, Depends(asked)]

    @router.get("/")
    def recordings(at: At) -> Response:
        if len(at.review.items) == 1:
            return RedirectResponse(f"0/{_query(at)}")
        return _html(_listing(at))

    @router.get("/first")
    def first(at: At) -> RedirectResponse:
        rank, number, row = at.review.next(-1, blind=at.blind) or (-1, 0, 0)
        return RedirectResponse(f"{number}/{_query(at)}#row={row}&rank={rank}")

    @router.get("/results.csv")
    def all_results(at: At) -> Response:
        return download(_sighted(at).corrected(), "results.corrected.csv")

    @router.get("/{number}/")
    def recording(at: At) -> Response:
        review, item = at.review, at.review.items[at.number]
        about = {
            "blind": at.blind,
            "alwaysBlind": review.blind,
            "number": at.number,
            "recordings": len(review.items),
            "table": printable(review.table),
            "inStudio": in_studio,
            "state": _state(at),
        }
        name, playback = printable(Path(item.path.name)), item.source.playback
        return _html(report_page(item.timeline, item.rows, name, playback, {}, about))

    # These make their own responses, since FastAPI would walk through thousands of changes.
    @router.post("/{number}/edits")
    def edit(at: At, edit: Edit) -> Response:
        at.review.edit(at.number, edit, blind=at.blind)
        return JSONResponse(_state(at))

    @router.post("/{number}/undo")
    def undo(at: At, again: bool = False) -> Response:
        step = at.review.undo(again=again)
        return JSONResponse({**_state(at), "number": step.number, "row": step.row})

    @router.get("/{number}/state")
    def state(at: At) -> Response:
        return JSONResponse(_state(at))

    @router.get("/{number}/next")
    def next_row(at: At, after: int = -1) -> dict[str, int]:
        found = at.review.next(max(after, -1), blind=at.blind)
        return dict(zip(("rank", "number", "row"), found or (), strict=False))

    @router.post("/{number}/playable")
    def playable(at: At, copy: bool = False) -> dict[str, Any]:
        return at.review.items[at.number].source.prepare(copy=copy)

    @router.get("/{number}/media")
    def media(at: At, copy: bool = False) -> FileResponse:
        path, media_type = at.review.items[at.number].source.file(copy=copy)
        return FileResponse(path, media_type=media_type)

    @router.get("/{number}/corrections.csv")
    def corrections(at: At) -> Response:
        if not at.review.table.exists():
            raise HTTPException(404, "Nothing has been corrected yet.")
        name = f"{at.review.items[at.number].path.stem}.corrections.csv"
        return _attached(at.review.table.read_bytes(), name)

    @router.get("/{number}/results.{suffix}")
    def results(at: At, suffix: Literal["csv", "jsonl", "parquet", "eaf", "TextGrid"]) -> Response:
        item = at.review.items[at.number]
        timeline = _sighted(at).corrected(at.number)
        if suffix == "eaf":  # It links the recording.
            rows = [replace(row, file=printable(item.path)) for row in timeline]
            timeline = replace(timeline, predictions=rows)
        return download(timeline, f"{item.path.stem}.{suffix}")

    return router


def download(timeline: Timeline, name: str) -> Response:
    """In the format that the name's suffix says."""
    with tempfile.TemporaryDirectory() as folder:
        timeline.save(path := Path(folder, "results").with_suffix(Path(name).suffix))
        return _attached(path.read_bytes(), name)


def _attached(content: bytes, name: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(printable(Path(name)), safe='')}"
    return Response(content, 200, {"Content-Disposition": disposition}, "application/octet-stream")


def _html(text: str) -> HTMLResponse:
    return HTMLResponse(text.encode("utf-8", "backslashreplace"))


def _query(at: _At) -> str:
    return "?blind=1" * at.blind


def _sighted(at: _At) -> Review:
    if at.blind:
        raise HTTPException(403, "The results hold the model's labels, which this review hides.")
    return at.review


def _state(at: _At) -> dict[str, Any]:
    """All that differs from the results."""
    draft, changes = at.review.draft(at.number), {}
    for index, (old, new) in enumerate(zip(draft.rows, draft.shown, strict=True)):
        if new is not old:
            changes[index] = own = verdict(new)
            if at.blind and own["mark"] != "unusable":
                label = draft.reached[index].label if index in draft.reached else ""
                own |= {"label": label or None, "mark": "coded" if label else None}
    return {"changes": changes, "people": people(draft.shown, blind=at.blind), **at.review.steps}


def _listing(at: _At) -> str:
    items = at.review.items
    shared = shared_parts(item.path.parent.parts for item in items)
    recordings = [
        {
            "name": Path(*item.path.parts[shared:]).as_posix(),
            "seconds": max(one.span[1] for one in item.timeline),
            "error": next((one.error for one in item.timeline if one.error), None),
            "rows": sum(bool(row.label) or index in own for index, row in enumerate(item.rows)),
            "checked": len(own),
        }
        for item, own in zip(items, at.review.checked(), strict=True)
    ]
    table, query = at.review.table, _query(at)
    return page("recordings.html", recordings=recordings, table=table, blind=at.blind, query=query)
