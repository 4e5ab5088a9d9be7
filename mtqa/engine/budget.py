"""This module tracks what a run has spent, and decides whether its budget has room for another call."""

from collections.abc import Callable
from dataclasses import dataclass

from mtqa.errors import BudgetError
from mtqa.schemas.calls import Message, Template, Usage
from mtqa.schemas.prices import Price, dollars
from mtqa.schemas.summary import ModelUsage, OpenBatch

FRAMING_TOKENS = 64  # This allows for the roles and separators around a request's texts.
MAX_AUDIO_TOKENS_PER_SECOND = 50  # OpenAI counts 10, Qwen2-Audio 25 and Gemini 32
OVERRUN_MARGIN = 2  # Once a server has exceeded the token limit or the price, we reserve this multiple of the worst.
ROUNDING = 1.01  # A stated cost within this ratio of the price counts as equal to it.


def request_bytes(messages: list[Message]) -> int:
    return sum(len(str(message["content"]).encode(errors="replace")) for message in messages)


def max_usage(text_bytes: int, audio_seconds: float, output_cap: int) -> Usage:
    """Return the most tokens that a call can be billed for.

    Each input token takes at least a byte of text, and the reply cannot be longer than `output_cap` tokens.
    """
    audio = round(audio_seconds * MAX_AUDIO_TOKENS_PER_SECOND)
    return Usage(input_tokens=text_bytes + FRAMING_TOKENS + audio, audio_tokens=audio, output_tokens=output_cap)


@dataclass
class Overrun:
    """This records how far one model's bills have exceeded what its token limit and price allow."""

    output_tokens: int = 0  # the longest reply that exceeded its limit, as happens where thinking is not limited
    markup: float = 0  # the highest ratio of a stated cost to the tokens' price, if it is above 1
    usd: float = 0  # the highest cost of a call that neither its tokens nor the two fields above explain

    def note(self, usage: Usage, cap: int | None, price: Price | None, is_batch: bool) -> None:
        """Record by how much one call exceeded the token limit or the price, if that is the worst so far."""
        if cap and usage.output_tokens > cap:
            self.output_tokens = max(self.output_tokens, usage.output_tokens)
        priced = price and usage.stated_usd and price.of(usage, is_batch)
        if priced and usage.stated_usd and usage.stated_usd > ROUNDING * priced:
            self.markup = max(self.markup, usage.stated_usd / priced)
        elif usage.stated_usd and not priced:
            self.usd = max(self.usd, usage.stated_usd)

    def most_usd(self, text_bytes: int, audio_seconds: float, cap: int, price: Price, is_batch: bool) -> float:
        """Return the dollars that the budget must reserve for a call."""
        usage = max_usage(text_bytes, audio_seconds, max(cap, OVERRUN_MARGIN * self.output_tokens))
        return max(price.max_cost(usage, is_batch) * max(OVERRUN_MARGIN * self.markup, 1), OVERRUN_MARGIN * self.usd)


class Budget:
    """This class counts a run's spending against its limit.

    Only one thread at a time may add to it, but any may read.
    """

    def __init__(self, limit_usd: float | None, open_batches: list[OpenBatch]) -> None:
        self.limit_usd = limit_usd
        # Money is reserved for each open batch job of an earlier run until the job is fetched.
        self.reserved_usd = {batch.name: batch.most_usd for batch in open_batches}
        self.overruns: dict[tuple[str, str], Overrun] = {}  # by provider and model
        self.on_change: Callable[[float], None] = lambda _: None  # is given the most that the run can have spent
        self._spent = 0.0
        self._max_unknown_usd = 0.0  # the most that calls without a known cost can have cost
        self._usage_by_model: dict[tuple[str, str], ModelUsage] = {}

    def add(self, template: Template, usage: Usage, cost: float | None, most_usd: float, is_batch: bool) -> None:
        """Count a call that was billed. If its cost is unknown, the budget assumes `most_usd`."""
        self._count(template, cost, calls=1, batch_calls=int(is_batch), unknown_calls=int(cost is None), **usage.tokens)
        if cost is None:
            self._max_unknown_usd += most_usd
        else:
            self._spent += cost

    def add_lost(self, template: Template, usage: Usage, most_usd: float) -> None:
        """Count a call that brought no reply and no bill, but may have been billed anyway."""
        self._count(template, 0, lost_calls=1, **usage.tokens)
        self._max_unknown_usd += most_usd

    def _count(self, template: Template, cost: float | None, **counts: int) -> None:
        model = template.provider, template.model
        before = self._usage_by_model.get(model) or ModelUsage(
            provider=template.provider, model=template.model, calls=0, cost_usd=0, **Usage().tokens
        )
        sums: dict[str, float | None] = {name: getattr(before, name) + count for name, count in counts.items()}
        sums["known_usd"] = known = before.known_usd + (cost or 0)
        sums["cost_usd"] = None if cost is None or before.cost_usd is None else known
        self._usage_by_model[model] = before.model_copy(update=sums)

    def note_in_flight(self, most_usd: float) -> None:
        """Pass on the most that the run can have spent, given the most that its calls in flight can cost."""
        self.on_change(self._spent + self._max_unknown_usd + most_usd)

    def has_room(self, usd: float) -> bool:
        if self.limit_usd is None:
            return True
        return self._spent + self._max_unknown_usd + sum(self.reserved_usd.values()) + usd <= self.limit_usd

    def stop(self, why: str) -> BudgetError:
        """Return the error that ends a run at its budget. `why` says what the next request could cost."""
        unknown = self._max_unknown_usd + sum(self.reserved_usd.values())
        rest = f" (and up to {dollars(unknown)} on calls or open batches whose cost is unknown)" if unknown else ""
        has_overrun = any(overrun != Overrun() for overrun in self.overruns.values())
        cause = (
            "judging by the server's bills, which have exceeded the price or the token limit"
            if has_overrun
            else "mostly for a reply as long as the profile's max_completion_tokens allows"
        )
        return BudgetError(
            f"The budget of {dollars(self.limit_usd)} is reached: this run spent {dollars(self._spent)}{rest}, and "
            f"{why}, {cause}. "
            "All finished work is stored. To resume, run it again with the --budget that it may spend next."
        )

    def usage(self) -> list[ModelUsage]:
        return list(self._usage_by_model.values())
