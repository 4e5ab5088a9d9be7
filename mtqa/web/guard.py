"""This module controls who may use the audit page.

Even a local page needs that, since any site that a user visits can make their browser send requests to 127.0.0.1.
"""

import secrets
from contextlib import suppress
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
BODY_TYPES = ("application/json", "text/csv")  # unlike a form, another site cannot send these without permission
COOKIE_SECONDS = 30 * 24 * 3600


class Guard:
    """This middleware refuses unknown host names, writes from other sites, and requests without the access token."""

    def __init__(self, app: ASGIApp, hosts: set[str], token: str | None, port: int) -> None:
        self._app, self._token = app, token
        self._hosts = {host.lower() for host in hosts}
        self._cookie = f"mtqa-{port}"  # a browser shares cookies between ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope)
        refusal = self._check_host(request) or self._check_origin(request) or self._check_token(request)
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

    def _check_token(self, request: Request) -> Response | None:
        if not self._token:
            return None
        if request.method == "GET" and self._is_token(request.query_params.get("token")):
            # Move the token from the address bar into a cookie.
            rest = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
            response = RedirectResponse(f"/{quote(request.scope['path'].lstrip('/'))}?{rest}".rstrip("?"), 303)
            response.set_cookie(self._cookie, self._token, COOKIE_SECONDS, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(request.cookies.get(self._cookie)) or self._is_token(bearer):
            return None
        return PlainTextResponse("This page needs its token. Open the whole link that mtqa audit printed.", 401)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), (self._token or "").encode())
