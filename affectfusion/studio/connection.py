"""The WebSocket of the studio's live view.

The page sends frames and audio as binary messages, which `session.py` describes, and requests to
teach the profile as JSON. The server sends JSON of two types: "scene", which is what to display,
and "taught", which answers a request.
"""

import asyncio
import json
import time
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from fastapi.concurrency import run_in_threadpool

from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.serving.guard import TOO_LATE, is_past_deadline
from affectfusion.studio.session import LiveSession
from affectfusion.studio.workspace import Workspace

# The seconds between two checks for a new scene to send.
_POLL_S = 0.05
# The seconds after which an unchanged scene is sent again, as a heartbeat for the page.
_HEARTBEAT_S = 0.5


def live_routes(workspace: Workspace) -> APIRouter:
    """Return the route `/live`, which runs one session for as long as each socket is open."""
    router = APIRouter()

    @router.websocket("/live")
    async def live(socket: WebSocket) -> None:
        session = await run_in_threadpool(LiveSession, workspace)
        await socket.accept()
        session.analysis.__enter__()
        sender = asyncio.create_task(_send_scenes(socket, session))
        try:
            with suppress(WebSocketDisconnect):
                await _receive_messages(socket, session)
        except (ValueError, OSError, KeyError, TypeError):
            await socket.close(status.WS_1003_UNSUPPORTED_DATA)
        finally:
            sender.cancel()
            await run_in_threadpool(session.analysis.__exit__)

    return router


async def _receive_messages(socket: WebSocket, session: LiveSession) -> None:
    """Pass media to the session and answer requests to teach, until the page disconnects."""
    while (message := await socket.receive())["type"] == "websocket.receive":
        if message.get("bytes") is not None:
            session.receive(message["bytes"])
            continue
        request = json.loads(message["text"])
        try:
            if is_past_deadline(request["until"]):
                raise UsageError(TOO_LATE)
            answer = await run_in_threadpool(
                session.teach, request["label"], request["seconds"], request.get("needs")
            )
        except AffectFusionError as error:
            answer = {"error": str(error)}
        await socket.send_json({"type": "taught", **answer})


async def _send_scenes(socket: WebSocket, session: LiveSession) -> None:
    """Send each new scene, and keep the session's profile up to date, while the analysis runs."""
    sent_scene, sent_at_s = None, 0.0
    with suppress(WebSocketDisconnect):
        while not session.analysis.done.is_set():
            if session.profile_is_stale:
                await run_in_threadpool(session.sync_profile)
            scene, now_s = session.analysis.view.scene, time.monotonic()
            if scene is not sent_scene or now_s - sent_at_s > _HEARTBEAT_S:
                sent_scene, sent_at_s = scene, now_s
                await socket.send_json(session.scene_message())
            await asyncio.sleep(_POLL_S)
        await socket.close(status.WS_1011_INTERNAL_ERROR)  # The analysis thread has failed.
