"""This module finds out who sends each request, and passes it to the pages that they may see.

The page's own link opens all that is served. A rater's personal link opens only the rating pages.
"""

import secrets
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mtqa.engine.keys import short_id
from mtqa.errors import MtqaError
from mtqa.schemas.raters import RaterKey
from mtqa.store import rater_keys
from mtqa.store.workspace import Workspace

DAY_SECONDS = 24 * 3600
TOKEN_SECONDS, RATER_SECONDS = 30 * DAY_SECONDS, 365 * DAY_SECONDS  # how long a browser keeps each cookie
BROWSER_COOKIE = "mtqa-browser"
NEEDS_LINK = "This page needs its token. Open the whole link that mtqa audit printed, or your personal link."
UNKNOWN_LINK = "This personal link is not known here. Check that you have copied all of it, or ask for a new one."
WITHDRAWN_LINK = "This personal link has been withdrawn. Ask whoever invited you for a new one."


@dataclass(frozen=True)
class Visitor:
    """This is what a request proves about its sender. The routes find it in `request.state.visitor`."""

    link: RaterKey | None  # their personal link, which may have been withdrawn
    browser_secret: str
    is_new_browser: bool  # whether the secret was made for this request, which had no such cookie

    @property
    def rater(self) -> str | None:
        """This is the name on their personal link, if they have one that works."""
        return self.link.rater if self.link and not self.link.is_withdrawn else None


def link_cookie(workspace: Workspace) -> str:
    """Return the name of the cookie that holds a personal link's secret."""
    return f"mtqa-rater-{short_id(str(workspace.root))}"


class Authentication:
    """This middleware passes holders of the token to `shared`, and those with only a personal link to `for_raters`.

    Without a token, everyone gets `shared`.
    """

    def __init__(
        self, shared: ASGIApp, for_raters: ASGIApp, workspace: Workspace, token: str | None, port: int
    ) -> None:
        self._shared, self._for_raters, self._workspace, self._token = shared, for_raters, workspace, token
        self._token_cookie = f"mtqa-{port}"  # a browser shares cookies between ports
        self._link_cookie = link_cookie(workspace)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            visitor = request.state.visitor = self._visitor(request)
            app = self._open_link(request) or self._pages_for(request, visitor)
        except MtqaError as error:
            return await PlainTextResponse(str(error), 503)(scope, receive, send)

        async def with_browser_cookie(message: Message) -> None:
            if message["type"] == "http.response.start" and visitor.is_new_browser and app is self._for_raters:
                cookie = _with_cookie(Response(), BROWSER_COOKIE, visitor.browser_secret, RATER_SECONDS)
                MutableHeaders(scope=message).append("set-cookie", cookie.headers["set-cookie"])
            await send(message)

        return await app(scope, receive, with_browser_cookie)

    def _visitor(self, request: Request) -> Visitor:
        link = self._link(_bearer(request)) or self._link(request.cookies.get(self._link_cookie))
        secret = request.cookies.get(BROWSER_COOKIE)
        return Visitor(link, secret or rater_keys.new_secret(), not secret)

    def _open_link(self, request: Request) -> Response | None:
        """Move a link's secret from the address bar into a cookie, or return None if the address has none."""
        if request.method != "GET":
            return None
        if (secret := request.query_params.get("invite")) is not None:
            if not (link := self._link(secret)) or link.is_withdrawn:
                return PlainTextResponse(WITHDRAWN_LINK if link else UNKNOWN_LINK, 403)
            return _with_cookie(RedirectResponse("/rate", 303), self._link_cookie, secret, RATER_SECONDS)
        if self._token and self._is_token(request.query_params.get("token")):
            rest = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
            response = RedirectResponse(f"/{quote(request.scope['path'].lstrip('/'))}?{rest}".rstrip("?"), 303)
            return _with_cookie(response, self._token_cookie, self._token, TOKEN_SECONDS)
        return None

    def _pages_for(self, request: Request, visitor: Visitor) -> ASGIApp:
        if not self._token or any(map(self._is_token, (request.cookies.get(self._token_cookie), _bearer(request)))):
            return self._shared
        if visitor.rater:
            return self._for_raters
        return PlainTextResponse(WITHDRAWN_LINK, 403) if visitor.link else PlainTextResponse(NEEDS_LINK, 401)

    def _link(self, secret: str | None) -> RaterKey | None:
        if not secret:
            return None
        digest = rater_keys.digest(secret)
        return next((k for k in rater_keys.read(self._workspace) if (k.kind, k.sha256) == ("link", digest)), None)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), (self._token or "").encode())


def _bearer(request: Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer ")


def _with_cookie(response: Response, name: str, value: str, seconds: int) -> Response:
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax")
    return response
