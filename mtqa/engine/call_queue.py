"""Where calls wait their turn: for the server's pace, and for room in the budget."""

import asyncio
import math
import random
import time
from collections.abc import Callable
from typing import Any

from mtqa.engine.budget import Budget
from mtqa.engine.pool import Pool
from mtqa.engine.progress import Progress
from mtqa.engine.rate_limit import PROBE_SECONDS, Permit, RateLimit
from mtqa.errors import StoppedError
from mtqa.schemas.calls import Quotas
from mtqa.schemas.prices import dollars

MAX_WAIT_SECONDS = 900  # beyond it lies a limit per day, which the user should hear of
ANNOUNCE_SECONDS = 10


class CallQueue:
    """Used on the pool's loop alone."""

    def __init__(
        self,
        maker: str,
        rate_limit: RateLimit,
        budget: Budget,
        pool: Pool[Any, Any],
        progress: Progress,
        count_billed_calls: Callable[[], int],
    ) -> None:
        """`count_billed_calls` gives the number of the stage's calls that have ended with a bill."""
        self._count_billed_calls = count_billed_calls
        self._maker, self._rate_limit, self._budget, self.pool, self._progress = (
            maker,
            rate_limit,
            budget,
            pool,
            progress,
        )
        self._lock = asyncio.Lock()  # first come, first served
        self._call_ended = asyncio.Event()
        self._reserved_usd = 0.0  # the most that the calls in flight can cost

    async def enter(self, tokens: float, max_cost: Callable[[], float]) -> tuple[Permit, float]:
        """Wait for a call's turn. Returns it with the share of the budget, which may have grown during the wait."""
        async with self._lock:
            is_announced = False
            while wait := self._seconds_to_wait(tokens, most_usd := max_cost()):
                if wait == math.inf:
                    self._call_ended.clear()
                    await self._call_ended.wait()
                    continue
                if wait > ANNOUNCE_SECONDS and not is_announced and not self._rate_limit.in_flight:
                    is_announced = True
                    self._announce_wait(wait)
                await self.pool.sleep(min(wait, PROBE_SECONDS))  # newer headers may shorten it
            if is_announced:
                self._progress.wait(None)
            self._reserved_usd += most_usd
            return self._rate_limit.start(tokens, time.monotonic()), most_usd

    def leave(self, permit: Permit, most_usd: float, quotas: Quotas) -> None:
        """Once the meter has the call's cost."""
        self._rate_limit.end(permit, quotas, time.monotonic())
        self._reserved_usd = self._reserved_usd - most_usd if self._rate_limit.in_flight else 0
        self._call_ended.set()

    async def back_off(self, seconds: float) -> None:
        """For a call that was turned away, before it queues again."""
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
        # bills more than its price and the cap allow shows it before many calls are under way.
        if self._budget.limit_usd is not None and self._rate_limit.in_flight > self._count_billed_calls():
            return math.inf
        if self._budget.has_room(self._reserved_usd + most_usd):
            return self._rate_limit.wait(tokens, time.monotonic())
        if self._rate_limit.in_flight:  # most calls cost far less than is held for them
            return math.inf
        raise self._budget.stop(f"the next call could cost {dollars(most_usd)}")
