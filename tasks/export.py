"""The task that ends a flow: write the dataset, or a trial's beside it."""

from mtqa.context.build import Build
from mtqa.export.dataset import Dataset
from mtqa.store import counts, inbox, runs
from mtqa.tasks.stage import stage_task


@stage_task
def export(build: Build) -> None:
    build.run.writer.flush()
    inbox.deliver(build.workspace, build.run.connection)  # what people said during the build
    if _would_empty_the_dataset(build.run.stored):
        build.is_empty = True
        return
    dataset = Dataset(build.run.stored, build.workspace)
    if build.pairs:
        dataset.tracks, build.quality = build.tracks, dataset.quality
    dataset.write()


def _would_empty_the_dataset(run: runs.StoredRun) -> bool:
    """The filter's own count is looked at too, so that one override cannot let a broken build through."""
    if run.is_trial or not (current := runs.current_run(run.connection, run.recipe)):
        return False
    return any(count(current) and not count(run) for count in (counts.kept, counts.kept_by_filter))
