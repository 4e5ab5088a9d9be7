"""What makes a function a stage."""

from collections.abc import Callable

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from mtqa.tasks.build import Build


def stage_task(function: Callable[[Build], None]) -> Task[[Build], None]:
    """One task per stage, never per call: a task costs 15 to 20 ms of CPU. DuckDB is the only cache."""
    return task(cache_policy=NO_CACHE, persist_result=False)(function)
