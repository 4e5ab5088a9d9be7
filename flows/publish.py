"""Writing a run's dataset, with the overrides and the judge's alignment as they stand."""

from pathlib import Path

from mtqa.audit.alignment import align
from mtqa.audit.choice import dataset_run
from mtqa.export.huggingface import write_dataset
from mtqa.schemas.tracks import Track
from mtqa.store import access
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


def publish(run: StoredRun, folder: Path, tracks: dict[str, Track] | None = None) -> None:
    write_dataset(run, tracks or run.tracks(), folder, align(run))


def publish_current(workspace: Workspace, folder: Path) -> None:
    is_builds_own = folder in (workspace.export_folder(is_trial).resolve() for is_trial in (False, True))
    with access.writing(workspace) if is_builds_own else access.reading(workspace) as connection:
        publish(dataset_run(connection), folder)
