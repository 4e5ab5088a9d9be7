"""This module tells whether a build's export would only write again what its folder holds already."""

from pathlib import Path
from typing import Any

from mtqa.context.unchanged import inputs_key, note_inputs
from mtqa.engine import keys
from mtqa.engine.run import Run
from mtqa.export.large_files import is_as_listed
from mtqa.export.listing import inspect_folder, stored_listing, stored_origins
from mtqa.schemas.tracks import GENERATED_MARK
from mtqa.store import reuse, runs


class LastExport:
    """This class compares all that an export of a run depends on, and its folder, with those of the last export."""

    def __init__(self, run: Run, folder: Path) -> None:
        self._run, self._folder = run, folder
        settings = run.stored.settings.model_dump(mode="json", exclude={"batch", "budget", "concurrency"})
        profile, rest = run.stored.profile.model_dump(mode="json"), reuse.state_outside_builds(run.stored)
        self._inputs = [reuse.content_of(run.stored), settings, profile, rest]

    def is_up_to_date(self) -> bool:
        """Return whether the dataset's run had the same to export, and each file that it wrote is still as it was."""
        current = runs.current_run(self._run.connection, self._run.stored.recipe)
        if not current or not (listing := stored_listing(self._folder)):
            return False
        if inputs_key(self._with_listing()) not in (note.message for note in current.notes(reuse.INPUTS_NOTE)):
            return False
        listed_at = (self._folder / GENERATED_MARK).stat().st_mtime_ns
        return inspect_folder(self._folder).written == listing and all(
            is_as_listed(self._folder / name, size, listed_at)
            for name, (_, size) in stored_origins(self._folder).items()
        )

    def record(self) -> None:
        """Record that the folder now holds this run's export."""
        note_inputs(self._run, "export", self._with_listing())

    def _with_listing(self) -> list[Any]:
        return [*self._inputs, keys.hash_file(self._folder / GENERATED_MARK).sha256]
