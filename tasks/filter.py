"""Decide each pair from what is stored. No call is made here."""

from mtqa.checks.policy import decisions
from mtqa.context.build import Build
from mtqa.tasks.stage import stage_task


@stage_task
def filter_pairs(build: Build) -> None:
    with build.stage("filter", len(build.pairs)) as stage:
        for pair_id, decision in decisions(build.run.stored, build.pairs):
            stage.succeed(pair_id, decision, build.profile.policy)
