"""This module writes a run's dataset in one of the export formats, with the current overrides and ratings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mtqa import plugins
from mtqa.checks.report import quality
from mtqa.engine.progress import Progress
from mtqa.export.folders import reusing
from mtqa.export.large_files import LargeFiles
from mtqa.schemas.checks import EvidenceLevel
from mtqa.schemas.quality import Quality
from mtqa.schemas.questions import Pair
from mtqa.schemas.recipe import recipe_named
from mtqa.schemas.reviews import REVISION_FILE
from mtqa.schemas.tracks import Track
from mtqa.store import mends, reviews
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


@dataclass(frozen=True)
class Choices:
    """These are a user's choices for one export. A format lists those that it takes in `ExportFormat.choices`."""

    licence: str | None = None  # of the questions and the other texts
    reasoning: bool = False  # whether a conversation's answer comes after its reasoning
    track_qa: bool = False  # whether the single-track questions are conversations too
    holds_back: bool = False  # whether to leave out the audio that its licence does not allow to be shared
    repository: str | None = None  # the name that the export will have on the Hugging Face hub


class Dataset:
    """This holds what an export format needs: the run whose dataset to write, the folder, and whether to add audio."""

    large_files: LargeFiles  # set while a format writes
    prepared: Path | None = None  # a folder with copies of the audio that a build has made ahead

    def __init__(
        self,
        run: StoredRun,
        workspace: Workspace,
        target: Path | None = None,
        has_audio: bool = True,
        may_store: bool = True,
        only: EvidenceLevel | None = None,
        choices: Choices | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Prepare to export a run's dataset to `target`, which is by default the workspace's dataset folder.

        `may_store` lets the quality report be cached, which needs a database connection that may write. `only` leaves
        out the questions that have other evidence.
        """
        self.run, self.workspace, self.has_audio, self._may_store = run, workspace, has_audio, may_store
        self.only, self.choices, self.progress = only, choices or Choices(), progress or Progress(quiet=True)
        self.warnings: list[str] = []  # a format adds what its readers will get wrong; the card has them too
        self.shared: list[str] = []  # a format for the hub adds the ids of the tracks whose audio it included
        self.held_back: list[Track] = []  # and the tracks whose audio it left out for their licence
        self.doubtful: list[Track] = []  # and those whose audio it included although their licence does not allow that
        self.target = target or workspace.export_folder(run.is_trial, run.recipe)

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """These are the run's usable tracks, by id."""
        return self.run.tracks()

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        """These are all the pairs of a comparative dataset, kept or not, by id."""
        return self.run.pairs()

    @cached_property
    def quality(self) -> Quality:
        """This is the report on a comparative dataset's quality."""
        return quality(self.run, may_store=self._may_store)

    def write(self, format: str | None = None) -> None:
        """Replace the last export in `target` by one in the named format, or else in the recipe's default format."""
        recipe = self.run.recipe
        with reusing(self.target, self.progress) as (folder, self.large_files):
            formats(recipe)[format or recipe_named(recipe).export_format].write(self, folder)
            # A mend that still waits is not in this export, which must therefore count as out of date.
            if revision := reviews.revision(self.run.connection, recipe) - mends.count_mends(self.run).waiting:
                (folder / REVISION_FILE).write_text(str(revision))


@dataclass(frozen=True)
class ExportFormat:
    """A file in mtqa/export/writers/ that sets `FORMAT` to one of these adds a `--format` to `mtqa export`.

    A recipe's own file may set it too, so that a small recipe is one file.
    """

    name: str
    recipe: str  # whose datasets it can write
    write: Callable[[Dataset, Path], None]  # fills an empty folder, whose files then replace the last export's
    needs_audio: bool = False
    choices: tuple[str, ...] = ()  # the names of the `Choices` that it follows


def formats(recipe: str) -> dict[str, ExportFormat]:
    """Return the export formats of a recipe, by name."""
    found = (*plugins.records("mtqa.export.writers", "FORMAT"), *plugins.records("mtqa.recipes", "FORMAT"))
    return {own.name: own for own in found if own.recipe == recipe}
