"""The task that ends a flow: write the dataset, or a trial's beside it."""

from mtqa.context.build import Build
from mtqa.export.publish import publish, publish_items
from mtqa.schemas.options import MAIN_RECIPE
from mtqa.store import counts, inbox, runs
from mtqa.tasks.stage import stage_task


@stage_task
def export(build: Build) -> None:
    build.run.writer.flush()
    inbox.deliver(build.workspace, build.run.connection)  # what people said during the build
    run = build.run.stored
    folder = build.workspace.export_folder(run.is_trial, run.recipe)
    if _would_empty_the_dataset(run):
        build.is_empty = True
    elif run.recipe == MAIN_RECIPE:
        build.quality = publish(run, folder, build.tracks)
    else:
        publish_items(run, build.workspace, folder)


def _would_empty_the_dataset(run: runs.StoredRun) -> bool:
    """The filter's own count is looked at too, so that one override cannot let a broken build through."""
    if run.is_trial or not (current := runs.current_run(run.connection, run.recipe)):
        return False
    return any(count(current) and not count(run) for count in (counts.kept, counts.kept_by_filter))
