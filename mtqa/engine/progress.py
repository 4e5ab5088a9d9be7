"""Progress on standard error: bars on a terminal, plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from mtqa.schemas.base import printable
from mtqa.schemas.summary import StageProgress

PUBLISH_SECONDS = 1
LOG_SECONDS = 15
COLUMNS = (TextColumn("{task.description:<20}"), BarColumn(), MofNCompleteColumn())


class Progress:
    """`publish` is handed the counts of all stages about once a second, for `mtqa status`."""

    def __init__(self, quiet: bool, publish: Callable[[list[StageProgress]], None]) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)
        self._publish = publish
        self._past: list[StageProgress] = []

    def say(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    @contextmanager
    def stage(self, stage: str, title: str, total: int) -> Iterator[Callable[[], None]]:
        """Gives the function to call when an item is done."""
        has_bars = self._console.is_terminal or self._console.is_jupyter
        bars = Bars(*COLUMNS, TimeRemainingColumn(elapsed_when_finished=True), console=self._console)
        bar = bars.add_task(title, total=total)
        done, started = 0, time.monotonic()
        published = logged = started

        def advance() -> None:
            nonlocal done, published, logged
            done += 1
            bars.advance(bar)
            now = time.monotonic()
            if now - published > PUBLISH_SECONDS:
                published = now
                self._report(stage, done, total)
            if not has_bars and now - logged > LOG_SECONDS and done < total:
                logged = now
                left = bars.tasks[0].time_remaining or (now - started) * (total - done) / done
                self.say(f"{title:<20} {done}/{total}, ETA {timedelta(seconds=round(left))}")

        self._report(stage, 0, total)
        with bars if has_bars else nullcontext():
            yield advance
        self._past.append(StageProgress(stage=stage, done=done, total=total))
        if not has_bars:
            self.say(f"{title:<20} {done}/{total} in {time.monotonic() - started:.1f} s")

    def _report(self, stage: str, done: int, total: int) -> None:
        with suppress(OSError):  # a full disk is the store's to report
            self._publish([*self._past, StageProgress(stage=stage, done=done, total=total)])
