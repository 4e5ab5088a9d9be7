"""The task that ends a flow: write the dataset, or a trial's beside it."""

from mtqa.flows.publish import publish
from mtqa.store import inbox
from mtqa.tasks.build import Build
from mtqa.tasks.stage import stage_task


@stage_task
def export(build: Build) -> None:
    build.run.writer.flush()
    inbox.deliver(build.workspace, build.run.connection)  # what people said during the build
    build.quality = publish(build.run.stored, build.workspace.export_folder(build.run.stored.is_trial), build.tracks)
