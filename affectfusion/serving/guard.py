"""Keeping others out. Any site that the user visits, and any other user of the machine, can send
requests to loopback."""

import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Or the browser would keep recordings on its disk.
}
TOO_LATE = "This came too late, and nothing was changed."


class Guard:
    """Serves the app under /`token`/, to its own origin and host names only, on WebSockets too.

    The token is in the path, because a browser gives a cookie to every port of the machine. Any
    user can see a command line, so a browser is started with a `ticket`, which works once.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self.ticket = secrets.token_urlsafe()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif not (answer := self._instead(scope)):
            await self._app({**scope, "root_path": f"/{self._token}"}, receive, with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await answer(scope, receive, with_headers)

    def _instead(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, (given, slash, _) = headers.get("host", ""), scope["path"][1:].partition("/")
        own_origin = headers.get("origin") in (None, f"http://{host}")
        if host.partition(":")[0] not in _HOSTS or not own_origin:
            return JSONResponse({"detail": "This server answers only its own page."}, 403)
        if _same(given, self.ticket) or (_same(given, self._token) and not slash):
            self.ticket = secrets.token_urlsafe()
            return RedirectResponse(f"/{self._token}/")
        if not _same(given, self._token):
            return JSONResponse({"detail": "Open the whole address that the command printed."}, 403)
        return JSONResponse({"detail": TOO_LATE}, 408) if is_late(headers.get("x-until")) else None


def is_late(until_ms: object) -> bool:
    """Past this time the page has told its user that a request failed, so it must not take effect,
    as it would when a paused server goes on."""
    return str(until_ms).isdecimal() and int(str(until_ms)) < 1000 * time.time()


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
