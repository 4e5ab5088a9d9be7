"""A pool of concurrent calls, on an event loop in a thread of its own.

The run's thread feeds it and takes the results, so Ctrl-C never lands in the middle of storing a reply, and a build
can start from a notebook, whose own loop is already running.
"""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Generic, TypeVar

S = TypeVar("S")  # a session with the server
T = TypeVar("T")


class StoppingError(Exception):
    """The pool is stopping, so no new request may start."""


class Pool(Generic[S, T]):
    def __init__(self, size: int, connect: Callable[[], AbstractAsyncContextManager[S]]) -> None:
        self.pending = 0  # submitted and not yet taken
        self._size, self._connect = size, connect
        self._todo: asyncio.Queue[Callable[[S], Awaitable[T]] | None] = asyncio.Queue()
        self._done: queue.SimpleQueue[T | Exception] = queue.SimpleQueue()
        self._stopping = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._main = self._loop.create_task(self._serve())
        self._ended = threading.Event()
        threading.Thread(target=self._run_loop, name="mtqa-calls", daemon=True).start()

    def submit(self, work: Callable[[S], Awaitable[T]]) -> None:
        self.pending += 1
        self._soon(lambda: self._todo.put_nowait(work))

    def take(self) -> T:
        """Wait for one result. An error in any work stops the pool, and is raised here."""
        result = self._done.get()
        self.pending -= 1
        if isinstance(result, Exception):
            raise result
        return result

    def stop(self, wait_seconds: float | None) -> None:
        """Start nothing more, wait for the work in flight, and cancel what is left."""
        try:
            self._soon(self._wind_down)
            self._ended.wait(wait_seconds)
        finally:
            self._soon(self._main.cancel)
            self._ended.wait()

    def check(self) -> None:
        """For work to call before each request."""
        if self._stopping.is_set():
            raise StoppingError

    async def sleep(self, seconds: float) -> None:
        """For work to wait in, between requests: it wakes when the pool stops."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)

    def _soon(self, action: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(action)

    def _run_loop(self) -> None:
        try:
            self._loop.run_until_complete(self._main)
        except asyncio.CancelledError:
            pass
        except Exception as error:
            self._done.put(error)
        finally:
            self._loop.close()
            self._ended.set()

    async def _serve(self) -> None:
        async with self._connect() as session, asyncio.TaskGroup() as group:
            for _ in range(self._size):
                group.create_task(self._work(session))

    async def _work(self, session: S) -> None:
        while (work := await self._todo.get()) and not self._stopping.is_set():
            try:
                self._done.put(await work(session))
            except StoppingError:
                return
            except Exception as error:
                self._done.put(error)
                self._wind_down()

    def _wind_down(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            for _ in range(self._size):
                self._todo.put_nowait(None)
