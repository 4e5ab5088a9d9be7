"""This module answers requests with a served model: from the cache if possible, or else by concurrent live calls."""

import asyncio
import time
from collections.abc import Iterable
from functools import partial

from mtqa.engine.call_cache import Answer, Call, History, Request
from mtqa.engine.call_queue import CallQueue
from mtqa.engine.pool import Pool
from mtqa.engine.requests import ServedStage, no_reply_message
from mtqa.engine.retries import CircuitBreaker, Retries
from mtqa.errors import ItemError
from mtqa.providers.served import Send
from mtqa.schemas.calls import BadReplyError, CallError, Message, Quotas

QUEUED_PER_CALL = 4  # items waiting for each call in flight, so that the pool never idles during a look-up
GRACE_SECONDS = 5  # After Ctrl-C, we wait this long for the replies that are already paid for.

Outcome = tuple[str, Answer | str]  # a key, and its answer or why there is none


class OnlineCalls:
    """This class makes one stage's live calls, which are those that are not part of a batch job."""

    def __init__(self, served: ServedStage) -> None:
        self._served, self._cache, self._model, self._run = served, served.cache, served.model, served.run
        self._breaker = CircuitBreaker(self._cache)
        self._pool: Pool[Send, Outcome] | None = None
        self._waiting: dict[str, list[Request]] = {}  # Items with the same key share one call.

    def ask(self, requests: Iterable[Request]) -> None:
        """Get each request's answer from the cache or the model, and record it, or its failure, in the stage."""
        wait_seconds = None  # After an error, wait for all the calls in flight, because they are paid for.
        try:
            for key, request in self._cache.with_keys(requests):
                self._start(key, request)
                self._collect(down_to=QUEUED_PER_CALL * self._run.stored.settings.concurrency)
            self._collect(down_to=0)
        except BaseException as error:
            if self._pool and not isinstance(error, Exception):
                wait_seconds = GRACE_SECONDS
                self._run.progress.say(f"Stopping. Waiting up to {GRACE_SECONDS} s for the replies in flight.")
            raise
        finally:
            if self._pool:
                self._pool.stop(wait_seconds)

    def _start(self, key: str, request: Request) -> None:
        if key in self._waiting:
            self._waiting[key].append(request)
            return
        history = self._cache.lookup(key, request)
        if history.outcome:
            self._cache.finish_item(key, request, history.outcome, is_cached=True)
        else:
            if not self._pool:
                self._served.before_paying()
                self._pool = Pool(self._run.stored.settings.concurrency, self._model.connect)
                self._queue = CallQueue(self._cache, self._pool)
            self._waiting[key] = [request]
            self._pool.submit(partial(self._ask_until_valid, key, request, history))

    def _collect(self, down_to: int) -> None:
        """Record the outcomes of calls as they end, until at most `down_to` calls are pending."""
        while self._pool and self._pool.pending > down_to:
            key, outcome = self._pool.take()
            first, *others = self._waiting.pop(key)
            if isinstance(outcome, str):
                self._cache.failed[key] = outcome
            self._cache.finish_item(key, first, outcome, is_cached=False)
            for request in others:
                self._start(key, request)

    async def _ask_until_valid(self, key: str, request: Request, history: History, send: Send) -> Outcome:
        """Send a request until a reply is valid or its attempts are used up. All attempts are stored under one key."""
        was_tried = self._cache.was_tried(key)
        try:
            content = await asyncio.to_thread(request.attachment) if request.attachment else request.content
        except ItemError as error:
            return key, str(error)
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
                return key, no_reply_message(error)
            self._breaker.replied(request_number)
            if isinstance(result, Answer):
                self._breaker.answered()
                return key, result
            history.faults.append((response, result))
        self._breaker.got_no_answer(str(history.faults[-1][1]))
        return key, reason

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
