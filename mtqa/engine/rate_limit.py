"""This module learns how fast a server accepts calls, from its headers and its 429s. The caller supplies the time.

Three things delay a call:
- the allowance that the rate-limit headers report, minus what was sent since;
- the maximum number of calls in flight, which a 429 lowers and a series of replies raises;
- a pause for all calls, when the server refuses several in a row. A single 429 delays only its own call.
"""

import math
from dataclasses import dataclass

from mtqa.schemas.calls import Quota, Quotas

RAMP_SECONDS = 0.005  # the gap between the first calls, so that a low limit shows after only a few 429s
PROBE_SECONDS = 0.25  # the gap between calls while it is not known whether the server accepts any
REPLIES_TO_INCREASE = 25  # About one call in this many tests whether a known limit has risen.
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 1.0, 15.0
BLOCKED_SECONDS = 90.0  # No limit per minute can refuse every call for this long.


def backoff(refusals: int) -> float:
    """Return the seconds to wait after this many earlier 429s in a row."""
    return float(min(FIRST_PAUSE_SECONDS * 2 ** min(refusals, 16), MAX_PAUSE_SECONDS))


@dataclass(frozen=True)
class Permit:
    """A permit records the state of the rate limit when one request started."""

    number: int
    started: float
    others_in_flight: int
    tokens: float
    tokens_so_far: float  # including this request's
    assumes_refill: bool  # whether it fits only if the allowance has refilled since the last headers


class RateLimit:
    """This class decides when the next call to one model may start."""

    def __init__(self, concurrency: int) -> None:
        self.max_in_flight, self.in_flight = concurrency, 0
        self._concurrency = concurrency
        self._requests, self._tokens, self._started = 0, 0.0, -math.inf
        self._allowances = {"requests": _Allowance(), "tokens": _Allowance()}
        self._refills = True  # OpenAI's allowances refill steadily, while some others reset all at once.
        self._replies, self._replies_to_increase = 0, REPLIES_TO_INCREASE
        self._last_refused = -1
        self._pauses, self._paused_since, self._resume = 0, 0.0, -math.inf

    def wait(self, tokens: float, now: float) -> float:
        """Return the seconds until a call may start, or infinity if one must end first. Ask again after any ends."""
        if self.in_flight >= self.max_in_flight:
            return math.inf
        gap = PROBE_SECONDS if self._pauses else RAMP_SECONDS if self._requests < self._concurrency else 0
        ready = max(self._resume, self._started + gap)
        for allowance, shortfall in self._shortfalls(tokens):
            ready = max(ready, allowance.ready_at(shortfall, self._refills, self._started))
        return max(ready - now, 0)

    def start(self, tokens: float, now: float) -> Permit:
        """Count a call that starts now, and return its permit."""
        assumes_refill = bool(self._shortfalls(tokens))
        self._requests, self._tokens, self._started = self._requests + 1, self._tokens + tokens, now
        self.in_flight += 1
        return Permit(self._requests, now, self.in_flight - 1, tokens, self._tokens, assumes_refill)

    def end(self, permit: Permit, quotas: Quotas, now: float) -> None:
        """Count a call as ended, and note the rate limits in its response's headers. Call this however it ended."""
        self.in_flight -= 1
        for unit, quota in quotas.items():
            amount, so_far = (1, permit.number) if unit == "requests" else (permit.tokens, permit.tokens_so_far)
            self._allowances[unit].update(quota, amount, so_far, permit.started, now)

    def replied(self, permit: Permit) -> None:
        """Note that a call got a reply. After enough replies, one more call may be in flight."""
        if permit.number < self._last_refused:  # It was sent before the last 429, so it is out of date.
            return
        self._pauses = 0
        self._replies += 1
        if self._replies >= self._replies_to_increase:
            self.max_in_flight = min(self.max_in_flight + 1, self._concurrency)
            self._replies, self._replies_to_increase = 0, max(self._replies_to_increase // 2, 1)

    def refused(self, permit: Permit, retry_after: float | None, now: float) -> None:
        """Note that a call got a 429, and allow fewer calls in flight or pause them all."""
        follows_another = abs(permit.number - self._last_refused) == 1 or self._pauses > 0
        self._last_refused = max(self._last_refused, permit.number)
        self._replies, self._replies_to_increase = 0, REPLIES_TO_INCREASE
        self._refills &= not permit.assumes_refill
        if not follows_another:
            self.max_in_flight = max(min(self.max_in_flight - 1, permit.others_in_flight), 1)
        if follows_another or not permit.others_in_flight:
            if now >= self._resume:
                self._paused_since = self._paused_since if self._pauses else now
                self._pauses += 1
            pause = backoff(max(self._pauses - 1, 0))
            self._resume = max(self._resume, now + (pause if retry_after is None else max(retry_after, pause / 16)))

    def is_blocked(self, now: float) -> bool:
        """Return whether the server has refused every call for so long that a per-minute limit cannot be the cause."""
        return self._pauses >= 3 and now - self._paused_since > BLOCKED_SECONDS

    def _shortfalls(self, tokens: float) -> list[tuple["_Allowance", float]]:
        wanted = zip(self._allowances.values(), (1, tokens), (self._requests, self._tokens), strict=True)
        shortfalls = [(a, a.shortfall(amount, so_far)) for a, amount, so_far in wanted if a.quota]
        return [(allowance, shortfall) for allowance, shortfall in shortfalls if shortfall > 0]


class _Allowance:
    """This class tracks how many requests, or how many tokens, the server still allows."""

    def __init__(self) -> None:
        self.quota: Quota | None = None
        self._sent_at = self._seen_at = self._so_far = 0.0
        self._scale = 1.0  # the server's count divided by ours, since we overestimate tokens

    def update(self, quota: Quota, amount: float, so_far: float, sent_at: float, now: float) -> None:
        if (used := quota.limit - quota.remaining) > 0:  # This includes the whole request, so it bounds the scale.
            self._scale = min(self._scale, used / amount)
        if so_far >= self._so_far:
            self.quota, self._so_far, self._sent_at, self._seen_at = quota, so_far, sent_at, now

    def shortfall(self, amount: float, so_far: float) -> float:
        assert self.quota
        needed = min(amount * self._scale, self.quota.limit)
        return needed + (so_far - self._so_far) * self._scale - self.quota.remaining

    def ready_at(self, shortfall: float, refills: bool, last_start: float) -> float:
        assert self.quota
        if refills and (used := self.quota.limit - self.quota.remaining):
            return self._seen_at + self.quota.reset * shortfall / used
        full = self._sent_at + min(self._seen_at - self._sent_at, PROBE_SECONDS) + self.quota.reset
        return full if last_start < full else last_start + PROBE_SECONDS  # Probe until new headers come.
