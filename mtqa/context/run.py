"""This module defines the context that every stage receives, in a build or any other run that may call a model."""

from collections.abc import Callable, Container, Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from mtqa.context.prices import expected_usage, price_of, require_price
from mtqa.engine.dispatch import dispatch
from mtqa.engine.requests import BYTES_PER_TOKEN, Requests, ServedStage
from mtqa.engine.run import Run, Stage
from mtqa.engine.scheduler import Scheduler
from mtqa.prompts import load_prompts
from mtqa.providers.served import ServedModel
from mtqa.schemas.calls import Template
from mtqa.schemas.summary import StageEstimate, title
from mtqa.store import cache, counts
from mtqa.store.counts import CallStatistics
from mtqa.store.workspace import Workspace

R = TypeVar("R", bound=BaseModel)


class RunContext:
    """This gives a stage the run, the prompts, earlier stages' output, and the only way to call a model on a server.

    It is a plain class, because Prefect would walk through all of a dataclass's fields on each task.
    """

    def __init__(self, run: Run, workspace: Workspace) -> None:
        self.run, self.workspace = run, workspace
        self.settings, self.profile = run.stored.settings, run.stored.profile
        self.estimates: list[StageEstimate] = []  # in a dry run, one for each call of `ask` with `reply_tokens`
        self.scheduler = Scheduler(run)
        self._prompts: dict[str, str] = {}

    def stage(self, name: str, items: int) -> AbstractContextManager[Stage]:
        """Open a stage, with a progress bar of `items` steps. When the `with` block ends, its output is stored."""
        return self.run.stage(name, title(name), items)

    def made(self, stage: str, kind: type[R]) -> dict[str, R]:
        """Return an earlier stage's outputs in this run, such as captions, keyed by the id of their track or pair."""
        return dict(self.run.stored.artifacts(stage, kind))

    def prompt(self, name: str) -> str:
        """Return the workspace's copy of a prompt."""
        if name not in self._prompts:
            self._prompts |= load_prompts(self.workspace.prompts, [name])
        return self._prompts[name]

    def check_models(self, models: Iterable[ServedModel]) -> None:
        """Raise an error for a missing price, API key or server before any long or paid work.

        A model that has replied before may be needed only from the cache, so it is checked just before its first call.
        """
        for model in models:
            if self.settings.budget is not None:
                require_price(model.settings, self.profile)
            if self.run.is_dry:
                self.run.progress.warn_once(model.known_warnings())
            elif not cache.has_replies_from(self.run.connection, model.provider, model.settings.model):
                self.run.progress.warn_once(model.check())

    def is_batched(self, stage: str) -> bool:
        """Return whether the stage uses the Batch API, which only a build's stages can."""
        return False

    def before_paying(self, stage: str, model: ServedModel) -> None:
        """Check that the model can be used, just before the stage's first call that is not cached."""
        self.run.progress.warn_once(model.check())

    def ask(
        self,
        stage: Stage,
        model: ServedModel,
        template: Template,
        requests: Requests,
        reply_tokens: int = 0,
        only: Container[str] | None = None,
    ) -> None:
        """Answer a stage's requests from the cache, or else by calls within the budget. A dry run only counts them.

        `reply_tokens` is the length of reply that a dry run assumes until the model has been called. `only` limits the
        requests to those on the tracks or pairs with these ids.
        """
        dispatch(self.served(stage, model, template), requests, self.scheduler, self.is_batched(stage.name), only)
        if self.run.is_dry and reply_tokens:
            self.estimates.append(self.estimate(stage.name, model.maker, (model, template), reply_tokens))

    def served(self, stage: Stage, model: ServedModel, template: Template) -> ServedStage:
        """Return a stage together with its model, cache and price."""
        price, before_paying = price_of(model.settings, self.profile), partial(self.before_paying, stage.name, model)
        return ServedStage(stage, model, template, price, self.prompt("repair"), before_paying)

    def estimate(
        self,
        stage: str,
        maker: str,
        served: tuple[ServedModel, Template] | None,
        reply_tokens: int,
        waiting: int = 0,
        characters: float = 0,
        rescale: Callable[[CallStatistics], CallStatistics] = lambda past: past,
    ) -> StageEstimate:
        """Estimate what a stage of a dry run has left to do, and what that costs if its model is on a server.

        `waiting` counts the requests that cannot be written yet because an earlier stage's output is missing, and
        `characters` is the assumed size of each. `rescale` adapts the averages of calls that had another schema.
        """
        self.run.writer.flush()
        backlog, [count] = self.run.backlogs[stage], counts.stages(self.run.stored, (stage,))
        given = sum(own == "library" for own in self.run.stored.makers(stage).values())  # The library supplies these.
        cached, items = count.cached + given, backlog.requests + waiting
        new = count.done - cached + len(backlog.subjects) + waiting
        unpaid = StageEstimate(stage=stage.split()[0], maker=maker, cached=cached, new=new, failed=count.failed)
        if not (served and items):
            return unpaid
        model, template = served
        assumed = CallStatistics(0, 1, characters, 1 / BYTES_PER_TOKEN, 0, reply_tokens)
        past = counts.call_statistics(self.run.connection, stage, template) or assumed
        past = rescale(past) if past.other_run else past
        calls, price = round(items * past.calls_per_item), price_of(model.settings, self.profile)
        usage = expected_usage(len(template.model_dump_json()), backlog, past, calls, model.max_output_tokens, price)
        tokens = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        cost = price and price.of(usage, self.is_batched(stage))
        return unpaid.model_copy(update={"calls": calls, "cost_usd": cost, "based_on": past.calls, **tokens})
