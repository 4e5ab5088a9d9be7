"""This module decides when to send a request again, and when a run should stop sending altogether."""

import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from mtqa.engine.call_cache import CallCache
from mtqa.engine.call_queue import CallQueue
from mtqa.engine.rate_limit import backoff
from mtqa.errors import StoppedError
from mtqa.schemas.calls import CallError

MAX_REFUSALS = 10  # 429s for one request. With the waits between them, they outlast a limit per minute.
MAX_TRUSTED_REFUSALS = 3  # Further 429s for the same request say more about it than about the server.

T = TypeVar("T")

FIRST_WAIT_SECONDS, MAX_WAIT_SECONDS = 1, 60
MAX_RETRY_AFTER_SECONDS = 300
MAX_LOST_CALLS = 2  # The server may have finished and billed a call that timed out or lost its connection.
MAX_ERRORS_IN_A_ROW = 8
OUTAGE_SHARE = 0.02  # If this share of a stage's items fails in a row, the fault is the server's.
MAX_BAD_REPLIES_IN_A_ROW = 50  # items that have each used all their attempts


class Retries:
    """This class retries one call for which the server gives an error, or no response, in place of a model's reply.

    Up to `MAX_REFUSALS` rate-limit errors (429) in a row are waited out, and use up none of `max_retries`. Other
    temporary errors are retried after the wait that the server asks for, or else after a growing one.
    """

    def __init__(self, max_retries: int, queue: CallQueue) -> None:
        self._max_retries, self._queue = max_retries, queue
        self._refusals = self._failures = self._lost = 0  # `_refusals` counts 429s in a row.
        self._retry_after: float | None = None

    @property
    def trusts_refusal(self) -> bool:
        """Return whether a 429 now would point to the server's rate limit, and not to a problem with this request."""
        return self._refusals < MAX_TRUSTED_REFUSALS

    async def run(self, send: Callable[[], Awaitable[T]]) -> T:
        """Call `send`, retrying after temporary errors, and return its result. Raises the last error on giving up."""
        try:  # Most calls succeed at once, and tenacity would add a twentieth to their CPU time.
            return await send()
        except CallError as error:
            unseen = [error]

        async def attempt() -> T:
            if unseen:
                raise unseen.pop()
            return await send()

        retry = retry_if_exception(self._is_retried)
        return await AsyncRetrying(self._sleep, retry=retry, wait=self._seconds, reraise=True)(attempt)

    def _is_retried(self, error: BaseException) -> bool:
        if not (isinstance(error, CallError) and error.may_pass):
            return False
        self._retry_after = error.retry_after
        if error.kind == "throttled":
            self._refusals += 1
            return self._refusals < MAX_REFUSALS and not self._queue.rate_limit.is_blocked(time.monotonic())
        self._refusals, self._failures, self._lost = 0, self._failures + 1, self._lost + (error.kind == "lost")
        return self._failures <= self._max_retries and self._lost < MAX_LOST_CALLS

    def _seconds(self, _: RetryCallState) -> float:
        asked = self._retry_after
        if self._refusals:
            is_trusted = asked is not None and self.trusts_refusal
            return max(asked or 0, 0 if is_trusted else backoff(self._refusals - 1))
        if asked is not None:
            # The waits are spread, so that calls which failed together do not return together.
            return min(asked * random.uniform(1, 1 + self._failures / 2), MAX_RETRY_AFTER_SECONDS)
        return min(FIRST_WAIT_SECONDS * 2.0 ** (self._failures - 1), MAX_WAIT_SECONDS) * random.uniform(0.5, 1)

    async def _sleep(self, seconds: float) -> None:
        await (self._queue.back_off if self._refusals else self._queue.pool.sleep)(seconds)


class CircuitBreaker:
    """This class stops a run whose server or set-up is at fault, before thousands of requests fail."""

    def __init__(self, cache: CallCache) -> None:
        self._maker, self._stage = cache.maker, cache.stage
        self._has_worked = cache.has_replies()  # whether an earlier run got replies with the same template
        self._last_error: CallError | None = None
        self._errors = self._temporary_errors = self._bad_replies = 0
        self._last_number = self._last_replied_number = 0

    def next_number(self) -> int:
        """Return the sequence number for a request, or a round of batch jobs, that is about to be sent."""
        self._last_number += 1
        return self._last_number

    def replied(self, request_number: int) -> None:
        """Note that a request got a reply, whether usable or not."""
        self._last_replied_number = max(self._last_replied_number, request_number)
        self._errors = self._temporary_errors = 0

    def answered(self) -> None:
        """Note that a request got a usable reply, which ends any series of unusable ones."""
        self._bad_replies = 0

    def got_no_reply(self, error: CallError, request_number: int, was_tried: bool) -> None:
        """Note that a request got no reply after its retries. Stop the run if the error is fatal or shows an outage."""
        never_worked = error.kind == "suspect" and not (self._has_worked or self._last_replied_number)
        if error.kind in ("fatal", "unreachable") or never_worked:
            raise StoppedError(f"{self._maker}: {error}")
        # A later request got a reply, so this was no outage. After their retries, such items all fail together.
        if request_number <= self._last_replied_number:
            return
        # Items that failed in an earlier run do not count: they may be all that is left, and the run must end.
        self._errors += not was_tried
        # But an outage must never finish a run, and so replace a dataset, however often the build is tried.
        self._temporary_errors += error.may_pass
        self._last_error = error
        self.require_no_outage()

    def require_no_outage(self) -> None:
        """Stop the run if too many items in a row, for a stage of this size, have got no reply."""
        items = max(self._stage.total, 1)
        outage_items = min(items, max(MAX_ERRORS_IN_A_ROW, OUTAGE_SHARE * items))
        if self._errors >= MAX_ERRORS_IN_A_ROW or self._temporary_errors >= outage_items:
            count = max(self._errors, self._temporary_errors)
            raise StoppedError(f"{self._maker}: {count} items in a row got no reply. The last: {self._last_error}")

    def got_no_answer(self, reason: str) -> None:
        """Note that a request got only unusable replies. Stop the run after too many such requests in a row."""
        self._bad_replies += 1
        if self._bad_replies >= MAX_BAD_REPLIES_IN_A_ROW:
            raise bad_replies_error(self._maker, f"{self._bad_replies} items in a row", reason)


def bad_replies_error(maker: str, items: str, reason: str) -> StoppedError:
    return StoppedError(
        f"{maker}: {items} got only unusable replies. The last: {reason}\n"
        "Check the model, the prompt and the profile before you resume, or more such replies will be paid for."
    )
