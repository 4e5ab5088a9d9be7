"""This module runs the audit page's server in a background thread."""

import errno
import re
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from mtqa.errors import InputError, MtqaError, StoppedError
from mtqa.store.database import require_store
from mtqa.store.workspace import Workspace
from mtqa.web.audio import TrackAudio
from mtqa.web.auditing import AuditPages
from mtqa.web.guard import Guard
from mtqa.web.items import ItemPages
from mtqa.web.mending import MendPages
from mtqa.web.overriding import OverridePages
from mtqa.web.rating import RatingPages
from mtqa.web.sheets import SheetPages
from mtqa.web.site import Site
from mtqa.web.store_copy import Scope, StoreCopy
from mtqa.web.visitors import Authentication

LOOPBACK, PORT = "127.0.0.1", 8765
TOKEN = re.compile(r"[A-Za-z0-9._~-]{12,200}")


@dataclass(frozen=True)
class Page:
    """This is a running audit page. `is_shared` says whether other machines may reach it."""

    url: str  # with the token, if there is one
    is_shared: bool
    _thread: threading.Thread

    def wait(self) -> None:
        """Block until Ctrl-C is pressed or the server stops."""
        while self._thread.is_alive():
            time.sleep(0.2)


@contextmanager
def serving(
    workspace: Workspace,
    scope: Scope,
    host: str,
    port: int | None,
    token: str | None,
    allowed_hosts: Iterable[str],
    is_rate_only: bool,
) -> Iterator[Page]:
    require_store(workspace)
    if token is not None and not TOKEN.fullmatch(token):
        raise InputError(
            "The token must be 12 to 200 letters, digits or the signs . _ ~ -. Leave it out to get a random one."
        )
    with ExitStack() as exits:
        listener = exits.enter_context(_listen(host, port))
        address, port = listener.getsockname()[:2]
        names = [name.strip("[]") for name in allowed_hosts]
        is_shared = address != LOOPBACK or bool(names)  # an extra host name implies a proxy
        if address != LOOPBACK:
            names += [socket.gethostname() if address in ("0.0.0.0", "::") else host, f"{socket.gethostname()}.local"]
        token = token or (secrets.token_urlsafe(24) if is_shared else None)

        store_copy = exits.enter_context(closing(StoreCopy(workspace, scope)))
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="mtqa-audio-")))
        for_raters = _app(Site(store_copy, is_rate_only=True), folder)
        shared = for_raters if is_rate_only else _app(Site(store_copy, is_rate_only=False), folder)
        app = Guard(Authentication(shared, for_raters, workspace, token, port), {"localhost", LOOPBACK, "::1", *names})
        thread = exits.enter_context(_running(app, listener))
        name = LOOPBACK if address == LOOPBACK else names[0]
        url = f"http://{f'[{name}]' if ':' in name else name}:{port}"
        with suppress(OSError):  # a workspace that cannot be written can still be browsed
            workspace.page_address(is_rate_only).write_text(url, encoding="utf-8")
        yield Page(f"{url}/?token={token}" if token else f"{url}/", is_shared, thread)


def _app(site: Site, folder: Path) -> Starlette:
    routes: list[BaseRoute] = [
        *RatingPages(site).routes,
        *TrackAudio(site, folder).routes,
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    if site.is_rate_only:
        routes.append(Route("/", lambda _: RedirectResponse("/rate")))
    else:
        for pages in (AuditPages(site), ItemPages(site), OverridePages(site), MendPages(site), SheetPages(site)):
            routes += pages.routes
    handlers = dict.fromkeys((MtqaError, ValidationError, HTTPException), site.error_response)
    return Starlette(routes=routes, exception_handlers=handlers)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), PORT if port is None else port), family=family)
    except (OSError, ValueError, TypeError, OverflowError) as error:
        is_taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        if is_taken and port is None:
            return _listen(host, 0)
        advice = "The port is taken: choose another --port." if is_taken else f"{error}. Check --host and --port."
        raise InputError(f"Cannot listen on {host}, port {PORT if port is None else port}. {advice}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # without this, each reply waits 40 ms
    return listener


@contextmanager
def _running(app: Guard, listener: socket.socket) -> Iterator[threading.Thread]:
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False, proxy_headers=False)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="mtqa-page", daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise StoppedError("The page's server did not start.")
            time.sleep(0.01)
        yield thread
    finally:
        server.should_exit = True
        thread.join(0.5)
        for connection in list(server.server_state.connections):  # a paused player keeps its download open
            connection.loop.call_soon_threadsafe(connection.transport.abort)
        thread.join()
