"""When to send a request again, and when a run should stop sending at all."""

import random
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from mtqa.errors import StoppedError
from mtqa.schemas.calls import CallError

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1, 60
LONGEST_RETRY_AFTER_SECONDS = 300
MOST_LOST = 2  # the server may have finished, and billed, a call that timed out or lost its connection
MOST_ERRORS_IN_A_ROW = 8
OUTAGE_SHARE = 0.02  # of a stage: more items than a server could fail for their own sake
MOST_BAD_REPLIES_IN_A_ROW = 50  # items, each after all its attempts


def retrying(max_retries: int, sleep: Callable[[float], Awaitable[None]]) -> AsyncRetrying:
    """For one request: retries what brought no reply, after the wait that the server asks for or a growing one."""
    lost = 0

    def stop(state: RetryCallState) -> bool:
        nonlocal lost
        lost += _error(state).kind == "lost"
        return state.attempt_number > max_retries or lost >= MOST_LOST

    return AsyncRetrying(retry=retry_if_exception(_may_pass), stop=stop, wait=_wait, sleep=sleep, reraise=True)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, CallError) and error.kind in ("unreachable", "lost", "transient")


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


class Breaker:
    """Stops the run where the fault lies with the server or the set-up, before it fails thousands of items."""

    def __init__(self, maker: str, has_worked: bool, items: int) -> None:
        """`has_worked`: an earlier run got replies with this same template."""
        self._maker, self._has_worked = maker, has_worked
        self._outage = min(items, max(MOST_ERRORS_IN_A_ROW, OUTAGE_SHARE * items))
        self._errors = self._passing_errors = self._bad_replies = 0
        self.replies = 0

    def replied(self) -> None:
        self.replies += 1
        self._errors = self._passing_errors = 0

    def answered(self) -> None:
        self._bad_replies = 0

    def got_no_reply(self, error: CallError, replies_before: int, was_tried: bool) -> None:
        # Items that failed in an earlier run do not count: they may be all that is left, and the run must end.
        self._errors += not was_tried
        # But an outage must never finish a run, and so replace a dataset, however often the build is tried.
        self._passing_errors += _may_pass(error)
        is_dead = error.kind == "unreachable" and self.replies == replies_before
        never_worked = error.kind == "suspect" and not (self._has_worked or self.replies)
        if error.kind == "fatal" or is_dead or never_worked:
            raise StoppedError(f"{self._maker}: {error}")
        if self._errors >= MOST_ERRORS_IN_A_ROW or self._passing_errors >= self._outage:
            count = max(self._errors, self._passing_errors)
            raise StoppedError(f"{self._maker}: {count} items in a row got no reply. The last: {error}")

    def got_no_answer(self, reason: str) -> None:
        self._bad_replies += 1
        if self._bad_replies >= MOST_BAD_REPLIES_IN_A_ROW:
            raise StoppedError(
                f"{self._maker}: {self._bad_replies} items in a row got only unusable replies, so check the model "
                f"and the prompt. The last: {reason}"
            )
