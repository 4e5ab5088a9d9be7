"""This module runs `mtqa ratings`, which exports sheets for people to fill in and imports them again."""

import shutil
from pathlib import Path

from mtqa import text_files
from mtqa.audit import grades, rating_csv
from mtqa.audit.sample import sample
from mtqa.audit.select_run import dataset_run, rated_run
from mtqa.errors import InputError
from mtqa.export.folders import replacing
from mtqa.export.sources import require_unchanged, write_copy
from mtqa.schemas.reviews import Exported, Imported
from mtqa.store import access, items
from mtqa.store.inbox import PendingEntry
from mtqa.store.workspace import Workspace


def export_ratings(
    workspace: Workspace,
    file: Path,
    rater: str | None,
    audio: Path | None,
    run_id: int | None,
    size: int | None,
    seed: int | None,
) -> Exported:
    """Write a rating sheet for a sample of pairs and, if `audio` is given, copy their tracks without tags."""
    _require_free_paths(workspace, file, audio)
    with access.reading(workspace) as connection:
        run = rated_run(connection, run_id)
        sheet = rating_csv.write_sheet(run, sample(run, size, seed), rater)
        if audio:
            require_unchanged(connection, sheet.tracks)
    if audio:
        with replacing(audio) as staging:
            for track in sheet.tracks:
                write_copy(track, staging / track.opaque_name)
    rubrics = {name: criterion.rubric for name, criterion in run.profile.criteria.items()}
    return _save_sheet(sheet, file, audio).model_copy(update={"rubrics": rubrics})


def import_ratings(workspace: Workspace, file: Path, rater: str | None, overwrites: bool) -> Imported:
    """Store the new and changed ratings of a filled-in sheet."""
    data = text_files.read_bytes(file, rating_csv.MAX_BYTES)
    with access.reading(workspace) as connection:
        ratings, counted = rating_csv.read_sheet(connection, str(file), data, rater, overwrites)
    if ratings:
        access.send(workspace, PendingEntry(rating_log=ratings))
    return counted


def export_grades(
    workspace: Workspace, file: Path, rater: str | None, audio: Path | None, size: int | None, seed: int | None
) -> Exported:
    """Write a grading sheet for a sample of a retrieval dataset and, if `audio` is given, copy its clips."""
    _require_free_paths(workspace, file, audio)
    with access.reading(workspace) as connection:
        sheet, clip_ids = grades.write_sheet(dataset_run(connection, "retrieval"), size, seed, rater)
    if audio:
        with replacing(audio) as staging:
            for clip in items.clip_files(workspace, clip_ids).values():
                shutil.copyfile(clip, staging / clip.name)
    return _save_sheet(sheet, file, audio)


def import_grades(workspace: Workspace, file: Path, rater: str | None) -> Imported:
    """Store the new and changed grades of a filled-in sheet."""
    data = text_files.read_bytes(file, rating_csv.MAX_BYTES)
    with access.reading(workspace) as connection:
        gradings, counted = grades.read_sheet(dataset_run(connection, "retrieval"), str(file), data, rater)
    if gradings:
        access.send(workspace, PendingEntry(grade_log=gradings))
    return counted


def _require_free_paths(workspace: Workspace, file: Path, audio: Path | None) -> None:
    """Raise InputError if writing a sheet or its audio there would overwrite files, or a build would overwrite them."""
    if file.exists():
        raise InputError(f"{file} exists, and may hold ratings that were never imported. Choose another name.")
    for place in filter(None, (file, audio)):
        if any(place.is_relative_to(output) for output in workspace.outputs):
            raise InputError(f"{place} is in a folder that the next build replaces. Choose another place.")
    if audio and (file.is_relative_to(audio) or (audio.exists() and any(audio.iterdir()))):
        raise InputError(f"{audio}: --audio needs a new or empty folder of its own.")


def _save_sheet(sheet: rating_csv.Sheet, file: Path, audio: Path | None) -> Exported:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as out:
        out.write(sheet.data)
    return Exported(file=file, audio=audio, rated=sheet.rated, blank=sheet.blank, incomplete=sheet.incomplete)
