"""The Prefect server that flows report to: the user's own, or else one in a thread of this process.

Prefect's temporary server is a subprocess that takes over 10 s to start and outlives a killed parent.
"""

import atexit
import contextvars
import functools
import gc
import logging
import os
import secrets
import shutil
import socket
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import prefect
import uvicorn
from platformdirs import user_cache_path
from prefect.settings import get_current_settings, temporary_settings

from mtqa.errors import InputError, StoppedError

STOP_SECONDS = 5


@contextmanager
def prefect_api() -> Iterator[None]:
    if url := get_current_settings().api.url:
        _require_reachable(url)
        yield
        return
    # Nobody sees this server's runs, and its log would only repeat our errors with a traceback.
    loggers = [
        logging.getLogger(name) for name in ("prefect", "prefect.flow_runs", "prefect.task_runs", "prefect.server")
    ]
    settings = _private_server()
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with temporary_settings(settings):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _require_reachable(url: str) -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise InputError(
                f"Cannot reach the Prefect server at {url} ({error}). Start it, or unset PREFECT_API_URL, "
                "also in your Prefect profile, to run without one."
            )


@functools.cache
def _private_server() -> dict[Any, Any]:
    """Start it, once for the process, and return the settings that lead to it."""
    for name in ("NO_PROXY", "no_proxy"):  # a proxy cannot reach our loopback
        os.environ[name] = ",".join(filter(None, [os.environ.get(name, os.environ.get(name.swapcase())), "127.0.0.1"]))
    home = Path(tempfile.mkdtemp(prefix="mtqa-prefect-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    # Migrating an empty database takes 7 s. Each process works on a copy of one, so none can spoil it for another.
    migrated = user_cache_path("mtqa") / f"prefect-{prefect.__version__}.db"
    database = home / "prefect.db"
    with suppress(OSError):
        shutil.copyfile(migrated, database)
    is_migrated = database.exists()

    listener = socket.create_server(("127.0.0.1", 0))
    password = secrets.token_hex()
    settings = {
        "api.url": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
        "api.auth_string": password,
        "server.api.auth_string": password,
        "server.analytics_enabled": False,
        "server.database.connection_url": f"sqlite+aiosqlite:///{database}",
        "server.database.migrate_on_start": not is_migrated,
        "server.register_blocks_on_start": False,
        "server.memoize_block_auto_registration": False,
        "logging.to_api.enabled": False,
    }
    with temporary_settings(settings), _without_garbage_collection():  # type: ignore[arg-type]
        _serve(listener)
    if not is_migrated:
        with suppress(OSError, sqlite3.Error):  # without a cache, only the start is slower
            _save(database, migrated)
    return settings


def _serve(listener: socket.socket) -> None:
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(ephemeral=True), log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    in_context = contextvars.copy_context().run  # Prefect's settings are a context variable
    thread = threading.Thread(target=in_context, args=(server.run, [listener]), name="mtqa-prefect", daemon=True)

    @atexit.register
    def stop() -> None:
        # A thread that is still busy when the interpreter ends can abort it.
        server.should_exit = True
        thread.join(STOP_SECONDS)

    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise StoppedError(f"Prefect's server did not start. Delete {user_cache_path('mtqa')} and try again.")
        time.sleep(0.01)


def _save(database: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(f".{os.getpid()}.partial")
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(partial)) as copy:
        source.backup(copy)
    partial.replace(target)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The server's start makes a million objects that all stay, and collecting meanwhile takes a third of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
