"""This module starts the audit page: its address, its token and its copy of the store."""

import errno
import re
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mtqa.errors import InputError
from mtqa.store.database import require_store
from mtqa.store.workspace import Workspace
from mtqa.web.store_copy import Scope, StoreCopy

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

        copying = exits.enter_context(ThreadPoolExecutor(1)).submit(StoreCopy, workspace, scope)
        exits.callback(_close, copying)
        # These take as long to import as the store takes to copy, so they are imported meanwhile.
        from mtqa.web.app import app_of, running
        from mtqa.web.guard import Guard
        from mtqa.web.site import Site
        from mtqa.web.visitors import Authentication

        store_copy = copying.result()
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="mtqa-audio-")))
        for_raters = app_of(Site(store_copy, is_rate_only=True), folder)
        shared = for_raters if is_rate_only else app_of(Site(store_copy, is_rate_only=False), folder)
        app = Guard(Authentication(shared, for_raters, workspace, token, port), {"localhost", LOOPBACK, "::1", *names})
        thread = exits.enter_context(running(app, listener))
        name = LOOPBACK if address == LOOPBACK else names[0]
        url = f"http://{f'[{name}]' if ':' in name else name}:{port}"
        with suppress(OSError):  # a workspace that cannot be written can still be browsed
            workspace.page_address(is_rate_only).write_text(url, encoding="utf-8")
        yield Page(f"{url}/?token={token}" if token else f"{url}/", is_shared, thread)


def _close(copying: Future[StoreCopy]) -> None:
    if not copying.exception():
        copying.result().close()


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
