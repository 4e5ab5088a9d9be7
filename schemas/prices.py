"""This module computes what tokens cost. An unknown price or cost is None, and never 0."""

import tomllib
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.calls import Usage

BATCH_SHARE = 0.5  # The Batch API charges this share of the price.
CACHE_WRITE_FACTOR = 1.25  # OpenAI and Anthropic charge this multiple of the input price for a cache write.
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class Price(Record):
    """A price is in US dollars per million tokens. Cached and audio input cost as much as other input by default."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    audio_input: Dollars | None = None
    cache_write: Dollars | None = None  # for input that the server caches; by default CACHE_WRITE_FACTOR times `input`

    def of(self, usage: Usage, is_batch: bool = False) -> float | None:
        """Return the tokens' cost in dollars, or None if the server did not count them all."""
        if (usage.is_partial or not usage.input_tokens) and self != FREE:
            return None
        audio = min(usage.audio_tokens, usage.input_tokens)
        cached = min(usage.cached_tokens, usage.input_tokens - audio)
        written = min(usage.cache_write_tokens, usage.input_tokens - audio - cached)
        millionths = (
            (usage.input_tokens - audio - cached - written) * self.input
            + cached * (self.input if self.cached_input is None else self.cached_input)
            + written * (CACHE_WRITE_FACTOR * self.input if self.cache_write is None else self.cache_write)
            + audio * (self.input if self.audio_input is None else self.audio_input)
            + usage.output_tokens * self.output
        )
        return millionths / 1e6 * (BATCH_SHARE if is_batch else 1)

    def max_cost(self, usage: Usage, is_batch: bool = False) -> float:
        """Return the most dollars that the tokens can cost, even if all the input is billed as a cache write."""
        ways = (usage, replace(usage, cache_write_tokens=usage.input_tokens))
        return max(self.of(way, is_batch) or 0 for way in ways)


def cost_of(usage: Usage, price: Price | None, is_batch: bool = False) -> float | None:
    """Return a call's cost in dollars: the figure that the server states, or else its tokens at the given price."""
    if usage.stated_usd is not None:
        return usage.stated_usd
    return price.of(usage, is_batch) if price else None


FREE = Price(input=0, output=0)
_LIST = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
LIST_PRICES = {model: Price.model_validate(price) for model, price in _LIST["prices"].items()}
SHUTDOWNS: dict[str, date] = _LIST["shutdowns"]
LIST_DATED: str = _LIST["dated"].strftime("%B %Y")


def total(costs: Iterable[float | None]) -> float | None:
    """Add up costs. The total is None if any of them is unknown."""
    costs = list(costs)
    return None if None in costs else float(sum(filter(None, costs)))


def dollars(usd: float | None) -> str:
    """Format a cost, with enough digits that a small one does not look like zero."""
    if usd is None:
        return "unknown"
    if usd == 0 or usd >= 1:
        return f"${usd:,.2f}"
    whole, _, part = f"{max(usd, 1e-6):.{4 if usd >= 0.001 else 6}f}".partition(".")
    return f"${whole}.{part.rstrip('0'):0<2}"
