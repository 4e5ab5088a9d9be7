"""This module keeps a server busy across stages: one stage's calls start while the last of another are in flight.

All stages share one pool of calls. Everything here runs in the run's thread, which makes requests as the pool needs
them, and records the outcomes.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from mtqa.engine.call_cache import Request
from mtqa.engine.call_queue import InFlight
from mtqa.engine.online import OnlineCalls, Record
from mtqa.engine.pool import Pool
from mtqa.engine.requests import ServedStage
from mtqa.engine.run import Run

QUEUED_PER_CALL = 4  # items waiting for each call in flight, so that the pool never idles during a look-up
GRACE_SECONDS = 5  # After Ctrl-C, we wait this long for the replies that are already paid for.
MIN_OPEN_FILES = 8_192  # Each stage has connections of its own, and an ended stage's stay open for a while.

# This makes the requests on some items, such as pairs, by their ids. It leaves out those whose input has failed.
RequestsOn = Callable[[Sequence[str]], Iterable[Request]]


class OpenStage:
    """This is a stage that sends its items as they become ready. It ends when it is complete and each has an outcome.

    `exits` is closed when it ends.
    """

    def __init__(self, served: ServedStage, exits: ExitStack, shared: Callable[[], tuple[Pool[Record], InFlight]]):
        self.stage, self.template, self.exits = served.cache.stage, served.cache.template, exits
        self.added: set[str] = set()  # the ids of its items so far
        self.unfinished: set[str] = set()  # of those, the ones that have no outcome yet
        self.on_end: list[Callable[[], None]] = []  # These are called if it ends without an error.
        self.is_complete = False  # whether all of its items have been added
        self._cache, self._online = served.cache, OnlineCalls(served, shared, self.unfinished.discard)
        self._ready: deque[Iterator[tuple[str, Request]]] = deque()
        self._held: dict[str, Sequence[str]] = {}  # by item, the ids of the earlier stage's items that it needs
        self._earlier: set[str] = set()  # the earlier stage's unfinished items

    @property
    def has_ready_items(self) -> bool:
        return bool(self._ready)

    @property
    def has_ended(self) -> bool:
        return self.is_complete and not self._ready and not self._held and self._online.is_idle

    def add(self, subjects: Sequence[str], requests_on: RequestsOn) -> None:
        """Add items whose input is stored."""
        self.added.update(subjects)
        self.unfinished.update(subjects)
        self.add_requests(self._requests(subjects, requests_on))

    def add_requests(self, requests: Iterable[Request]) -> None:
        self._ready.append(self._cache.with_keys(requests))

    def hold(self, needs: Mapping[str, Sequence[str]], earlier: "OpenStage", requests_on: RequestsOn) -> None:
        """Add items that must wait until an earlier stage has finished those of its items that they need."""
        self.added.update(needs)
        self.unfinished.update(needs)
        self._held, self._earlier, self._requests_on = dict(needs), earlier.unfinished, requests_on

    def release(self, is_urgent: bool) -> None:
        """Put the held items that are ready now before the others.

        That takes a commit and some queries, so it waits until all are ready, unless the pool runs out of work.
        """
        if not self._held or (self._earlier and not is_urgent):
            return
        if subjects := [subject for subject, needed in self._held.items() if self._earlier.isdisjoint(needed)]:
            self.stage.run.writer.flush()
            for subject in subjects:
                del self._held[subject]
            self._ready.appendleft(self._cache.with_keys(self._requests(subjects, self._requests_on)))

    def start_next(self) -> None:
        """Start the next item that is ready, which the cache may answer at once."""
        if item := next(self._ready[0], None):
            self._online.start(*item)
        else:
            self._ready.popleft()

    def end(self) -> None:
        self._online.require_no_outage()
        self.exits.close()
        for action in self.on_end:
            action()

    def _requests(self, subjects: Sequence[str], requests_on: RequestsOn) -> Iterator[Request]:
        without_input = set(subjects)
        for request in requests_on(subjects) if subjects else ():
            without_input.remove(request.subject)
            yield request
        self.unfinished -= without_input
        self.stage.resize(self.stage.total - len(without_input))


class Scheduler:
    """This class runs the live calls of a run's open stages, and gives the earlier stages' calls their turn first."""

    def __init__(self, run: Run) -> None:
        self.stages: dict[str, OpenStage] = {}  # those that are open, by name
        self.idle_work: list[Callable[[], object]] = []  # to do if only a stage's last few calls are left to wait for
        self._run, self._depth = run, 0
        self._pool: Pool[Record] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._depth)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let stages stay open during the block. They end with the outermost such block, or with any error."""
        self._depth += 1
        try:
            yield
            if self._depth == 1:
                for stage in self.stages.values():
                    stage.is_complete = True
                self.wait()
        except BaseException as error:
            self._stop(error)
            raise
        finally:
            self._depth -= 1
            if not self._depth:
                self._stop(None)

    def open(self, served: ServedStage, exits: ExitStack) -> OpenStage:
        """Open a stage. Call this, and the methods that wait, only within `running`."""
        opened = self.stages[served.cache.stage.name] = OpenStage(served, exits, self._shared)
        return opened

    def ask(self, served: ServedStage, requests: Iterable[Request]) -> None:
        """Get each request's answer from the cache or the model, and record it, or its failure, in the stage."""
        with self.running():
            opened = self.open(served, ExitStack())
            opened.add_requests(requests)
            opened.is_complete = True
            self.run_until(lambda: opened not in self.stages.values())

    def wait(self) -> None:
        """Wait until the stages to which no more items will be added have ended."""
        self.run_until(lambda: not any(stage.is_complete for stage in self.stages.values()))

    def run_until(self, is_done: Callable[[], bool]) -> None:
        self.advance()
        while not is_done():
            if self._pool and 0 < self._pool.pending < self._pool.size / 2 and self.idle_work:
                self.idle_work.pop()()
            elif self._pool and self._pool.pending:
                self._pool.wait()
            self.advance()

    def advance(self) -> None:
        """Record the calls that have ended and start those that are ready, without waiting."""
        try:
            self._advance()
        except BaseException as error:  # No queued call may start while the error travels to the end of `running`.
            self._stop(error)
            raise

    def _advance(self) -> None:
        self._record_outcomes()
        for stage in self.stages.values():
            is_urgent = not self._has_ready_items() and not (self._pool and self._pool.pending > self._pool.size)
            stage.release(is_urgent)
            while stage.has_ready_items and self._has_room():
                stage.start_next()
                self._record_outcomes()
        if self._pool:
            self._pool.queue_submitted()
        for name in [name for name, stage in self.stages.items() if stage.has_ended]:
            self.stages[name].end()
            del self.stages[name]

    def _record_outcomes(self) -> None:
        for record in self._pool.finished() if self._pool else ():
            record()

    def _has_room(self) -> bool:
        return not self._pool or self._pool.pending < QUEUED_PER_CALL * self._pool.size

    def _has_ready_items(self) -> bool:
        return any(stage.has_ready_items for stage in self.stages.values())

    def _shared(self) -> tuple[Pool[Record], InFlight]:
        if not self._pool:
            _allow_open_files()
            self._pool, self._in_flight = Pool(self._run.stored.settings.concurrency), InFlight()
        return self._pool, self._in_flight

    def _stop(self, error: BaseException | None) -> None:
        """Start no more calls, and close the open stages. The calls in flight are waited for, as they are paid for."""
        pool, self._pool = self._pool, None
        stages, self.stages = self.stages, {}
        try:
            if pool and error and not isinstance(error, Exception):
                self._run.progress.say(f"Stopping. Waiting up to {GRACE_SECONDS} s for the replies in flight.")
        finally:
            try:
                if pool:
                    pool.stop(None if error is None or isinstance(error, Exception) else GRACE_SECONDS)
            finally:
                for stage in stages.values():
                    stage.exits.__exit__(type(error) if error else None, error, None)


def _allow_open_files() -> None:
    """Raise the limit on open files, which is only 256 on macOS, as far as the system allows."""
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < MIN_OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (MIN_OPEN_FILES if hard < 0 else min(MIN_OPEN_FILES, hard), hard)
            )
