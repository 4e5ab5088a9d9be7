"""This stage decides which pairs enter the dataset. It calls no model."""

from mtqa.checks.policy import decisions
from mtqa.context.build import Build
from mtqa.context.unchanged import same_as_in
from mtqa.store import reuse, reviews
from mtqa.tasks.stage import stage_task


@stage_task
def filter_pairs(build: Build) -> None:
    """Keep or reject each pair, from its stored verdicts and checks."""
    with build.stage("filter", len(build.pairs)) as stage:
        if build.profile.checks.reject_doubted and build.profile.policy == "paper":
            build.run.progress.say("Warning: reject_doubted has no effect under the policy paper, which only records.")
        build.run.writer.flush()
        run = build.run.stored
        inputs = [reuse.content_of(run), build.profile.model_dump(mode="json"), build.settings.keep]
        if source := same_as_in(build.run, stage.name, [*inputs, reviews.revision(run.connection)]):
            stage.count_done(len(reuse.copy_output(run, source, stage.name, build.pairs, None)))
            return
        for pair_id, decision in decisions(run, build.pairs).items():
            stage.succeed(pair_id, decision, build.profile.policy)
