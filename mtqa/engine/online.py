"""This module answers requests with a served model: from the cache if possible, or else by concurrent live calls."""

import asyncio
import time
from collections.abc import Callable
from functools import cached_property, partial

from mtqa.engine.call_cache import Answer, Call, History, Request
from mtqa.engine.call_queue import CallQueue, InFlight
from mtqa.engine.pool import Pool
from mtqa.engine.requests import ServedStage, no_reply_message
from mtqa.engine.retries import CircuitBreaker, Retries
from mtqa.errors import ItemError
from mtqa.providers.served import Send
from mtqa.schemas.calls import BadReplyError, CallError, Message, Quotas

Record = Callable[[], None]  # This records the outcome of a call, and must be called in the run's thread.


class OnlineCalls:
    """This class makes one stage's live calls, which are those that are not part of a batch job.

    `shared` gives the pool, which it asks for only if a call is needed. `on_done` is told of each finished item.
    """

    def __init__(
        self, served: ServedStage, shared: Callable[[], tuple[Pool[Record], InFlight]], on_done: Callable[[str], None]
    ) -> None:
        self._served, self._cache, self._model, self._run = served, served.cache, served.model, served.run
        self._shared, self._on_done = shared, on_done
        self._breaker = CircuitBreaker(self._cache)
        self._waiting: dict[str, list[Request]] = {}  # Items with the same key share one call.

    @property
    def is_idle(self) -> bool:
        """Return whether each request that was started has its outcome."""
        return not self._waiting

    def start(self, key: str, request: Request) -> None:
        """Record a request's cached answer or failure in the stage, or else submit its call to the pool."""
        if key in self._waiting:
            self._waiting[key].append(request)
            return
        history = self._cache.lookup(key, request)
        if history.outcome:
            self._cache.finish_item(key, request, history.outcome, is_cached=True)
            self._on_done(request.subject)
        else:
            self._waiting[key] = [request]
            self._queue.pool.submit(partial(self._call, key, request, history))

    def require_no_outage(self) -> None:
        """Stop the run if no item of the stage got a reply, which may show only once its last item is known."""
        self._breaker.require_no_outage()

    @cached_property
    def _queue(self) -> CallQueue:
        self._served.before_paying()
        return CallQueue(self._cache, *self._shared())

    async def _call(self, key: str, request: Request, history: History) -> Record:
        send = await self._queue.pool.session(self._model.connect)
        return partial(self._record, key, await self._ask_until_valid(key, request, history, send))

    def _record(self, key: str, outcome: Answer | str) -> None:
        first, *others = self._waiting.pop(key)
        if isinstance(outcome, str):
            self._cache.failed[key] = outcome
        self._cache.finish_item(key, first, outcome, is_cached=False)
        self._on_done(first.subject)
        for request in others:
            self.start(key, request)

    async def _ask_until_valid(self, key: str, request: Request, history: History, send: Send) -> Answer | str:
        """Send a request until a reply is valid or its attempts are used up. All attempts are stored under one key."""
        was_tried = self._cache.was_tried(key)
        try:
            content = await asyncio.to_thread(request.attachment) if request.attachment else request.content
        except ItemError as error:
            return str(error)
        while not (reason := self._cache.reason_to_give_up(history)):
            stored = self._served.messages(request, history)
            sent = [{"role": "user", "content": content}, *stored[1:]]
            request_number = self._breaker.next_number()
            retries = Retries(self._model.settings.max_retries, self._queue)
            try:
                response, result = await retries.run(partial(self._send, key, request, stored, sent, send, retries))
            except CallError as error:
                if not error.usage:
                    self._cache.store_error(Call(key, request, stored), error)
                self._breaker.got_no_reply(error, request_number, was_tried)
                return no_reply_message(error)
            self._breaker.replied(request_number)
            if isinstance(result, Answer):
                self._breaker.answered()
                return result
            history.faults.append((response, result))
        self._breaker.got_no_answer(str(history.faults[-1][1]))
        return reason

    async def _send(
        self, key: str, request: Request, stored: list[Message], sent: list[Message], send: Send, retries: Retries
    ) -> tuple[str, Answer | BadReplyError]:
        """Make one call and store it.

        The `sent` messages hold the audio itself, while the `stored` ones only name it.
        """
        # A rate limit counts the reply's token limit in advance.
        tokens = self._served.input_tokens(stored) + self._model.max_output_tokens
        permit, most_usd = await self._queue.enter(tokens, partial(self._served.most_usd, request, stored))
        call = Call(key, request, stored, most_usd)
        quotas: Quotas = {}
        try:
            self._run.writer.check()
            reply = await send(self._cache.template, sent)
        except CallError as error:
            quotas = error.quotas
            if error.usage:  # Each attempt that may be billed is stored, so that a bill can be explained.
                self._cache.store_error(call, error)
            elif error.kind == "throttled" and retries.trusts_refusal:
                self._queue.rate_limit.refused(permit, error.retry_after, time.monotonic())
            raise
        except asyncio.CancelledError:
            self._cache.store_error(call, CallError("the build was stopped during the call", "lost"))
            raise
        else:
            quotas = reply.quotas
            self._queue.rate_limit.replied(permit)
            return reply.response, self._cache.store_reply(call, reply)
        finally:
            self._queue.leave(permit, most_usd, quotas)
