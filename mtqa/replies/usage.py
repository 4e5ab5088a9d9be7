"""This module reads a call's token counts and cost from its response's `usage`, which each server fills differently."""

from typing import Any

from mtqa.schemas.calls import Usage

TICKS_PER_DOLLAR = 1e10  # xAI's unit
MAX_TOKENS = 2**40  # a larger number cannot be a real count


def read_usage(counts: Any) -> Usage:
    """Return the token counts and cost in a response's `usage`, which may be absent or of any shape.

    The result has `is_partial` set unless the counts of the input and of all the output are certain.
    """
    cached = _first_count(
        counts,
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "prompt_cache_hit_tokens",
        "cache_read_input_tokens",
    )
    written = _first_count(
        counts,
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "cache_creation_input_tokens",
    )
    prompt = _first_count(counts, "prompt_tokens", "input_tokens")
    # Under Anthropic's own field names, the input count leaves out the tokens read from or written to the cache.
    anthropic_cache = _first_count(counts, "cache_read_input_tokens", "cache_creation_input_tokens")
    excludes_cache = anthropic_cache and not _first_count(counts, "prompt_tokens")
    if prompt and (excludes_cache or cached + written > prompt):
        prompt += cached + written

    completion, total = _first_count(counts, "completion_tokens", "output_tokens"), _first_count(counts, "total_tokens")
    reasoning = _first_count(
        counts,
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "reasoning_tokens",
    )
    # OpenAI counts thinking within the completion, xAI beside it, and Gemini only in the total.
    by_total = total - prompt  # without a count of the input, all of the total may be output
    output = max(by_total, completion + reasoning if reasoning > completion else completion)
    is_output_sure = by_total > 0 or (completion > 0 and not 0 < reasoning <= completion)
    return Usage(
        input_tokens=prompt,
        cached_tokens=cached,
        output_tokens=output,
        reasoning_tokens=max(reasoning, output - completion if completion and prompt else 0),
        audio_tokens=_first_count(counts, "prompt_tokens_details.audio_tokens", "input_tokens_details.audio_tokens"),
        cache_write_tokens=written,
        stated_usd=_stated_cost(counts),
        is_partial=not (prompt and is_output_sure),
    )


def _stated_cost(counts: Any) -> float | None:
    """Return the cost in dollars, as OpenRouter, Perplexity, xAI and DeepInfra state it, or None if it is not stated.

    With the user's own provider key ("byok"), OpenRouter's cost is only its fee, and the provider bills the rest. A
    cost of 0 is believed only if `is_byok` is given as false, since proxies write 0 for a price that they lack.
    """
    ticks = _first_number(counts, "cost_in_usd_ticks")
    stated = ticks / TICKS_PER_DOLLAR if ticks else _first_number(counts, "cost", "cost.total_cost", "estimated_cost")
    is_byok = counts.get("is_byok") if isinstance(counts, dict) else None
    if is_byok:
        upstream = _first_number(counts, "cost_details.upstream_inference_cost")
        return upstream + (stated or 0) if upstream else None
    return stated if stated or is_byok is False else None


def _first_count(counts: Any, *paths: str) -> int:
    """Return the first count above 0 at paths such as "prompt_tokens_details.cached_tokens", or else 0."""
    return int(next(filter(None, (_first_number(counts, path) for path in paths)), 0))


def _first_number(counts: Any, *paths: str) -> float | None:
    """Return the first plausible number in nested dicts at paths such as "cost.total_cost", or else None."""
    for path in paths:
        value = counts
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < MAX_TOKENS:
            return float(value)
    return None
