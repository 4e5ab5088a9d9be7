"""What makes a function a stage."""

from collections.abc import Callable
from typing import ParamSpec

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")


def stage_task(function: Callable[P, None]) -> Task[P, None]:
    """One task per stage, never per call: a task costs 15 to 20 ms of CPU. DuckDB is the only cache."""
    return task(cache_policy=NO_CACHE, persist_result=False)(function)
