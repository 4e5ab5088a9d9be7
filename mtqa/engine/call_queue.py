"""This module makes calls wait until the server's rate limit and the budget allow them."""

import asyncio
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mtqa.engine.call_cache import CallCache
from mtqa.engine.pool import Pool
from mtqa.engine.rate_limit import PROBE_SECONDS, Permit
from mtqa.errors import StoppedError
from mtqa.schemas.calls import Quotas
from mtqa.schemas.prices import dollars

MAX_WAIT_SECONDS = 900  # A longer wait means a daily limit, so the run stops and tells the user.
ANNOUNCE_SECONDS = 10


@dataclass
class InFlight:
    """This counts the calls in flight of all the stages that share a pool, since they share the budget too."""

    calls: int = 0
    reserved_usd: float = 0  # the most that they can cost
    one_ended: asyncio.Event = field(default_factory=asyncio.Event)


class CallQueue:
    """This class lets a stage's calls start in the order of their arrival. Use it only on its pool's event loop."""

    def __init__(self, cache: CallCache, pool: Pool[Any], in_flight: InFlight) -> None:
        run = cache.stage.run
        self.pool, self.rate_limit = pool, run.rate_limit(cache.maker)
        self._cache, self._maker, self._budget, self._progress = cache, cache.maker, run.budget, run.progress
        self._lock = asyncio.Lock()  # It wakes its waiters in the order of their arrival.
        self._all, self._own_in_flight = in_flight, 0

    async def enter(self, tokens: float, max_cost: Callable[[], float]) -> tuple[Permit, float]:
        """Wait until a call may start, and return its permit from the rate limiter and the dollars reserved for it.

        `max_cost` is a function because the amount to reserve may grow during the wait.
        """
        async with self._lock:
            is_announced = False
            while wait := self._seconds_to_wait(tokens, most_usd := max_cost()):
                if wait == math.inf:
                    self._all.one_ended.clear()
                    await self._all.one_ended.wait()
                    continue
                if wait > ANNOUNCE_SECONDS and not is_announced and not self.rate_limit.in_flight:
                    is_announced = True
                    self._announce_wait(wait)
                await self.pool.sleep(min(wait, PROBE_SECONDS))  # Newer headers may shorten the wait.
            if is_announced:
                self._progress.wait(None)
            self._own_in_flight += 1
            self._all.calls += 1
            self._all.reserved_usd += most_usd
            self._budget.note_in_flight(self._all.reserved_usd)
            return self.rate_limit.start(tokens, time.monotonic()), most_usd

    def leave(self, permit: Permit, most_usd: float, quotas: Quotas) -> None:
        """Free an ended call's place in the rate limit, and its reserved dollars. Add its cost to the budget first."""
        self.rate_limit.end(permit, quotas, time.monotonic())
        self._own_in_flight -= 1
        self._all.calls -= 1
        self._all.reserved_usd = self._all.reserved_usd - most_usd if self._all.calls else 0
        self._budget.note_in_flight(self._all.reserved_usd)
        self._all.one_ended.set()

    async def back_off(self, seconds: float) -> None:
        """Wait before a call that got a 429 joins the queue again."""
        if seconds > ANNOUNCE_SECONDS:
            self._announce_wait(seconds)
        await self.pool.sleep(seconds * random.uniform(1, 1.1))
        self._progress.wait(None)

    def _announce_wait(self, seconds: float) -> None:
        if seconds > MAX_WAIT_SECONDS:
            raise StoppedError(f"{self._maker}: its rate limit allows no call for the next {seconds / 60:.0f} minutes.")
        self._progress.wait(f"Waiting {seconds:.0f} s for the rate limit of {self._maker}.")

    def _seconds_to_wait(self, tokens: float, most_usd: float) -> float:
        self.pool.check()
        # Under a budget, a stage's first call goes alone and each bill lets one more be in flight. So a server that
        # bills more than its price and token limit allow is noticed before many calls are under way.
        if self._budget.limit_usd is not None and self._own_in_flight > self._cache.billed_calls:
            return math.inf
        if self._budget.has_room(self._all.reserved_usd + most_usd):
            return self.rate_limit.wait(tokens, time.monotonic())
        if self._all.calls:  # Most calls cost far less than is reserved for them.
            return math.inf
        raise self._budget.stop(f"the next call could cost {dollars(most_usd)}")
