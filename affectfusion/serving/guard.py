"""Access control for the local server, as ASGI middleware.

Listening on loopback is not enough: any site that the user visits, and any other user of the
machine, can send requests there. The `Host` check stops DNS rebinding, the `Origin` check stops
cross-site request forgery, and a secret token in the path stops other users.
"""

import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# The names that a request's Host header may have.
_ALLOWED_HOSTS = ("127.0.0.1", "localhost")
# The headers that are added to every HTTP response.
_SECURITY_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Otherwise the browser would cache recordings on its disk.
}
# The answer to a request that arrives after its deadline.
TOO_LATE = "This came too late, and nothing was changed."


class Guard:
    """Serve an application under `/<token>/`, and only to its own origin and host names.

    The checks apply to WebSockets too. The token is in the path and not in a cookie, because a
    browser sends a cookie to every port of the machine.

    Parameters
    ----------
    app
        The ASGI application to protect.
    token
        The secret that every path must start with.

    Attributes
    ----------
    ticket
        A single-use secret: `/<ticket>` redirects to `/<token>/`. A browser is started with it,
        because other users can read a process's command line.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token
        self.ticket = secrets.token_urlsafe()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        response = self._intercept(scope)
        if response is None:
            await self._app({**scope, "root_path": f"/{self._token}"}, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await response(scope, receive, send_with_headers)

    def _intercept(self, scope: Scope) -> Response | None:
        """Return a refusal or a redirect, or None if the request may reach the application."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        host_name, _, _ = host.partition(":")
        is_same_origin = headers.get("origin") in (None, f"http://{host}")
        if host_name not in _ALLOWED_HOSTS or not is_same_origin:
            return JSONResponse({"detail": "This server answers only its own page."}, 403)

        credential, slash, _ = scope["path"][1:].partition("/")
        has_token = _matches(credential, self._token)
        if _matches(credential, self.ticket) or (has_token and not slash):
            self.ticket = secrets.token_urlsafe()
            return RedirectResponse(f"/{self._token}/")
        if not has_token:
            return JSONResponse({"detail": "Open the whole address that the command printed."}, 403)
        if is_past_deadline(headers.get("x-until")):
            return JSONResponse({"detail": TOO_LATE}, 408)
        return None


def is_past_deadline(deadline_ms: object) -> bool:
    """Tell whether the deadline that a page sent with its request has passed.

    After the deadline, the page has told its user that the request failed. So the request must
    not take effect, as it otherwise would when a suspended server resumes.

    Parameters
    ----------
    deadline_ms
        Unix time in milliseconds. Anything but a whole number means that there is no deadline.
    """
    return str(deadline_ms).isdecimal() and int(str(deadline_ms)) < 1000 * time.time()


def _matches(credential: str, secret: str) -> bool:
    """Compare in constant time."""
    return secrets.compare_digest(credential.encode(errors="replace"), secret.encode())
