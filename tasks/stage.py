"""This module defines the decorators that make a function a stage."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from mtqa.context.run import RunContext

P = ParamSpec("P")


def stage_task(function: Callable[P, None]) -> Callable[P, None]:
    """Run the function as a Prefect task when a flow calls it, and as a plain function otherwise.

    There is one task for each stage and none for a model call, because a task costs 15 to 20 ms of CPU. Prefect's own
    cache is off, because the store is the only cache. The stage begins when the calls of those before it have ended.
    """

    @wraps(function)
    def after_earlier_calls(*args: P.args, **kwargs: P.kwargs) -> None:
        if args and isinstance(args[0], RunContext):
            args[0].scheduler.wait()
        function(*args, **kwargs)

    return overlapping_task(after_earlier_calls)


def overlapping_task(function: Callable[P, None]) -> Callable[P, None]:
    """Do what `stage_task` does, for a stage that may begin while an earlier stage's last calls are in flight."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        from prefect import task
        from prefect.cache_policies import NO_CACHE
        from prefect.context import FlowRunContext

        call = task(cache_policy=NO_CACHE, persist_result=False)(function) if FlowRunContext.get() else function
        call(*args, **kwargs)

    return run
