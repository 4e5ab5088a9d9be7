"""This module defines the context that the stages of one build share."""

import shutil
from collections import Counter
from collections.abc import Container, Iterable, Sequence, Set
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from mtqa.context.draw import Draw
from mtqa.context.grouping import Grouping
from mtqa.context.models import Models
from mtqa.context.run import RunContext
from mtqa.engine.background import Background
from mtqa.engine.requests import Requests
from mtqa.engine.run import Run, Stage
from mtqa.libraries.track_questions import TrackQuestions
from mtqa.pairing.given_pairs import PairList
from mtqa.providers.served import ServedModel
from mtqa.schemas.profile import TEXT_STAGES, role
from mtqa.schemas.quality import Quality
from mtqa.schemas.questions import Pair
from mtqa.schemas.summary import Summary
from mtqa.schemas.tracks import Entry, Skipped, Track
from mtqa.store import runs
from mtqa.store.workspace import Workspace


class Build(RunContext):
    """A build's context adds the library's tracks and the profile's models to the context of a run."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        models: Models,
        entries: list[Entry],
        skipped: list[Skipped],
        listed: PairList | None,
        questions: TrackQuestions | None,
        allows_missing: bool,
        listings: Sequence[Set[Path]] = (),
    ) -> None:
        super().__init__(run, workspace)
        self.models, self.entries, self.skipped, self._prompts = models, entries, skipped, models.prompts
        self.listed, self.questions = listed, questions
        self.allows_missing = allows_missing  # whether it may continue although many earlier tracks are missing
        self.listings = listings  # the files of each library
        self.summary: Summary | None = None  # set when the build has finished
        self.quality: Quality | None = None  # set by the export
        self.is_empty = False  # whether it kept nothing, and so leaves the dataset as it was
        self.judged: set[str] = set()  # the pairs that were sent to the judge so far
        self.track_ids: dict[Path, str] = {}  # for each file that was read, including duplicates
        self.waiting: Counter[str] = Counter()  # in a dry run, each stage's items whose input does not exist yet
        self.draw: Draw | None = None  # set in a build with --keep
        self.exits = ExitStack()  # ends the work that runs ahead in other processes
        self.checked_ahead: list[Iterable[tuple[str, str, str]]] = []  # the results of each worker that checks pairs
        self.copying: Background | None = None  # set once a worker copies the audio into `scratch`

    @property
    def is_overlapping(self) -> bool:
        """Return whether the flow lets its stages overlap. Ask between two stages, or in one that calls no model."""
        return self.scheduler.is_running and not self.run.is_dry

    @property
    def scratch(self) -> Path:
        """Return a folder for work that runs ahead. It is on the dataset's disk, so that files can be moved there."""
        (folder := self._scratch_path()).mkdir(exist_ok=True)
        return folder

    def clear_scratch(self) -> None:
        shutil.rmtree(self._scratch_path(), ignore_errors=True)

    def _scratch_path(self) -> Path:
        folder = self.workspace.export_folder(False).resolve()
        return folder.with_name(f".{folder.name}.ahead")

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """Return the usable tracks by id. The result is cached, so use it only after measuring."""
        return self.run.stored.tracks()

    @cached_property
    def opposed_tracks(self) -> set[str]:
        """Return the ids of the tracks whose channels are opposed. Use it only after measuring."""
        return runs.opposed_tracks(self.run.stored)

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        """Return the pairs by id. The result is cached, so use it only after pairing."""
        return self.run.stored.pairs()

    @property
    def needed_tracks(self) -> Set[str]:
        """Return the ids of the tracks on which models are to work: all or, with --keep, those of the drawn pairs."""
        return {i for pair in self.draw.drawn for i in pair.track_ids} if self.draw else self.tracks.keys()

    def unfinished(self, stage: str) -> set[str]:
        """Return the ids of the items whose calls a stage still waits for. The output of all others is then stored."""
        self.run.writer.flush()
        return set(self.scheduler.stages[stage].unfinished) if stage in self.scheduler.stages else set()

    def expected(self, stage: str) -> set[str]:
        """Return the ids of the items for which a stage has output, or may yet get some from a call in flight."""
        return self.unfinished(stage).union(self.run.stored.makers(stage))

    def begin_round(self) -> None:
        """Prepare for the stages from pairing to judging to run again, on further pairs."""
        self.run.begin_round()
        self.estimates.clear()  # Each stage's next estimate includes its earlier rounds.
        vars(self).pop("pairs", None)

    @cached_property
    def grouping(self) -> Grouping:
        """Return the object that makes the splits and groups. The result is cached, so use it only after measuring."""
        return Grouping(self.run, self.tracks, self.listed)

    @property
    def pairs_by_caption(self) -> bool:
        """Return whether the tracks must all be captioned before they can be paired."""
        return self.profile.pairing.prefer == "similar" and not self.listed

    def is_batched(self, stage: str) -> bool:
        """Return whether this stage uses the Batch API.

        Captioning never does, as audio is too large for batch files.
        """
        return self.settings.batch and role(stage) in TEXT_STAGES

    def before_paying(self, stage: str, model: ServedModel) -> None:
        """Check that this stage's model and the later stages' models are usable, before the stage's first paid call."""
        if stage in self.models.makers:
            self.models.check_from(stage)
        else:
            super().before_paying(stage, model)

    def ask_stage_model(self, stage: Stage, requests: Requests, only: Container[str] | None = None) -> None:
        """Answer a stage's requests through `ask`, with the model and prompt that the profile gives the stage."""
        self.ask(stage, self.models.chat[stage.name], self.models.template(stage.name), requests, only=only)

    def consult(self, stage: Stage, asks: Requests, only: Container[str] | None = None) -> None:
        """Call `ask_stage_model`. This older name is kept because users' programs may call it."""
        self.ask_stage_model(stage, asks, only)
