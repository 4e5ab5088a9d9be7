"""This stage ends a build by writing its dataset."""

from mtqa.context.build import Build
from mtqa.export.ahead import import_when_idle, start_copying
from mtqa.export.dataset import Dataset
from mtqa.export.unchanged import LastExport
from mtqa.store import counts, inbox, runs
from mtqa.tasks.stage import stage_task


def export_ahead(build: Build) -> None:
    """Have another process begin to copy the audio for the export, if an LLM will take a while on the pairs."""
    if build.is_overlapping and build.models.chat.keys() & {"compare", "judge"} and not build.copying:
        start_copying(build)
        import_when_idle(build)


@stage_task
def export(build: Build) -> None:
    """Write the dataset, unless that would replace a dataset by an empty one. A trial has a folder of its own."""
    build.run.writer.flush()
    inbox.move_to_store(build.workspace, build.run.connection)  # store the ratings and overrides given during the build
    if _would_empty_the_dataset(build.run.stored):
        build.is_empty = True
        return
    dataset = Dataset(build.run.stored, build.workspace, progress=build.run.progress)
    if build.pairs:
        dataset.tracks, dataset.pairs, build.quality = build.tracks, build.pairs, dataset.quality
    if build.copying:
        build.copying.stop()
        dataset.prepared = build.scratch
    if not build.pairs:
        dataset.write()
        return
    last = LastExport(build.run, dataset.target)
    if not last.is_up_to_date():
        dataset.write()
    last.record()


def _would_empty_the_dataset(run: runs.StoredRun) -> bool:
    """Return whether this run kept nothing, although the dataset that it would replace is not empty.

    The count before people's overrides is compared too, so that one override cannot let a broken build through.
    """
    if run.is_trial or not (current := runs.current_run(run.connection, run.recipe)):
        return False
    return any(count(current) and not count(run) for count in (counts.kept, counts.kept_by_filter))
