"""The Prefect server that flows report to: the user's own, or else one in a thread of this process.

Prefect's temporary server is a subprocess that takes over 10 s to start and outlives a killed parent.
"""

import asyncio
import atexit
import contextvars
import functools
import gc
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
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


def is_users_server() -> bool:
    """Whether anyone can see what a flow reports."""
    url = get_current_settings().api.url
    return bool(url) and not (_private_server.cache_info().currsize and url == _private_server()["api.url"])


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
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    password = secrets.token_hex()
    settings = {
        "api.url": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
        "api.auth_string": password,
        "server.api.auth_string": password,
        "server.analytics_enabled": False,
        "server.database.connection_url": "sqlite+aiosqlite:///:memory:",
        "logging.to_api.enabled": False,
    }
    with temporary_settings(settings), _without_garbage_collection():  # type: ignore[arg-type]
        _serve(listener)
    return settings


def _serve(listener: socket.socket) -> None:
    from prefect.server.api.server import create_app

    # The API alone. Its background services do nothing for a flow that runs here, and their native threads can abort
    # the interpreter as it ends.
    config = uvicorn.Config(create_app(ephemeral=True), lifespan="off", log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)

    async def serve() -> None:
        await _create_tables()
        await server.serve([listener])

    in_context = contextvars.copy_context().run  # Prefect's settings are a context variable
    thread = threading.Thread(target=in_context, args=(asyncio.run, serve()), name="mtqa-prefect", daemon=True)

    @atexit.register
    def stop() -> None:
        server.should_exit = True
        thread.join(STOP_SECONDS)

    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise StoppedError("Prefect's server did not start. Set PREFECT_API_URL to use one of your own.")
        time.sleep(0.01)


async def _create_tables() -> None:
    """Straight from Prefect's models: replaying its migrations on an empty database takes 7 s."""
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    database = provide_database_interface()
    async with (await database.engine()).begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:
                    await connection.execute(CreateIndex(index, if_not_exists=True))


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
