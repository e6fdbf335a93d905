"""`affectfusion studio`."""

import socket
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common
from affectfusion.core.errors import UsageError


def studio(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    model: common.ModelFolder = None,
    expert: common.ExpertFiles = None,
    profile: Annotated[
        Path | None, Option(help="A profile to use or create. What you teach is saved in it.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """A local page: live view, calibration, and reports for dropped files."""
    import uvicorn

    from affectfusion.studio.app import LARGEST_MESSAGE, create_app
    from affectfusion.studio.workspace import Workspace

    recognizer = common.load(model, profile if profile and profile.exists() else None)
    app = create_app(Workspace(recognizer, profile))
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(
            f"port {port} cannot be used ({error.strerror}). Try another --port."
        ) from error
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    common.say(f"The studio is at {address} (Ctrl-C ends it).")
    if browser:
        webbrowser.open(address)
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws_max_size=LARGEST_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
