"""The studio's HTTP application: its routes, and the static files of its page."""

import mimetypes
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from affectfusion.core.atomic import report_write_errors
from affectfusion.core.errors import UsageError
from affectfusion.face.landmarks import OUTLINES
from affectfusion.live.view import HISTORY_S
from affectfusion.media.paths import MEDIA_SUFFIXES, printable_path
from affectfusion.results.correction_table import default_corrections_path
from affectfusion.results.reading import read
from affectfusion.review.routes import download_response, review_routes
from affectfusion.serving.server import create_base_app
from affectfusion.studio.connection import live_routes
from affectfusion.studio.logs import list_live_logs
from affectfusion.studio.profile_editor import ProfileEditor
from affectfusion.studio.workspace import Workspace
from affectfusion.views import scripts
from affectfusion.views.colours import label_colours

MAX_UPLOAD_BYTES = 1_000_000_000
# Windows takes media types from its registry, where other programs leave wrong ones.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def create_app(workspace: Workspace, max_upload_bytes: int = MAX_UPLOAD_BYTES) -> FastAPI:
    """Build the application, which `serving.server.serve` guards and runs."""
    app = create_base_app()

    @app.get("/about")
    def config() -> dict[str, Any]:
        """Return what does not change while the studio runs. The page reads it once."""
        return {
            "colours": list(label_colours(workspace.recognizer.labels).items()),
            "branches": [branch.name for branch in workspace.recognizer.model.branches],
            "outlines": OUTLINES,
            "historySeconds": HISTORY_S,
            "maxUploadBytes": max_upload_bytes,
            "suffixes": sorted(MEDIA_SUFFIXES),
            "folder": printable_path(workspace.folder),
        }

    @app.get("/state")
    def state() -> dict[str, Any]:
        """Return the profile, the files and the saved live sessions. The page polls this."""
        return {
            "profile": workspace.profile_editor.to_json(),
            "files": workspace.files.to_json(),
            "sessions": list(list_live_logs(workspace.live_folder)),
        }

    app.include_router(live_routes(workspace))
    app.include_router(_profile_routes(workspace.profile_editor))
    app.include_router(_session_log_routes(workspace.live_folder))
    app.include_router(_file_routes(workspace, max_upload_bytes))
    app.include_router(review_routes(workspace.files.find_review, in_studio=True))
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/page", StaticFiles(directory=scripts.PAGE_FOLDER))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _profile_routes(editor: ProfileEditor) -> APIRouter:
    router = APIRouter()
    router.post("/profile/undo")(editor.undo)
    router.post("/profile/reset")(editor.reset)

    @router.post("/profile/switch")
    def switch(on: bool) -> None:
        editor.enabled = on

    @router.get("/personal.profile")
    def download_profile() -> Response:
        if not editor.profile.samples:
            raise HTTPException(404, "There is no profile yet. Calibrate first.")
        return Response(editor.profile.to_bytes(), media_type="application/octet-stream")

    return router


def _session_log_routes(folder: Path) -> APIRouter:
    router = APIRouter(prefix="/sessions/{name}")

    def find_log(name: str) -> Path:
        path = list_live_logs(folder).get(name)
        if path is None:
            raise HTTPException(404, "That session has been deleted.")
        return path

    @router.get("")
    def download_log(name: str) -> Response:
        """Return a live session's rows, with its corrections applied."""
        path = find_log(name)
        corrections = default_corrections_path(path)
        timeline = read(path, corrections=corrections if corrections.exists() else None)
        return download_response(timeline, path.name)

    @router.delete("")
    def delete_log(name: str) -> None:
        path = find_log(name)
        with report_write_errors(path):
            default_corrections_path(path).unlink(missing_ok=True)
            path.unlink()

    return router


def _file_routes(workspace: Workspace, max_bytes: int) -> APIRouter:
    router = APIRouter(prefix="/files")
    router.post("/close")(workspace.files.close)
    router.post("/delete")(workspace.files.delete)

    @router.post("")
    async def upload_file(
        request: Request, name: str, use_profile: Annotated[bool, Query(alias="own")] = False
    ) -> None:
        """Store the request's body as a file, and queue it for scoring."""
        too_large = HTTPException(
            413, f"The limit is {max_bytes / 1e6:g} MB. Open this file with `affectfusion review`."
        )
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise too_large
        upload = workspace.scratch / secrets.token_hex(8)
        try:
            with report_write_errors(workspace.scratch), upload.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
                    if file.tell() > max_bytes:
                        raise too_large
            # The profile is applied only if the user has marked the file as being of themselves.
            profile = workspace.profile_editor.active_profile if use_profile else None
            recognizer = replace(workspace.recognizer, profile=profile)
            await run_in_threadpool(workspace.files.add, upload, name, recognizer)
        except BaseException as error:
            upload.unlink(missing_ok=True)
            if isinstance(error, ClientDisconnect):
                raise UsageError("the upload broke off.") from error
            raise

    return router
