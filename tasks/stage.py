"""This module defines the decorator that makes a function a stage."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

P = ParamSpec("P")


def stage_task(function: Callable[P, None]) -> Callable[P, None]:
    """Run the function as a Prefect task when a flow calls it, and as a plain function otherwise.

    There is one task for each stage and none for a model call, because a task costs 15 to 20 ms of CPU. Prefect's own
    cache is off, because the store is the only cache.
    """

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        from prefect import task
        from prefect.cache_policies import NO_CACHE
        from prefect.context import FlowRunContext

        call = task(cache_policy=NO_CACHE, persist_result=False)(function) if FlowRunContext.get() else function
        call(*args, **kwargs)

    return run
