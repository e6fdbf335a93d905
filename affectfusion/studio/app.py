"""The studio's routes."""

import mimetypes
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from affectfusion.core.atomic import writing_to
from affectfusion.core.errors import UsageError
from affectfusion.face.landmarks import OUTLINES
from affectfusion.live.view import HISTORY_S
from affectfusion.media.paths import MEDIA, printable
from affectfusion.results.corrections import table_beside
from affectfusion.results.reading import read
from affectfusion.review.routes import download, review_routes
from affectfusion.serving.server import new_app
from affectfusion.studio.connection import live_routes
from affectfusion.studio.logs import logs_in
from affectfusion.studio.teaching import Teaching
from affectfusion.studio.workspace import Workspace
from affectfusion.views import scripts
from affectfusion.views.colours import colours

LARGEST_UPLOAD = 1_000_000_000
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def create_app(workspace: Workspace, largest_upload: int = LARGEST_UPLOAD) -> FastAPI:
    app = new_app()

    @app.get("/about")
    def about() -> dict[str, Any]:
        return {
            "colours": list(colours(workspace.recognizer.labels).items()),
            "branches": [branch.name for branch in workspace.recognizer.model.branches],
            "outlines": OUTLINES,
            "historySeconds": HISTORY_S,
            "largestUpload": largest_upload,
            "suffixes": sorted(MEDIA),
            "folder": printable(workspace.folder),
        }

    @app.get("/state")
    def state() -> dict[str, Any]:
        return {
            "profile": workspace.teaching.about(),
            "files": workspace.files.about(),
            "sessions": list(logs_in(workspace.live_folder)),
        }

    app.include_router(live_routes(workspace))
    app.include_router(_profile_routes(workspace.teaching))
    app.include_router(_log_routes(workspace.live_folder))
    app.include_router(_file_routes(workspace, largest_upload))
    app.include_router(review_routes(workspace.files.review, in_studio=True))
    # Windows takes these from its registry, where other programs leave wrong ones.
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/page", StaticFiles(directory=scripts.PAGE_FOLDER))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _profile_routes(teaching: Teaching) -> APIRouter:
    router = APIRouter()
    router.post("/profile/undo")(teaching.undo)
    router.post("/profile/reset")(teaching.reset)

    @router.post("/profile/switch")
    def switch(on: bool) -> None:
        teaching.on = on

    @router.get("/personal.profile")
    def profile() -> Response:
        if not teaching.profile.samples:
            raise HTTPException(404, "There is no profile yet. Calibrate first.")
        return Response(teaching.profile.to_bytes(), media_type="application/octet-stream")

    return router


def _log_routes(folder: Path) -> APIRouter:
    router = APIRouter(prefix="/sessions/{name}")

    def log(name: str) -> Path:
        if not (path := logs_in(folder).get(name)):
            raise HTTPException(404, "That session has been deleted.")
        return path

    @router.get("")
    def rows(name: str) -> Response:
        table = table_beside(path := log(name))
        return download(read(path, corrections=table if table.exists() else None), path.name)

    @router.delete("")
    def delete(name: str) -> None:
        with writing_to(path := log(name)):
            table_beside(path).unlink(missing_ok=True)
            path.unlink()

    return router


def _file_routes(workspace: Workspace, largest: int) -> APIRouter:
    router = APIRouter(prefix="/files")
    router.post("/close")(workspace.files.close)
    router.post("/delete")(workspace.files.delete)

    @router.post("")
    async def add(request: Request, name: str, own: bool = False) -> None:
        too_large = HTTPException(
            413, f"The limit is {largest / 1e6:g} MB. Open this file with `affectfusion review`."
        )
        if int(request.headers.get("content-length", 0)) > largest:
            raise too_large
        upload = workspace.scratch / secrets.token_hex(8)
        try:
            with writing_to(workspace.scratch), upload.open("wb") as file:
                async for chunk in request.stream():
                    if file.write(chunk) and file.tell() > largest:
                        raise too_large
            # Nothing tells whose file it is, unless the user says so.
            profile = workspace.teaching.applied if own else None
            recognizer = replace(workspace.recognizer, profile=profile)
            await run_in_threadpool(workspace.files.add, upload, name, recognizer)
        except BaseException as error:
            upload.unlink(missing_ok=True)
            if isinstance(error, ClientDisconnect):
                raise UsageError("the upload broke off.") from error
            raise

    return router
