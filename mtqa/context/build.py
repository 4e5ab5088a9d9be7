"""What the stages of one build share."""

from collections import Counter
from collections.abc import Container
from functools import cached_property
from pathlib import Path

from mtqa.context.models import Models
from mtqa.context.run import RunContext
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
from mtqa.store.workspace import Workspace


class Build(RunContext):
    """The context of a build, which also has the library's tracks and the models that the profile names."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        models: Models,
        entries: list[Entry],
        skipped: list[Skipped],
        listed: PairList | None = None,
        questions: TrackQuestions | None = None,
        allows_missing: bool = True,
    ) -> None:
        super().__init__(run, workspace)
        self.models, self.entries, self.skipped, self._prompts = models, entries, skipped, models.prompts
        self.listed, self.questions = listed, questions
        self.allows_missing = allows_missing  # whether it may go on without many tracks of the last build
        self.summary: Summary | None = None  # once it has finished
        self.quality: Quality | None = None  # once it is exported
        self.is_empty = False  # it kept nothing, and so leaves the dataset as it was
        self.judged: set[str] = set()  # the pairs that were put to the judge so far
        self.track_ids: dict[Path, str] = {}  # of each file that was read, copies included
        self.waiting: Counter[str] = Counter()  # by stage of a dry run: items whose input does not exist yet

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """For the stages after measuring."""
        return self.run.stored.tracks()

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        """For the stages after pairing."""
        return self.made("pair", Pair)

    def is_batched(self, stage: str) -> bool:
        """Return whether the stage uses the Batch API. Captioning never does: audio is too large for batch files."""
        return self.settings.batch and role(stage) in TEXT_STAGES

    def before_paying(self, stage: str, model: ServedModel) -> None:
        """Check the stage's model and those of the later stages, which its new work will reach."""
        if stage in self.models.makers:
            self.models.check_from(stage)
        else:
            super().before_paying(stage, model)

    def ask_stage_model(self, stage: Stage, requests: Requests, only: Container[str] | None = None) -> None:
        """Call `ask` with the model and the prompt that the profile gives this stage."""
        self.ask(stage, self.models.chat[stage.name], self.models.template(stage.name), requests, only=only)

    def consult(self, stage: Stage, asks: Requests, only: Container[str] | None = None) -> None:
        """Call `ask_stage_model`. This is its released name, kept for users' programs."""
        self.ask_stage_model(stage, asks, only)
