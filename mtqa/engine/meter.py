"""What a run has spent, and whether its budget has room for another call."""

from collections import Counter, defaultdict

from mtqa.errors import BudgetError
from mtqa.schemas.calls import Message, Template, Usage
from mtqa.schemas.prices import dollars
from mtqa.schemas.summary import USAGE_COUNTS, ModelUsage, OpenBatch

FRAMING_TOKENS = 64  # for the roles and separators around a request's texts
MOST_AUDIO_TOKENS_PER_SECOND = 50  # OpenAI counts 10, Qwen2-Audio 25 and Gemini 32


def request_bytes(messages: list[Message]) -> int:
    return sum(len(str(message["content"]).encode(errors="replace")) for message in messages)


def most_usage(text_bytes: int, audio_seconds: float, output_cap: int) -> Usage:
    """The most that a call can be billed for: a token is at least a byte, and a reply ends at its cap."""
    audio = round(audio_seconds * MOST_AUDIO_TOKENS_PER_SECOND)
    return Usage(input_tokens=text_bytes + FRAMING_TOKENS + audio, audio_tokens=audio, output_tokens=output_cap)


class Meter:
    """One thread at a time adds to it, and any may read it."""

    def __init__(self, budget: float | None, open_batches: list[OpenBatch]) -> None:
        self.budget = budget
        self.held = {batch.name: batch.most_usd for batch in open_batches}  # for earlier runs', until they are fetched
        self.dearest: dict[str, float] = defaultdict(float)  # call of each model, in case a server ignores the cap
        self._spent = 0.0
        self._doubted = 0.0  # the most that calls without a known cost can have cost
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._costs: dict[tuple[str, str], float | None] = {}

    def add(self, template: Template, usage: Usage, cost: float | None, most_usd: float, is_batch: bool) -> None:
        model = template.provider, template.model
        self._counts[model].update(vars(usage), calls=1, batch_calls=int(is_batch))
        before = self._costs.get(model, 0)
        self._costs[model] = None if cost is None or before is None else before + cost
        if cost is None:
            self._doubted += most_usd
        else:
            self._spent += cost
            self.dearest[template.model] = max(self.dearest[template.model], cost)

    def add_lost(self, template: Template, most_usd: float) -> None:
        self._counts[template.provider, template.model]["lost_calls"] += 1
        self._doubted += most_usd

    def has_room(self, usd: float) -> bool:
        return self.budget is None or self._spent + self._doubted + sum(self.held.values()) + usd <= self.budget

    def stop(self, why: str) -> BudgetError:
        unknown = self._doubted + sum(self.held.values())
        doubted = f" (and up to {dollars(unknown)} on calls or open batches whose cost is unknown)" if unknown else ""
        return BudgetError(
            f"The budget of {dollars(self.budget)} is reached: this run spent {dollars(self._spent)}{doubted}, and "
            f"{why}, mostly for a reply as long as the profile's max_completion_tokens allows. "
            "All finished work is stored. To resume, run it again with the --budget that it may spend next."
        )

    def usage(self) -> list[ModelUsage]:
        return [
            ModelUsage(
                provider=model[0],
                model=model[1],
                cost_usd=self._costs.get(model, 0),
                **{n: counts[n] for n in USAGE_COUNTS},
            )
            for model, counts in list(self._counts.items())
        ]
