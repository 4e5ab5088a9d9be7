"""This module keeps other web sites from using the audit page.

Even a local page needs that, since any site that a user visits can make their browser send requests to 127.0.0.1.
"""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
BODY_TYPES = ("application/json", "text/csv")  # unlike a form, another site cannot send these without permission


class Guard:
    """This middleware refuses unknown host names, and writes from other sites."""

    def __init__(self, app: ASGIApp, hosts: set[str]) -> None:
        self._app = app
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        request = Request(scope)
        refusal = self._check_host(request) or self._check_origin(request)
        await (refusal or self._app)(scope, receive, with_headers)

    def _check_host(self, request: Request) -> Response | None:
        """Refuse an unknown host name, to stop DNS rebinding, in which a site points its own name at this server."""
        with suppress(ValueError):
            host = urlsplit(f"//{request.headers.get('host', '')}")
            if not host.username and host.hostname in (*self._hosts, request.scope["server"][0]):
                return None
        return PlainTextResponse("The page is not served under this name. See mtqa audit --allow-host.", 403)

    def _check_origin(self, request: Request) -> Response | None:
        if request.method in ("GET", "HEAD"):
            return None
        headers = request.headers
        is_own = headers.get("sec-fetch-site", "same-origin") == "same-origin" and (
            "origin" not in headers or headers["origin"].partition("://")[2] == headers["host"]
        )
        if is_own and headers.get("content-type", "").partition(";")[0].strip().lower() in BODY_TYPES:
            return None
        return PlainTextResponse("Only the page itself may write.", 403)
