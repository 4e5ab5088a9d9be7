"""This module shows progress on standard error, as bars on a terminal and as plain lines in a log."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from mtqa.schemas.base import printable
from mtqa.schemas.summary import StageProgress

SHOW_SECONDS = 0.1
PUBLISH_SECONDS = 1
LOG_SECONDS = 15
COLUMNS = (TextColumn("{task.description:<20}"), BarColumn(), MofNCompleteColumn())


class Bar:
    """This counts one stage's finished items. Call it when an item is done. `total` may change while the stage runs."""

    def __init__(self, stage: str, title: str, total: int, bars: Bars, log: Callable[[str], None] | None) -> None:
        self.stage, self.total, self.done = stage, total, 0
        self._title, self._bars, self._log = title, bars, log
        bars.add_task(title, total=total)
        self._task = bars.tasks[-1]
        self.started = self._shown = self._logged = time.monotonic()

    def __call__(self) -> None:
        self.done += 1
        now = time.monotonic()
        if now - self._shown > SHOW_SECONDS:
            self._shown = now
            self.show()
        if self._log and now - self._logged > LOG_SECONDS and 1 < self.done < self.total:
            self._logged = now
            left = self._task.time_remaining or (now - self.started) * (self.total - self.done) / self.done
            self._log(f"{self._title:<20} {self.done}/{self.total}, ETA {timedelta(seconds=round(left))}")

    def show(self) -> None:
        self._bars.update(self._task.id, completed=self.done, total=self.total)


def uncounted() -> None:
    """Take the place of a Bar, for work that is too short to show its progress."""


class Progress:
    """This class shows a run's progress and messages.

    About once a second it passes each stage's counts, and the reason for any wait, to `publish`, which saves them for
    `mtqa status`.
    """

    def __init__(
        self, quiet: bool, publish: Callable[[list[StageProgress], str | None], None] = lambda *_: None
    ) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)
        self._publish, self._publishing = publish, threading.Lock()
        self._stages: list[Bar] = []
        self._open, self._display = 0, ExitStack()  # The stages that are open share one display.
        self._waiting: str | None = None
        self._said_at = -math.inf
        self._warned: set[str] = set()

    def say(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    def warn_once(self, warnings: Iterable[str]) -> None:
        """Show the warnings that this run has not shown yet. They are not stored, so the dataset card omits them."""
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.say(f"Warning: {warning}")

    def wait(self, message: str | None) -> None:
        """Say what the build is waiting for. None means that the wait is over."""
        if message == self._waiting:
            return
        if message and time.monotonic() - self._said_at > LOG_SECONDS:
            self._said_at = time.monotonic()
            self.say(message)
        self._waiting = message
        self._report()

    @contextmanager
    def stage(self, stage: str, title: str, total: int) -> Iterator["Bar"]:
        """Show a stage's progress while the block runs. Several stages may be open at once."""
        has_bars = self._console.is_terminal or self._console.is_jupyter
        if not self._open:
            self._bars = Bars(*COLUMNS, TimeRemainingColumn(elapsed_when_finished=True), console=self._console)
            self._display.enter_context(self._publishing_regularly())
            self._display.enter_context(self._bars if has_bars else nullcontext())
        bar = Bar(stage, title, total, self._bars, None if has_bars else self.say)
        self._stages.append(bar)
        self._open += 1
        try:
            self._report()
            yield bar
            bar.show()
        finally:
            self._open -= 1
            if not self._open:
                self._display.close()
        if not has_bars:
            self.say(f"{title:<20} {bar.done}/{bar.total} in {time.monotonic() - bar.started:.1f} s")

    @contextmanager
    def _publishing_regularly(self) -> Iterator[None]:
        def keep_publishing() -> None:
            while not has_ended.wait(PUBLISH_SECONDS):
                self._report()

        has_ended = threading.Event()
        publisher = threading.Thread(target=keep_publishing, name="mtqa-status", daemon=True)
        publisher.start()
        try:
            yield
        finally:
            has_ended.set()
            publisher.join()

    def _report(self) -> None:
        with self._publishing, suppress(OSError):  # The store reports a full disk.
            stages = [StageProgress(stage=bar.stage, done=bar.done, total=bar.total) for bar in list(self._stages)]
            self._publish(stages, self._waiting)
