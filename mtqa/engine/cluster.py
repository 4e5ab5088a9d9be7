"""This module spreads work on audio files over a user's Dask cluster, through prefect-dask.

The workers only read and compute. The driver, which is the build's own process, does all the writing.
"""

import importlib.metadata
import math
import queue
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mtqa import __version__
from mtqa.engine.progress import Progress
from mtqa.engine.workers import attempt_anything
from mtqa.errors import InputError, ItemError, MtqaError, StoppedError

A = TypeVar("A")
T = TypeVar("T")
Results = Iterator[tuple[int, T | ItemError]]

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 300  # A cluster that scales on demand starts its workers only once it has tasks.
POLL_SECONDS = 2
MAX_FILES_PER_TASK = 16  # A task's overhead takes about as long as measuring one track.
TASKS_PER_SLOT = 2  # One task runs and one waits, so little work is wasted if the driver stops.


@contextmanager
def connected(address: str, progress: Progress, shows_tasks: bool) -> Iterator["Cluster"]:
    """Connect to the Dask scheduler at `address`, and check its workers.

    With `shows_tasks`, each Dask task is also a Prefect task, which its worker reports to the Prefect server.
    """
    try:
        from prefect_dask.client import PrefectDaskClient
    except ImportError as error:
        raise InputError(
            f"--dask needs the `dask` extra ({error}). In mtqa's folder, run: pip install '.[dask]'"
        ) from error
    try:
        client: Any = PrefectDaskClient(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # Whatever answers at the address may speak any protocol.
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). "
            "--dask takes its address, such as tcp://host:8786, and not its dashboard's."
        ) from error
    try:
        cluster = Cluster(client, address, progress, shows_tasks)
        cluster.check()
        yield cluster
    finally:
        with suppress(OSError, TimeoutError):
            client.close(timeout=POLL_SECONDS)


class Cluster:
    """This class sends work to a connected Dask cluster."""

    def __init__(self, client: Any, address: str, progress: Progress, shows_tasks: bool) -> None:
        self._client, self._address, self._progress, self._shows_tasks = client, address, progress, shows_tasks

    def check(self) -> None:
        """Check that each worker has this version of mtqa. The scheduler needs it too, because it unpacks the tasks."""
        versions = self._client.run(importlib.metadata.version, "mtqa", on_error="return")
        try:
            versions[self._address] = self._client.run_on_scheduler(importlib.metadata.version, "mtqa")
        except ImportError:
            versions[self._address] = None
        for place, version in versions.items():
            if version != __version__:
                found = f"mtqa {version}" if isinstance(version, str) else "no mtqa"
                raise InputError(f"Dask at {place} has {found}. Install mtqa {__version__} there, with the dask extra.")
        self._progress.say(f"Dask: {self._address}, workers: {len(versions) - 1}")

    def on_each_worker(self, function: Callable[[], None]) -> None:
        """Run a function on each worker and wait. It runs as a task, since `Client.run` would block the heartbeats."""
        for worker, future in self._submit_to_each_worker(function).items():
            try:
                future.result(NO_WORKER_SECONDS)
            except InputError as error:
                raise InputError(f"On the Dask worker {worker}: {error}") from None
            except Exception as error:
                raise self._stopped_error(f"the worker {worker} did not answer: {error!r}") from error

    def tell_each_worker(self, function: Callable[[], None]) -> None:
        """Start a function on each worker without waiting. Do nothing if the cluster is gone."""
        import distributed

        with suppress(StoppedError):
            distributed.fire_and_forget(list(self._submit_to_each_worker(function).values()))

    def _submit_to_each_worker(self, function: Callable[[], None]) -> dict[str, Any]:
        submit = partial(self._client.submit, function, allow_other_workers=True, pure=False)
        return {worker: submit(workers=[worker]) for worker in self._threads_by_worker()}

    def each(self, function: Callable[[Path], T], files: Sequence[Path]) -> AbstractContextManager[Results[T]]:
        """Apply a function to each file on the cluster, and give each file's index and result when it is ready."""
        slots = sum(self._threads_by_worker().values()) if files else 1
        size = min(math.ceil(len(files) / (TASKS_PER_SLOT * max(slots, 1))), MAX_FILES_PER_TASK)
        return self.in_chunks(partial(_attempt_each, function), files, files, max(size, 1), is_one_per_worker=False)

    def in_chunks(
        self,
        function: Callable[[list[A]], list[T | ItemError]],
        arguments: Sequence[A],
        files: Sequence[Path],
        size: int,
        is_one_per_worker: bool,
    ) -> AbstractContextManager[Results[T]]:
        """Call `function` on chunks of `size` arguments, and give each argument's index and result.

        `files` holds the file that each argument needs, which the worker must be able to see.
        """

        def submit(chunk: list[int]) -> Any:
            job = partial(function, [arguments[index] for index in chunk])
            sizes = {str(files[index]): _size(files[index]) for index in chunk}
            with _as_prefect_task() if self._shows_tasks else nullcontext(_run_on_worker) as work:
                return self._client.submit(work, job, sizes, key=f"mtqa-{uuid.uuid4().hex}")

        indices = list(range(len(arguments)))
        chunks = deque(indices[start : start + size] for start in range(0, len(indices), size))
        return closing(self._results(submit, chunks, is_one_per_worker))

    def _results(self, submit: Callable[[list[int]], Any], chunks: deque[list[int]], is_one_per_worker: bool) -> Any:
        from distributed import KilledWorker

        running: dict[Any, list[int]] = {}
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        suspects: deque[list[int]] = deque()  # These may have killed a worker, so each runs alone at the end.
        last_had_workers, is_alone = time.monotonic(), False
        try:
            while chunks or running or suspects:
                threads = self._threads_by_worker()
                last_had_workers = self._require_workers(bool(threads), last_had_workers)
                is_alone = is_alone or not (chunks or running)
                slots = max(len(threads) if is_one_per_worker else sum(threads.values()), 1)
                todo, max_running = (suspects, 1) if is_alone else (chunks, TASKS_PER_SLOT * slots)
                while todo and len(running) < max_running:
                    future = submit(todo[0])
                    running[future] = todo.popleft()
                    future.add_done_callback(ended.put)
                try:
                    future = ended.get(timeout=POLL_SECONDS)
                    results = future.result(POLL_SECONDS)
                except queue.Empty:
                    continue
                except KilledWorker:
                    chunk = running.pop(future)
                    if is_alone:
                        yield chunk[0], ItemError("each Dask worker that took it died", is_lasting=False)
                    else:
                        suspects += ([index] for index in chunk)
                    continue
                except Exception as error:
                    if not isinstance(error, TimeoutError) or future.status == "error":
                        self._threads_by_worker()  # This raises a clearer error if the scheduler is gone.
                        raise self._stopped_error(f"a task failed or was lost: {error!r}") from error
                    ended.put(future)  # The result is large, or its worker has just died.
                    continue
                if isinstance(results, MtqaError):
                    raise results
                yield from zip(running.pop(future), results, strict=True)
        finally:
            self._progress.wait(None)
            for future in running:
                future.release()

    def _require_workers(self, has_workers: bool, last_had_workers: float) -> float:
        """Stop the run if the cluster has had no worker for too long. Return the time at which it last had one."""
        self._progress.wait(None if has_workers else f"Waiting for a worker to join the Dask cluster {self._address}.")
        if not has_workers and time.monotonic() - last_had_workers > NO_WORKER_SECONDS:
            raise self._stopped_error(f"it has had no worker for {NO_WORKER_SECONDS} s")
        return time.monotonic() if has_workers else last_had_workers

    def _threads_by_worker(self) -> dict[str, int]:
        try:
            return dict(self._client.nthreads())
        except Exception as error:  # A client that has lost its scheduler raises errors of several types.
            raise self._stopped_error("its scheduler is gone") from error

    def _stopped_error(self, why: str) -> StoppedError:
        return StoppedError(f"The Dask cluster at {self._address} cannot continue: {why}.")


@contextmanager
def _as_prefect_task() -> Iterator[Any]:
    from prefect import task
    from prefect.cache_policies import NO_CACHE
    from prefect.context import TaskRunContext

    # prefect-dask sends the arguments of the stage's own task along, and they hold the open store.
    stage = TaskRunContext.get()
    with stage.model_copy(update={"parameters": {}}) if stage else nullcontext():
        yield task(name="on-dask", cache_policy=NO_CACHE, persist_result=False)(_run_on_worker)


def _size(file: Path | str) -> int | None:
    with suppress(OSError):
        return Path(file).stat().st_size
    return None


def _run_on_worker(job: Callable[[], list[T]], sizes: dict[str, int | None]) -> list[T] | MtqaError:
    """Run a job, after checking that the worker sees the same files as the build's own process.

    A file that the worker cannot see is a fault of the set-up, so it stops the run and does not just drop a track.
    """
    import distributed

    try:
        for file, size in sizes.items():
            if _size(file) != size:
                raise InputError(f"{file} is missing or differs there. Mount the library at the same path everywhere.")
        return job()
    except InputError as error:
        return InputError(f"On the Dask worker {distributed.get_worker().address}: {error}")


def _attempt_each(function: Callable[[A], T], arguments: list[A]) -> list[T | ItemError]:
    return [attempt_anything(function, argument) for argument in arguments]
