"""This stage runs the checks, which call no model."""

from functools import partial
from itertools import chain

from mtqa.checks.ahead import start_checks
from mtqa.checks.record import record_checks
from mtqa.context.build import Build
from mtqa.tasks.stage import stage_task


def check_ahead(build: Build) -> None:
    """Have another process begin the checks once the questions are written, if an LLM judge will take a while."""
    if not build.is_overlapping or "judge" not in build.models.chat:
        return
    if writing := build.scheduler.stages.get("compare"):
        writing.on_end.append(partial(start_checks, build))
    else:
        start_checks(build)


@stage_task
def check(build: Build) -> None:
    """Check captions and questions against the measured audio, and flag wording that gives an answer away."""
    record_checks(build.run, chain.from_iterable(build.checked_ahead))
