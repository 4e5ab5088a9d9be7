"""This module lets the stages of a build overlap, so that the server is never left waiting."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from mtqa.context.build import Build

T = TypeVar("T")


def overlapping(steps: Callable[[Build], T]) -> Callable[[Build], T]:
    """Run a flow's steps so that a stage which calls a model returns once its last requests are on their way.

    The next such stage starts on the items that are ready, and any other stage first waits for the replies. Work that
    runs ahead in other processes ends with the steps.
    """

    @wraps(steps)
    def run(build: Build) -> T:
        with build.exits, build.scheduler.running():
            build.clear_scratch()  # A killed build may have left files there.
            build.exits.callback(build.clear_scratch)
            return steps(build)

    return run
