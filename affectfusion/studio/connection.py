"""The WebSocket of a live page: pictures, sound and lessons in, and scenes out."""

import asyncio
import json
import time
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool

from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.serving.guard import TOO_LATE, is_late
from affectfusion.studio.session import Session
from affectfusion.studio.workspace import Workspace

# The page takes a longer silence for a server that hangs.
_SEND_EVERY_S, _SEND_AT_LEAST_EVERY_S = 0.05, 0.5


def live_routes(workspace: Workspace) -> APIRouter:
    router = APIRouter()

    @router.websocket("/live")
    async def live(socket: WebSocket) -> None:
        session = await run_in_threadpool(Session, workspace)
        await socket.accept()
        session.analysis.__enter__()
        sending = asyncio.create_task(_send_scenes(socket, session))
        try:
            with suppress(WebSocketDisconnect):
                await _listen(socket, session)
        except (ValueError, OSError, KeyError, TypeError):
            await socket.close(1003)
        finally:
            sending.cancel()
            await run_in_threadpool(session.analysis.__exit__)

    return router


async def _listen(socket: WebSocket, session: Session) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        if message.get("bytes") is not None:
            session.receive(message["bytes"])
            continue
        lesson = json.loads(message["text"])
        try:
            if is_late(lesson["until"]):
                raise UsageError(TOO_LATE)
            answer = await run_in_threadpool(
                session.teach, lesson["label"], lesson["seconds"], lesson.get("needs")
            )
        except AffectFusionError as error:
            answer = {"error": str(error)}
        await socket.send_json({"type": "taught", **answer})


async def _send_scenes(socket: WebSocket, session: Session) -> None:
    sent, sent_at = None, 0.0
    with suppress(WebSocketDisconnect):
        while not session.analysis.done.is_set():
            if session.behind:
                await run_in_threadpool(session.catch_up)
            due = time.monotonic() - sent_at > _SEND_AT_LEAST_EVERY_S
            if due or session.analysis.view.scene is not sent:
                sent, sent_at = session.analysis.view.scene, time.monotonic()
                await socket.send_json(session.state())
            await asyncio.sleep(_SEND_EVERY_S)
        await socket.close(1011)
