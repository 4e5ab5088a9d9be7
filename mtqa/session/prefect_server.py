"""This module runs a flow against the user's Prefect server, or else against one in a thread of this process.

It avoids Prefect's temporary server, a subprocess that takes over 10 s to start and outlives a killed parent.
"""

import asyncio
import atexit
import contextvars
import functools
import gc
import logging
import os
import secrets
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, TypeVar, cast

import httpx
import uvicorn
from prefect import flow
from prefect.context import SettingsContext, get_settings_context
from prefect.events.clients import PrefectEventsClient
from prefect.events.worker import EventsWorker, emit_events_to_cloud
from prefect.logging.handlers import PrefectConsoleHandler
from prefect.settings import Settings, get_current_settings, temporary_settings

from mtqa.engine.run import Run
from mtqa.errors import InputError, MtqaError, StoppedError
from mtqa.schemas.base import Record

S = TypeVar("S")
STOP_SECONDS = 5


class Work(Protocol):
    """This is the interface that a started build or evaluation offers: its run and, once finished, its summary."""

    run: Run
    summary: Any  # None until it has finished


W = TypeVar("W", bound=Work)


_steps: contextvars.ContextVar[Callable[[], Any]] = contextvars.ContextVar("steps")


def run_flow(name: str, options: Record, steps: Callable[[W], S], build: W) -> S:
    """Run `steps` on a started build or evaluation as a Prefect flow, which Prefect records with `name` and `options`.

    The run is opened first, so that a mistake shows before Prefect has spent seconds on starting. If the Prefect server
    goes away meanwhile, only Prefect's record of the run is lost.
    """
    token = _steps.set(lambda: steps(build))
    try:
        with prefect_api():
            return cast(S, flow(name=name, persist_result=False, validate_parameters=False)(_run_steps)(options))
    except httpx.HTTPError as error:
        is_refused = isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403)
        if is_refused and not build.summary:
            raise InputError(
                "The Prefect server refused this run. Set PREFECT_API_KEY or PREFECT_API_AUTH_STRING."
            ) from None
        problem = f"The Prefect server did not accept this run's report ({type(error).__name__}: {error})."
        if build.summary:
            build.run.progress.say(f"Warning: {problem}")
            return cast(S, build.summary)
        cause: BaseException | None = error
        while cause and not isinstance(cause, MtqaError):  # Find the error that Prefect was trying to report.
            cause = cause.__context__
        raise cause or StoppedError(problem) from None
    finally:
        _steps.reset(token)


def _run_steps(options: Any) -> Any:
    """Run the steps that `run_flow` was given.

    This cannot be a closure over the open run, because Prefect sends a flow's function to each Dask worker.
    """
    return _steps.get()()


@contextmanager
def prefect_api() -> Iterator[None]:
    """Point Prefect at the user's server if one is set, or else at a private one in this process."""
    with ExitStack() as exits:
        if url := get_current_settings().api.url:
            _use_users_server(url, exits)
        else:
            _use_private_server(exits)
        yield


def _use_users_server(url: str, exits: ExitStack) -> None:
    _require_reachable(url)
    for handler in logging.getLogger().handlers:
        if isinstance(handler, PrefectConsoleHandler):
            handler.addFilter(_should_show_log)
            exits.callback(handler.removeFilter, _should_show_log)
    # With Prefect's five retries, each request to a server that has gone would hold up the build for a minute.
    exits.enter_context(temporary_settings(set_defaults={"client.max_retries": 2}))
    if not emit_events_to_cloud():
        # With ten attempts, each event that is left would hold up the exit for seven seconds.
        EventsWorker.set_client_override(PrefectEventsClient, reconnection_attempts=2)
        exits.callback(EventsWorker.set_client_override, None)


def _should_show_log(record: logging.LogRecord) -> bool:
    """Return False for a log record about an error that mtqa prints itself, without a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], MtqaError | httpx.HTTPError))


def _use_private_server(exits: ExitStack) -> None:
    settings = _private_server()  # first, because starting it sets the loggers' levels
    # Nobody sees this server's runs, and its log would only repeat our errors with a traceback.
    for logger in map(logging.getLogger, ("prefect", "prefect.flow_runs", "prefect.task_runs", "prefect.server")):
        exits.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    exits.enter_context(_no_proxy_for_loopback())
    exits.enter_context(SettingsContext(profile=get_settings_context().profile, settings=settings))


@contextmanager
def _no_proxy_for_loopback() -> Iterator[None]:
    """Keep requests to our own server away from a proxy, which cannot reach it, until the block ends."""
    before = {name: os.environ.get(name) for name in ("NO_PROXY", "no_proxy")}
    for name in before:
        os.environ[name] = ",".join(filter(None, [before[name] or before[name.swapcase()], "127.0.0.1"]))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def is_users_server() -> bool:
    """Return whether flows report to the user's own Prefect server, where someone can see the reports."""
    url = get_current_settings().api.url
    return bool(url) and not (_private_server.cache_info().currsize and url == _private_server().api.url)


def _require_reachable(url: str) -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise InputError(
                f"Cannot reach the Prefect server at {url} ({error}). Start it, or unset PREFECT_API_URL, "
                "also in your Prefect profile, to run without one."
            )


@functools.cache
def _private_server() -> Settings:
    """Start the private server, once per process, and return the Prefect settings that point to it."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Otherwise each reply waits 40 ms.
    password = secrets.token_hex()
    storage = tempfile.mkdtemp(prefix="mtqa-prefect-")  # where Prefect pickles a failed run's error
    atexit.register(shutil.rmtree, storage, ignore_errors=True)
    updates = {
        "results.local_storage_path": storage,
        "api.url": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
        "api.auth_string": password,
        "server.api.auth_string": password,
        "server.analytics_enabled": False,
        "server.database.connection_url": "sqlite+aiosqlite:///:memory:",
        "logging.to_api.enabled": False,
    }
    with temporary_settings(updates) as settings, _without_garbage_collection():  # type: ignore[arg-type]
        _serve(listener)
    return settings


def _serve(listener: socket.socket) -> None:
    from prefect.server.api.server import create_app

    # Only the API is started. Its background services do nothing for a flow that runs here, and their native threads
    # can abort the interpreter as it ends.
    config = uvicorn.Config(create_app(ephemeral=True), lifespan="off", log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)

    async def serve() -> None:
        await _create_tables()
        await server.serve([listener])

    in_context = contextvars.copy_context().run  # Prefect's settings are a context variable.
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
    """Create Prefect's tables directly from its models, because replaying its migrations takes 7 s."""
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
    """Pause garbage collection, which would take a third of the server's start-up to scan a million lasting objects."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
