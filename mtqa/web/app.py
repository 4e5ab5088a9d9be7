"""This module puts the audit page's routes together, and serves them in a background thread."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from mtqa.errors import MtqaError, StoppedError
from mtqa.web.audio import TrackAudio
from mtqa.web.auditing import AuditPages
from mtqa.web.guard import Guard
from mtqa.web.items import ItemPages
from mtqa.web.mending import MendPages
from mtqa.web.overriding import OverridePages
from mtqa.web.rating import RatingPages
from mtqa.web.sheets import SheetPages
from mtqa.web.site import Site


def app_of(site: Site, folder: Path) -> Starlette:
    """Return the application with a site's pages. `folder` is for the audio that it converts."""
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


@contextmanager
def running(app: Guard, listener: socket.socket) -> Iterator[threading.Thread]:
    """Serve an application until the block ends, and give the thread that does so."""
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
