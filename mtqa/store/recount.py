"""This module recomputes the tokens and costs of older releases' calls, so that old workspaces show true costs.

Those releases missed separately counted thinking, cache writes and stated costs, and treated partial usage as complete.
They did not store a call's price, so it is taken from the run's profile or worked out from the old costs.
"""

import json
from dataclasses import dataclass, replace
from math import isclose
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from mtqa.replies.completions import parse_object
from mtqa.replies.usage import read_usage
from mtqa.schemas.base import compact_json
from mtqa.schemas.calls import PERHAPS_BILLED, Usage
from mtqa.schemas.prices import BATCH_SHARE, Price, cost_of
from mtqa.schemas.profile import Chat, Profile
from mtqa.store import cache

PAGE = 1_000  # responses held in memory at a time
DEFAULT_CAP: int = Chat.model_fields["max_completion_tokens"].default
_COLUMNS = {
    "call_id": "BIGINT",
    **dict.fromkeys((*Usage().tokens, "token_cap"), "BIGINT"),
    **dict.fromkeys(("stated_usd", "cost_usd", "most_usd"), "DOUBLE"),
    "is_partial": "BOOLEAN",
}


@dataclass(frozen=True)
class _OldCall:
    usage: Usage
    call_id: int
    is_batch: bool
    is_error: bool
    reason: str | None
    request_bytes: int
    cost_usd: float | None
    most_usd: float | None


def recount(connection: Connection) -> None:
    """Recompute the tokens and cost of each call that an older release stored, from its stored response."""
    groups = connection.execute(
        "SELECT DISTINCT run_id, template_id, stage, model, strlen(body), profile, recipe "
        "FROM calls JOIN templates USING (template_id) JOIN runs USING (run_id) WHERE is_partial IS NULL"
    ).fetchall()
    for run_id, template_id, stage, model, fixed_bytes, stored_profile, recipe in groups:
        profile = Profile.model_validate_json(stored_profile)
        maker = profile.makers_of(recipe).get(stage)
        cap = maker.max_output_tokens if isinstance(maker, Chat) and maker.model == model else None
        calls = _old_calls(connection, run_id, template_id, stage, fixed_bytes)
        price = _price_used(calls, profile.price(model))
        for start in range(0, len(calls), PAGE):
            page = calls[start : start + PAGE]
            replies = cache.replies(connection, (call.call_id for call in page))
            usages = {i: read_usage(parse_object(reply.response).get("usage")) for i, reply in replies.items()}
            _update(connection, [_recount_call(call, usages[call.call_id], price, cap) for call in page])


def _old_calls(connection: Connection, run_id: int, template_id: str, stage: str, fixed_bytes: int) -> list[_OldCall]:
    rows = connection.execute(
        "SELECT call_id, batch_id IS NOT NULL, status = 'error', reason, strlen(messages) + ?, cost_usd, most_usd, "
        "input_tokens, cached_tokens, output_tokens, reasoning_tokens, coalesce(audio_tokens, 0) FROM calls "
        "WHERE is_partial IS NULL AND run_id = ? AND template_id = ? AND stage = ? ORDER BY call_id",
        [fixed_bytes, run_id, template_id, stage],
    ).fetchall()
    return [_OldCall(Usage(*row[7:]), *row[:7]) for row in rows]


def _recount_call(call: _OldCall, usage: Usage, price: Price | None, cap: int | None) -> dict[str, Any]:
    cost, most_usd = call.cost_usd, call.most_usd
    if call.is_error:
        is_lost = (call.reason or "").startswith(PERHAPS_BILLED)
        usage = replace(call.usage, is_partial=is_lost)
    elif cost == 0 and usage.stated_usd is None:  # The model is local, or its price is 0.
        usage = usage if usage.input_tokens else call.usage
    elif cost is None or usage != call.usage:
        cost = cost_of(usage, price if cost is not None else None, call.is_batch)
        if cost is None and price and usage.is_partial:  # A resumed budget must assume the maximum cost.
            max_usage = Usage(input_tokens=usage.input_tokens or call.request_bytes, output_tokens=cap or DEFAULT_CAP)
            most_usd = most_usd or price.max_cost(max_usage, call.is_batch)
        elif cost is None:
            most_usd = most_usd or call.cost_usd
    own = {"cost_usd": cost, "most_usd": most_usd, "token_cap": cap}
    return {"call_id": call.call_id, **vars(usage), **own}


def _price_used(calls: list[_OldCall], in_profile: Price | None) -> Price | None:
    """Return the price from which an older release computed these calls' costs, or None if it cannot be found.

    It is the profile's price if that fits the costs, and is otherwise worked out from them.
    """
    priced = [call for call in calls if call.cost_usd]

    def fits(price: Price) -> bool:
        return all(isclose(price.of(c.usage, c.is_batch) or 0, c.cost_usd or 0, rel_tol=1e-6) for c in priced)

    if not priced or (in_profile and fits(in_profile)):
        return in_profile
    solved = _solve_price(priced)
    return solved if solved and fits(solved) else None


def _solve_price(calls: list[_OldCall]) -> Price | None:
    """Work out a price from old costs. Each is a sum of tokens times rates, so enough different calls fix the rates."""
    import numpy as np

    tokens = np.array(
        [
            (u.input_tokens - u.cached_tokens - u.audio_tokens, u.output_tokens, u.cached_tokens, u.audio_tokens)
            for u in (call.usage for call in calls)
        ]
    )
    millionths = [1e6 * (call.cost_usd or 0) / (BATCH_SHARE if call.is_batch else 1) for call in calls]
    is_used = [bool(column.any()) for column in tokens.T]
    rates, _, rank, _ = np.linalg.lstsq(tokens, millionths, rcond=None)
    if rank < sum(is_used) or not all(is_used[:2]):
        return None
    names = ("input", "output", "cached_input", "audio_input")
    found = {name: max(float(rate), 0.0) for name, rate, used in zip(names, rates, is_used, strict=True) if used}
    return Price.model_validate(found)


def _update(connection: Connection, rows: list[dict[str, Any]]) -> None:
    columns = ", ".join(f"{name} = new.{name}" for name in _COLUMNS if name != "call_id")
    new = f"SELECT unnest(from_json(decode(?), '{json.dumps([_COLUMNS])}'), recursive := true)"
    connection.execute(
        f"UPDATE calls SET {columns} FROM ({new}) new WHERE calls.call_id = new.call_id", [compact_json(rows)]
    )
