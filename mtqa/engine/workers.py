"""This module runs CPU-heavy work in worker processes, which end with their parent. A crash fails only one job.

It avoids multiprocessing, whose workers outlive a killed parent and run a user's script again unless it has a main
guard, and whose whole pool breaks after one crash in a decoder.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from mtqa.errors import ItemError

A = TypeVar("A")
T = TypeVar("T")

MAX_WORKERS = 32
LOWEST_PRIORITY = 19
BYTES_PER_WORKER = 2 << 20  # This much MP3 takes about as long to measure as a worker takes to start.
_ONE_THREAD_EACH = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# The parent's import path comes first down the pipe, so that both run the same code.
_START = "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import mtqa.engine.workers as w; w.serve()"


def attempt(function: Callable[[A], T], argument: A) -> T | ItemError:
    """Return a function's result, or the ItemError that it raises."""
    try:
        return function(argument)
    except ItemError as error:
        return error


def attempt_anything(function: Callable[[A], T], argument: A) -> T | ItemError:
    """Return a function's result, or an ItemError for any exception that it raises."""
    try:
        return attempt(function, argument)
    except Exception as error:  # One odd file must not stop the work on a whole library.
        return ItemError(f"{type(error).__name__}: {error}", is_lasting=False)


@contextmanager
def in_workers(function: Callable[[A], T], arguments: Sequence[A]) -> Iterator[Iterator[tuple[int, T | ItemError]]]:
    """Apply a function to each argument on all cores, and give each index and result when it is ready."""
    todo: queue.SimpleQueue[int] = queue.SimpleQueue()
    for index in range(len(arguments)):
        todo.put(index)
    done: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()

    def feed(worker: Worker) -> None:
        with suppress(queue.Empty):
            while not worker.is_closed:
                index = todo.get_nowait()
                try:
                    done.put((index, worker.call(function, arguments[index])))
                except Exception as error:
                    done.put((index, error))

    def results() -> Iterator[tuple[int, T | ItemError]]:
        for _ in arguments:
            index, result = done.get()
            if isinstance(result, Exception) and not isinstance(result, ItemError):
                raise result
            yield index, result

    workers = [Worker() for _ in range(min(_cores(), MAX_WORKERS, len(arguments), _useful_workers(arguments)))]
    try:
        for worker in workers:
            threading.Thread(target=feed, args=(worker,), daemon=True).start()
        yield results()
    finally:
        for worker in workers:
            worker.close()


def _useful_workers(arguments: Sequence[object]) -> int:
    """Return how many workers are worth starting. The amount of work is known only for files, from their sizes."""
    size = 0
    for argument in arguments:
        if not isinstance(argument, Path) or size > MAX_WORKERS * BYTES_PER_WORKER:
            return MAX_WORKERS
        with suppress(OSError):
            size += argument.stat().st_size
    return 1 + size // BYTES_PER_WORKER


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    """This is one worker process, which starts with its first call. One in the background gets a low priority."""

    def __init__(self, is_background: bool = False) -> None:
        self.is_closed, self._is_background = False, is_background
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def call(self, function: Callable[[A], T], argument: A) -> Any:
        process = self._ensure_process()
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(pickle.dumps((function, argument)))
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._kill_process()
            return ItemError(f"the process that worked on it ended with status {process.returncode}", is_lasting=False)

    def close(self) -> None:
        self.is_closed = True
        self._kill_process()

    def _ensure_process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self.is_closed:
                raise RuntimeError("the pool is closed")
            if self._process is None:
                # The worker gets its own process group, so that Ctrl-C reaches only the parent. In a session of its
                # own, Linux would ignore its priority.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | _ONE_THREAD_EACH,
                    process_group=0,
                )
                if self._is_background and hasattr(os, "setpriority"):
                    os.setpriority(os.PRIO_PROCESS, self._process.pid, LOWEST_PRIORITY)
                assert self._process.stdin
                pickle.dump(sys.path, self._process.stdin)
                self._process.stdin.flush()
            return self._process

    def _kill_process(self) -> None:
        with self._lock:
            if self._process:
                with suppress(OSError), self._process:
                    self._process.kill()
                self._process.wait()
                self._process = None


def serve() -> None:
    """Run a worker process, which reads jobs from standard input and writes their results to standard output."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not end up in a result.
    jobs: queue.SimpleQueue[tuple[Callable[[Any], Any], Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(sys.stdin.buffer))
        except Exception as error:
            if not isinstance(error, EOFError):  # EOFError means that the parent is gone.
                print(f"mtqa worker: {error!r}", file=sys.stderr, flush=True)
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, argument = jobs.get()
        result = attempt_anything(function, argument)
        try:
            replies.write(pickle.dumps(result))
            replies.flush()
        except BrokenPipeError:
            os._exit(1)
