"""This stage runs the checks, which call no model."""

from mtqa.checks.run import record_checks
from mtqa.context.build import Build
from mtqa.tasks.stage import stage_task


@stage_task
def check(build: Build) -> None:
    """Check captions and questions against the measured audio, and flag wording that gives an answer away."""
    record_checks(build.run)
