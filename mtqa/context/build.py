"""What the stages of one build share."""

from collections import Counter
from collections.abc import Container
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from mtqa.context.models import Models
from mtqa.engine.dispatch import dispatch
from mtqa.engine.requests import Requests, ServedStage
from mtqa.engine.run import Run, Stage
from mtqa.libraries.track_questions import TrackQuestions
from mtqa.pairing.given_pairs import PairList
from mtqa.schemas.profile import TEXT_STAGES, role
from mtqa.schemas.quality import Quality
from mtqa.schemas.questions import Pair
from mtqa.schemas.summary import Summary
from mtqa.schemas.tracks import Entry, Skipped, Track
from mtqa.store.workspace import Workspace

R = TypeVar("R", bound=BaseModel)


class Build:
    """A plain class and no dataclass, because Prefect would walk a dataclass's entries on each task."""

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
        self.workspace, self.run, self.models, self.entries, self.skipped = workspace, run, models, entries, skipped
        self.listed, self.questions = listed, questions
        self.allows_missing = allows_missing  # whether it may go on without many tracks of the last build
        self.settings, self.profile = run.stored.settings, run.stored.profile
        self.summary: Summary | None = None  # once it has finished
        self.quality: Quality | None = None  # once it is exported
        self.is_empty = False  # it kept nothing, and so leaves the dataset as it was
        self.judged: set[str] = set()  # the pairs that were put to the judge so far
        self.track_ids: dict[Path, str] = {}  # of each file that was read, copies included
        self.waiting: Counter[str] = Counter()  # by stage of a dry run: items whose input does not exist yet

    def made(self, stage: str, kind: type[R]) -> dict[str, R]:
        """What an earlier stage of this build made, by subject."""
        return dict(self.run.stored.artifacts(stage, kind))

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """For the stages after measuring."""
        return self.run.stored.tracks()

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        """For the stages after pairing."""
        return self.made("pair", Pair)

    def is_batched(self, stage: str) -> bool:
        """Not captions: a batch's file would hold a dozen tracks."""
        return self.settings.batch and role(stage) in TEXT_STAGES

    def ask_stage_model(self, stage: Stage, requests: Requests, only: Container[str] | None = None) -> None:
        """Put a stage's items to its chat model, or `only` some."""
        model = self.models.chat[stage.name]
        template, price = self.models.template(stage.name), self.profile.price(model.settings.model)
        served = ServedStage(
            stage, model, template, price, self.models.prompts["repair"], lambda: self.models.check_from(stage.name)
        )
        dispatch(served, requests, self.is_batched(stage.name), only)

    def consult(self, stage: Stage, asks: Requests, only: Container[str] | None = None) -> None:
        """Call `ask_stage_model`. This is its released name, kept for users' programs."""
        self.ask_stage_model(stage, asks, only)
