"""This module does work ahead of its turn in a worker process, which uses only the processor time that is left over."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

from mtqa.engine.workers import Worker

A = TypeVar("A")


class Background:
    """This class calls a function in a worker process, from the start of a `with` block until at most its end.

    `prepare` is called first, in a thread of this process. The work must leave its output in files, and must be
    optional: an error only ends it, and shows again when the caller does the rest itself.
    """

    def __init__(self, function: Callable[[A], None], argument: A, prepare: Callable[[], None] = lambda: None) -> None:
        def work() -> None:
            with suppress(Exception):
                prepare()
                self._worker.call(function, argument)
            self._worker.close()

        self._worker = Worker(is_background=True)
        self._thread = threading.Thread(target=work, name="mtqa-background", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait(self, seconds: float) -> bool:
        """Wait up to this long for the work to end, and return whether it has."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def stop(self) -> None:
        self._worker.close()
        self._thread.join()
