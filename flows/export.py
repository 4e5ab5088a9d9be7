"""The task that ends a flow: write the dataset, or a trial's beside it."""

from mtqa.export.huggingface import write_dataset
from mtqa.tasks.build import Build
from mtqa.tasks.stage import stage_task


@stage_task
def export(build: Build) -> None:
    build.run.writer.flush()
    write_dataset(build.run.stored, build.tracks, build.workspace.export_folder(build.run.stored.is_trial))
