"""Running an app on loopback."""

import secrets
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from platformdirs import user_state_path

from affectfusion.core.atomic import writing_to
from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.serving.guard import Guard

LARGEST_MESSAGE = 2_000_000


def new_app() -> FastAPI:
    """One that passes our errors on to the page."""
    app = FastAPI(openapi_url=None)

    @app.exception_handler(AffectFusionError)
    def explain(request: Request, error: AffectFusionError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    return app


def listener_on(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(
            f"port {port} cannot be used ({error.strerror}). Try another --port."
        ) from error


def serve(
    app: FastAPI, listener: socket.socket, announce: Callable[[str], None], *, browser: bool
) -> None:
    """Until Ctrl-C. `announce` is given the address."""
    guard, home = Guard(app, token := _token()), f"http://127.0.0.1:{listener.getsockname()[1]}"
    announce(f"{home}/{token}/")
    if browser:
        webbrowser.open(f"{home}/{guard.ticket}")
    config = uvicorn.Config(
        guard,
        log_level="warning",
        ws_max_size=LARGEST_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _token() -> str:
    """The user's own. It outlasts a restart, so that an open page goes on."""
    path = user_state_path("affectfusion", appauthor=False) / "token"
    with writing_to(path):
        if not (path.exists() and path.stat().st_size):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            path.write_text(secrets.token_urlsafe(), "ascii")
        return path.read_text("ascii").strip()
