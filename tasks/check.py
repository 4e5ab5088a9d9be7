"""Check captions and questions against the audio, and look for shortcuts. No call is made here."""

from mtqa.checks.run import record_checks
from mtqa.context.build import Build
from mtqa.tasks.stage import stage_task


@stage_task
def check(build: Build) -> None:
    record_checks(build.run)
