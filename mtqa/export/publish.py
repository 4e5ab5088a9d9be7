"""Writing a run's dataset, with the overrides, the checks and the judge's alignment as they stand."""

from pathlib import Path

from mtqa.audit.alignment import align
from mtqa.audit.grades import align_grades
from mtqa.checks.report import quality
from mtqa.export.writers import huggingface, inspect_ai, official, relations, retrieval
from mtqa.schemas.quality import Quality
from mtqa.schemas.tracks import Track
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace

FORMATS = {"hf": huggingface.write_dataset, "official": official.write_dataset, "inspect": inspect_ai.write_dataset}


def publish(run: StoredRun, folder: Path, tracks: dict[str, Track] | None = None) -> Quality:
    """For a caller that holds the store."""
    checked = quality(run, is_kept_for_later=True)
    huggingface.write_dataset(run, tracks or run.tracks(), folder, align(run), quality=checked)
    return checked


def publish_items(run: StoredRun, workspace: Workspace, folder: Path, has_audio: bool = True) -> None:
    """Of another recipe."""
    if run.recipe == "relations":
        relations.write_dataset(run, workspace, folder, has_audio)
    else:
        retrieval.write_dataset(run, workspace, folder, align_grades(run), has_audio)
