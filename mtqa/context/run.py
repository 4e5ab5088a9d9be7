"""The calls of a run that is no build, such as a check: its models come from the command and not from a profile."""

from collections.abc import Iterable

from mtqa.context.estimate import expected_usage
from mtqa.engine.dispatch import dispatch
from mtqa.engine.requests import BYTES_PER_TOKEN, Requests, ServedStage
from mtqa.engine.run import Run
from mtqa.errors import InputError
from mtqa.prompts import load_prompts
from mtqa.providers.chat import ChatModel
from mtqa.schemas.calls import Template
from mtqa.schemas.prices import LIST_DATED, Price, total
from mtqa.schemas.summary import Estimate, Spending, StageEstimate, title
from mtqa.store import cache, counts, runs
from mtqa.store.counts import Experience
from mtqa.store.workspace import Workspace


class RunContext:
    def __init__(self, run: Run, workspace: Workspace) -> None:
        self.run, self._workspace = run, workspace
        self._prompts: dict[str, str] = {}
        self._estimates: list[StageEstimate] = []

    def prompt(self, name: str) -> str:
        if name not in self._prompts:
            self._prompts |= load_prompts(self._workspace.prompts, [name])
        return self._prompts[name]

    def price(self, model: ChatModel) -> Price | None:
        settings, profile = model.settings, self.run.stored.profile
        own: Price | None = getattr(settings, "price", None)
        return own or (
            profile.price(settings.model) if settings.is_standard_tier else profile.prices.get(settings.model)
        )

    def admit(self, models: Iterable[ChatModel]) -> None:
        """Before any long or paid work. One that has replied before may be all cached, and is checked if it is not."""
        for model in models:
            if self.run.budget.limit_usd is not None and not self.price(model):
                raise InputError(
                    f"--budget cannot be kept, because the price of {model.settings.model} is unknown. Give it in the "
                    "model's TOML file or the build's profile, in dollars per million tokens: "
                    "price = { input = 1.25, output = 10 }"
                )
            if self.run.is_dry:
                self.run.progress.warn_once(model.known_warnings())
            elif not cache.has_replies_from(self.run.connection, model.provider, model.settings.model):
                self._check(model)

    def _check(self, model: ChatModel) -> None:
        self.run.progress.warn_once(model.check())

    def ask(
        self, name: str, model: ChatModel, template: Template, requests: Requests, items: int, reply_tokens: int
    ) -> None:
        """`reply_tokens` is what a dry run assumes of a model that has not been asked yet."""
        with self.run.stage(name, title(name), items) as stage:
            dispatch(
                ServedStage(
                    stage, model, template, self.price(model), self.prompt("repair"), lambda: self._check(model)
                ),
                requests,
            )
        if self.run.is_dry:
            self.expect(name, model, template, reply_tokens)

    def expect(self, name: str, model: ChatModel, template: Template, reply_tokens: int) -> None:
        backlog, [count] = self.run.backlogs[name], counts.stages(self.run.stored, (name,))
        assumed = Experience(0, 1, 0, 1 / BYTES_PER_TOKEN, 0, reply_tokens)
        past = counts.experience(self.run.connection, name, template) or assumed
        calls, price = round(backlog.requests * past.calls_per_item), self.price(model)
        usage = expected_usage(len(template.model_dump_json()), backlog, past, calls, model.most_output_tokens, price)
        self._estimates.append(
            StageEstimate(
                stage=name.split()[0],
                maker=model.maker,
                cached=count.cached,
                new=len(backlog.subjects),
                failed=count.failed,
                calls=calls,
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
                cost_usd=0 if not calls else price.of(usage) if price else None,
                based_on=past.calls,
            )
        )

    def finish(self) -> Spending:
        self.run.writer.flush()
        stored, stages = self.run.stored, self._estimates
        runs.end_run(stored, "finished")
        estimate = Estimate(
            stages=stages,
            calls=sum(stage.calls for stage in stages),
            cost_usd=total(stage.cost_usd for stage in stages),
            prices=f"OpenAI's list of {LIST_DATED}, or your own",
        )
        return Spending(
            calls=sum(used.calls for used in counts.usage(stored.connection, stored.profile, stored.run_id)),
            cost_usd=counts.cost(stored),
            problems=stored.notes("problem"),
            estimate=estimate if self.run.is_dry else None,
        )
