"""When to send a request again, and when a run should stop sending at all."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from mtqa.errors import StoppedError
from mtqa.schemas.calls import CallError

T = TypeVar("T")

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1, 60
LONGEST_RETRY_AFTER_SECONDS = 300
MOST_LOST = 2  # the server may have finished, and billed, a call that timed out or lost its connection
MOST_ERRORS_IN_A_ROW = 8
OUTAGE_SHARE = 0.02  # of a stage: more items than a server could fail for their own sake
MOST_BAD_REPLIES_IN_A_ROW = 50  # items, each after all its attempts


async def with_retries(
    request: Callable[[], Awaitable[T]], max_retries: int, sleep: Callable[[float], Awaitable[None]]
) -> T:
    """Retries what brought no reply, after the wait that the server asks for or a growing one."""
    try:
        return await request()  # outside tenacity, whose set-up would be a twentieth of each call's CPU
    except CallError as error:
        failures = [error]
    lost = 0

    async def again() -> T:
        if failures:
            raise failures.pop()
        return await request()

    def stop(state: RetryCallState) -> bool:
        nonlocal lost
        lost += _error(state).kind == "lost"
        return state.attempt_number > max_retries or lost >= MOST_LOST

    retrying = AsyncRetrying(retry=retry_if_exception(_is_retried), stop=stop, wait=_wait, sleep=sleep, reraise=True)
    return await retrying(again)


def _is_retried(error: BaseException) -> bool:
    """A 429 that gets here has been waited out for long enough."""
    return isinstance(error, CallError) and error.may_pass and error.kind != "throttled"


def _error(state: RetryCallState) -> CallError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, CallError)
    return error


def _wait(state: RetryCallState) -> float:
    asked = _error(state).retry_after
    if asked is not None:
        # Later with each attempt, and spread, so that the calls that were turned away together do not return together.
        return min(asked * random.uniform(1, 1 + state.attempt_number / 2), LONGEST_RETRY_AFTER_SECONDS)
    return min(FIRST_WAIT_SECONDS * 2.0 ** (state.attempt_number - 1), LONGEST_WAIT_SECONDS) * random.uniform(0.5, 1)


class CircuitBreaker:
    """Stops the run where the fault lies with the server or the set-up, before it fails thousands of items."""

    def __init__(self, maker: str, has_worked: bool, items: int) -> None:
        """`has_worked`: an earlier run got replies with this same template."""
        self._maker, self._has_worked = maker, has_worked
        self._outage = min(items, max(MOST_ERRORS_IN_A_ROW, OUTAGE_SHARE * items))
        self._errors = self._passing_errors = self._bad_replies = 0
        self._tickets = self._last_replied = 0

    def ticket(self) -> int:
        """For each request, as it is first sent."""
        self._tickets += 1
        return self._tickets

    def replied(self, ticket: int) -> None:
        self._last_replied = max(self._last_replied, ticket)
        self._errors = self._passing_errors = 0

    def answered(self) -> None:
        self._bad_replies = 0

    def got_no_reply(self, error: CallError, ticket: int, was_tried: bool) -> None:
        never_worked = error.kind == "suspect" and not (self._has_worked or self._last_replied)
        if error.kind in ("fatal", "unreachable") or never_worked:
            raise StoppedError(f"{self._maker}: {error}")
        # A later request got a reply, so this was no outage. After their retries, such items all fail together.
        if ticket <= self._last_replied:
            return
        # Items that failed in an earlier run do not count: they may be all that is left, and the run must end.
        self._errors += not was_tried
        # But an outage must never finish a run, and so replace a dataset, however often the build is tried.
        self._passing_errors += error.may_pass
        if self._errors >= MOST_ERRORS_IN_A_ROW or self._passing_errors >= self._outage:
            count = max(self._errors, self._passing_errors)
            raise StoppedError(f"{self._maker}: {count} items in a row got no reply. The last: {error}")

    def got_no_answer(self, reason: str) -> None:
        self._bad_replies += 1
        if self._bad_replies >= MOST_BAD_REPLIES_IN_A_ROW:
            raise unusable(self._maker, f"{self._bad_replies} items in a row", reason)


def unusable(maker: str, items: str, reason: str) -> StoppedError:
    return StoppedError(
        f"{maker}: {items} got only unusable replies. The last: {reason}\n"
        "Check the model, the prompt and the profile before you resume, or more such replies will be paid for."
    )
