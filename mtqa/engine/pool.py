"""This module runs concurrent calls on an event loop in a separate thread.

The run's thread submits the work and takes the results. So Ctrl-C never interrupts the storing of a reply, and a build
can start from a notebook, whose own loop is already running.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from functools import partial
from typing import Any, Generic, TypeVar, cast

S = TypeVar("S")  # a session with a server
T = TypeVar("T")
POLL_SECONDS = 0.1


class StoppingError(Exception):
    """The pool is stopping, so no new request may start."""


class Pool(Generic[T]):
    """A pool runs up to `size` async jobs at once, in the order in which they were submitted."""

    def __init__(self, size: int) -> None:
        self.size, self.pending = size, 0  # Pending jobs are submitted and not yet taken.
        self._todo: asyncio.Queue[Callable[[], Awaitable[T]] | None] = asyncio.Queue()
        self._unqueued: list[Callable[[], Awaitable[T]]] = []
        self._done: deque[T | Exception] = deque()
        self._has_results = threading.Event()
        self._stopping = asyncio.Event()
        self._sessions: dict[object, Any] = {}
        self._connecting, self._connections = asyncio.Lock(), AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._main = self._loop.create_task(self._serve())
        self._ended = threading.Event()
        threading.Thread(target=self._run_loop, name="mtqa-calls", daemon=True).start()

    def submit(self, work: Callable[[], Awaitable[T]]) -> None:
        self.pending += 1
        self._unqueued.append(work)
        if self._todo.qsize() < self.size:  # Otherwise the workers have enough, so it can be queued later with others.
            self.queue_submitted()

    def finished(self) -> Iterator[T]:
        """Yield the results that are ready. An error in any job stops the pool, and is raised here."""
        while self._done:
            result = self._done.popleft()
            self.pending -= 1
            if isinstance(result, Exception):
                raise result
            yield result

    def wait(self) -> None:
        """Wait until a result is ready."""
        self.queue_submitted()
        while not self._done:
            self._has_results.wait(POLL_SECONDS)
            self._has_results.clear()

    async def session(self, connect: Callable[[], AbstractAsyncContextManager[S]]) -> S:
        """Give a job the connection that `connect` opens. It is opened once, and stays open until the pool stops."""
        if connect not in self._sessions:
            async with self._connecting:
                if connect not in self._sessions:
                    self._sessions[connect] = await self._connections.enter_async_context(connect())
        return cast(S, self._sessions[connect])

    def stop(self, wait_seconds: float | None) -> None:
        """Start nothing more, wait for the work in flight, and cancel what is left."""
        try:
            self._call_on_loop(self._begin_stopping)
            self._ended.wait(wait_seconds)
        finally:
            self._call_on_loop(self._main.cancel)
            self._ended.wait()

    def check(self) -> None:
        """Raise StoppingError if the pool is stopping. A job calls this before each request."""
        if self._stopping.is_set():
            raise StoppingError

    async def sleep(self, seconds: float) -> None:
        """Let a job wait between requests, waking early if the pool stops."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)

    def queue_submitted(self) -> None:
        """Hand the workers the jobs that `submit` has held back."""
        jobs, self._unqueued = self._unqueued, []
        if jobs:
            self._call_on_loop(partial(self._enqueue, jobs))

    def _enqueue(self, jobs: list[Callable[[], Awaitable[T]]]) -> None:
        for work in jobs:
            self._todo.put_nowait(work)

    def _add_result(self, result: T | Exception) -> None:
        """Queue a job's result for the run's thread, and wake that thread only if the job failed or few jobs are left.

        Each wake-up costs a tenth of a call's CPU time.
        """
        self._done.append(result)
        if isinstance(result, Exception) or self._todo.qsize() < self.size:
            self._has_results.set()

    def _call_on_loop(self, action: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(action)

    def _run_loop(self) -> None:
        try:
            self._loop.run_until_complete(self._main)
        except asyncio.CancelledError:
            pass
        except Exception as error:
            self._add_result(error)
        finally:
            self._loop.close()
            self._ended.set()

    async def _serve(self) -> None:
        async with self._connections, asyncio.TaskGroup() as group:
            for _ in range(self.size):
                group.create_task(self._run_worker())

    async def _run_worker(self) -> None:
        while (work := await self._todo.get()) and not self._stopping.is_set():
            try:
                self._add_result(await work())
            except StoppingError:
                return
            except Exception as error:
                self._add_result(error)
                self._begin_stopping()

    def _begin_stopping(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            for _ in range(self.size):
                self._todo.put_nowait(None)
