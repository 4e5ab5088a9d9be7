"""What the stages of one build share."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

from mtqa.engine.consult import Consultation
from mtqa.engine.ledger import Ask, Ledger
from mtqa.engine.run import Run, Stage
from mtqa.providers.chat import reply_text
from mtqa.schemas.tracks import Entry, Skipped, Track
from mtqa.store.workspace import Workspace
from mtqa.tasks.models import Models

R = TypeVar("R", bound=BaseModel)


class Build:
    """A plain class and no dataclass, because Prefect would walk a dataclass's entries on each task."""

    def __init__(
        self, workspace: Workspace, run: Run, models: Models, entries: list[Entry], skipped: list[Skipped]
    ) -> None:
        self.workspace, self.run, self.models, self.entries, self.skipped = workspace, run, models, entries, skipped
        self.settings, self.profile = run.stored.settings, run.stored.profile

    def made(self, stage: str, kind: type[R]) -> dict[str, R]:
        """What an earlier stage of this build made, by subject."""
        return dict(self.run.stored.artifacts(stage, kind))

    def tracks(self) -> dict[str, Track]:
        """Those that could be read and measured."""
        measured = self.run.stored.makers("measure")
        return {track_id: track for track_id, track in self.made("scan", Track).items() if track_id in measured}

    def consult(self, stage: Stage, asks: Iterable[Ask]) -> None:
        """Put a stage's items to its chat model."""
        model = self.models.chat[stage.name]
        ledger = Ledger(stage, self.models.template(stage.name), model.maker)
        repair = self.models.prompts["repair"]
        Consultation(ledger, model, repair, before_paying=lambda: self.models.check_from(stage.name)).ask(asks)


def ask_about(subject: str, data: dict[str, Any], read: Callable[[str], BaseModel]) -> Ask:
    """The data goes as JSON in a message of its own, so that no caption can close a quote or pass for instructions."""
    return Ask(subject, json.dumps(data, ensure_ascii=False), lambda response: read(reply_text(response)))
