"""Run a FastAPI application with uvicorn, on the loopback interface only."""

import secrets
import signal
import socket
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from platformdirs import user_state_path

from affectfusion.core.atomic import report_write_errors
from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.serving.guard import Guard

# The largest WebSocket message that is accepted, in bytes.
_MAX_MESSAGE_BYTES = 2_000_000
# How long requests that are under way may take to finish after Ctrl-C, in seconds.
_SHUTDOWN_TIMEOUT_S = 3


def create_base_app() -> FastAPI:
    """Create an application that answers an `AffectFusionError` with status 422 and its message."""
    app = FastAPI(openapi_url=None)

    @app.exception_handler(AffectFusionError)
    def explain(request: Request, error: AffectFusionError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    return app


def open_listener(port: int) -> socket.socket:
    """Listen on a TCP port of 127.0.0.1, or on any free one if `port` is 0.

    Raises
    ------
    UsageError
        If the port is taken or not permitted.
    """
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(
            f"port {port} cannot be used ({error.strerror}). Try another --port."
        ) from error


def serve(
    app: FastAPI, listener: socket.socket, announce: Callable[[str], None], *, browser: bool
) -> None:
    """Serve an application behind a `Guard`, and return after Ctrl-C.

    It must be called on the main thread.

    Parameters
    ----------
    app
        The application. Its lifespan handlers are not run.
    listener
        A socket from `open_listener`.
    announce
        Called once with the page's address, which includes the access token.
    browser
        Whether to open the page in the user's browser.
    """
    token = _load_token()
    guard = Guard(app, token)
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    config = uvicorn.Config(
        guard,
        log_level="warning",
        # uvicorn logs a traceback when an early or a second Ctrl-C cancels the lifespan task.
        lifespan="off",
        ws_max_size=_MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_S,
    )
    server = uvicorn.Server(config)
    with _stop_on_signals(server):
        announce(f"{origin}/{token}/")
        if browser:
            webbrowser.open(f"{origin}/{guard.ticket}")
        server.run([listener])


@contextmanager
def _stop_on_signals(server: uvicorn.Server) -> Iterator[None]:
    """Make the signals that would raise `KeyboardInterrupt` ask the server to stop instead.

    uvicorn installs its own handlers only once its event loop runs. An exception before that
    leaves a half-built loop or a coroutine that never ran, and Python reports each of them.
    """

    def stop(number: int, frame: object) -> None:
        server.should_exit = True

    previous_handlers = {}
    for name in ("SIGINT", "SIGHUP", "SIGTERM"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if number and callable(signal.getsignal(number)):
            previous_handlers[number] = signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _load_token() -> str:
    """Read or create the user's access token. It is stored, so an open page survives a restart."""
    path = user_state_path("affectfusion", appauthor=False) / "token"
    with report_write_errors(path):
        if not (path.exists() and path.stat().st_size):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            path.write_text(secrets.token_urlsafe(), "ascii")
        return path.read_text("ascii").strip()
