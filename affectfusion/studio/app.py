"""The studio's routes."""

import asyncio
import json
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from affectfusion.core.atomic import writing_to
from affectfusion.core.errors import AffectFusionError
from affectfusion.face.landmarks import OUTLINES
from affectfusion.live.view import HISTORY_S
from affectfusion.media.content import OpenFile
from affectfusion.studio.guard import LocalOnly
from affectfusion.studio.session import Session
from affectfusion.studio.workspace import Workspace
from affectfusion.views.colours import colours
from affectfusion.views.report import report_page

LARGEST_UPLOAD = 1_000_000_000
LARGEST_MESSAGE = 2_000_000
_SEND_EVERY_S = 0.05


def create_app(workspace: Workspace, largest_upload: int = LARGEST_UPLOAD) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(LocalOnly)

    @app.get("/about")
    def about() -> dict[str, Any]:
        profile = workspace.recognizer.profile
        return {
            "colours": list(colours(workspace.recognizer.labels).items()),
            "outlines": OUTLINES,
            "historySeconds": HISTORY_S,
            "largestUpload": largest_upload,
            "samples": len(profile.samples) if profile else 0,
        }

    @app.get("/results.csv")
    def results() -> Response:
        return Response(workspace.results_csv(), media_type="text/csv")

    @app.get("/personal.profile")
    def profile() -> Response:
        if workspace.recognizer.profile is None:
            raise HTTPException(404, "There is no profile yet. Calibrate first.")
        return Response(workspace.recognizer.profile.to_bytes(), media_type="application/zip")

    @app.post("/report")
    async def report(request: Request, name: str, own: bool = False) -> HTMLResponse:
        too_large = HTTPException(
            413,
            f"The limit is {largest_upload / 1e6:g} MB. Use `affectfusion report` for this file.",
        )
        if int(request.headers.get("content-length", 0)) > largest_upload:
            raise too_large
        # It has no name on the disk, so it is gone however the studio ends.
        with tempfile.TemporaryFile() as file:
            try:
                with writing_to(Path(tempfile.gettempdir())):
                    async for chunk in request.stream():
                        if file.write(chunk) and file.tell() > largest_upload:
                            raise too_large
                upload = OpenFile(file, name)
                # Nothing tells whose file it is, unless the user says so.
                scorer = (
                    workspace.recognizer if own else replace(workspace.recognizer, profile=None)
                )
                timeline = await run_in_threadpool(scorer.score, upload, extras="aus")
            except AffectFusionError as error:
                raise HTTPException(422, str(error)) from error
        return HTMLResponse(report_page(timeline, name))

    @app.websocket("/live")
    async def live(socket: WebSocket) -> None:
        session = await run_in_threadpool(Session, workspace)
        await socket.accept()
        session.analysis.__enter__()
        sending = asyncio.create_task(_send_scenes(socket, session))
        try:
            await _listen(socket, session)
        except (ValueError, OSError, KeyError, TypeError):
            await socket.close(1003)
        finally:
            sending.cancel()
            await run_in_threadpool(session.analysis.__exit__)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _listen(socket: WebSocket, session: Session) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        if message.get("bytes") is not None:
            session.receive(message["bytes"])
            continue
        lesson = json.loads(message["text"])
        try:
            count = await run_in_threadpool(session.teach, lesson["label"], lesson["seconds"])
            await socket.send_json({"type": "taught", "samples": count})
        except AffectFusionError as error:
            await socket.send_json({"type": "taught", "error": str(error)})


async def _send_scenes(socket: WebSocket, session: Session) -> None:
    sent = None
    with suppress(WebSocketDisconnect):
        while not session.analysis.done.is_set():
            if session.analysis.view.scene is not sent:
                sent = session.analysis.view.scene
                await socket.send_json(session.state())
            await asyncio.sleep(_SEND_EVERY_S)
        await socket.close(1011)
