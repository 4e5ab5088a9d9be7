"""Asking a model behind a server: from the cache where possible, otherwise many calls at once."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from mtqa.engine.call_cache import Answer, Ask, History
from mtqa.engine.call_queue import Gate
from mtqa.engine.pool import Pool
from mtqa.engine.rate_limit import backoff
from mtqa.engine.requests import Inquiry, gave_up, unanswered
from mtqa.engine.retries import Breaker, with_retries
from mtqa.errors import ItemError
from mtqa.providers.chat import Send
from mtqa.schemas.calls import BadReplyError, CallError, Message, Quotas

QUEUED_PER_CALL = 4  # items waiting for each call in flight, so that the pool never idles during a look-up
GRACE_SECONDS = 5  # after Ctrl-C, for the replies that are already paid for
MOST_REFUSALS = 10  # 429s for one request; with the waits between them, they outlast a limit per minute
TELLING_REFUSALS = 3  # further 429s for the same request say more about it than about the server

Outcome = tuple[str, Answer | str]  # a key, and its answer or why there is none


@dataclass(frozen=True)
class _Request:
    key: str
    ask: Ask
    stored: list[Message]
    sent: list[Message]  # with the attachment in place of what stands for it


class Consultation:
    """One stage's live calls."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._ledger, self._model, self._run = inquiry, inquiry.ledger, inquiry.model, inquiry.run
        self._breaker = Breaker(self._ledger.maker, self._ledger.has_replies(), self._ledger.stage.total)
        self._pace = self._run.pace(self._ledger.maker)
        self._pool: Pool[Send, Outcome] | None = None
        self._waiting: dict[str, list[Ask]] = {}  # items with the same key share one call
        self._failed: dict[str, str] = {}

    def ask(self, asks: Iterable[Ask]) -> None:
        wait_seconds = None  # whatever goes wrong, the calls in flight are paid for: let them land
        try:
            for key, ask in self._ledger.keyed(asks):
                self._start(key, ask)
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

    def _start(self, key: str, ask: Ask) -> None:
        if key in self._waiting:
            self._waiting[key].append(ask)
            return
        history = self._inquiry.history(key, ask)
        if outcome := history.answer or self._failed.get(key):
            self._ledger.settle(key, ask, outcome, is_cached=True)
        elif self._inquiry.is_capped(history):
            self._ledger.settle(key, ask, gave_up(history), is_cached=True)
        else:
            if not self._pool:
                self._inquiry.before_paying()
                self._pool = Pool(self._run.stored.settings.concurrency, self._model.connect)
                run, ledger = self._run, self._ledger
                self._gate = Gate(ledger.maker, self._pace, run.meter, self._pool, run.progress, lambda: ledger.bills)
            self._waiting[key] = [ask]
            self._pool.submit(partial(self._converse, key, ask, history))

    def _collect(self, down_to: int) -> None:
        while self._pool and self._pool.pending > down_to:
            key, outcome = self._pool.take()
            first, *others = self._waiting.pop(key)
            if isinstance(outcome, str):
                self._failed[key] = outcome
            self._ledger.settle(key, first, outcome, is_cached=False)
            for ask in others:
                self._start(key, ask)

    async def _converse(self, key: str, ask: Ask, history: History, send: Send) -> Outcome:
        """Ask until a reply keeps the rules, or the attempts are used up. All of them are stored under one key."""
        assert self._pool
        was_tried = self._ledger.was_tried(key)
        try:
            content = await asyncio.to_thread(ask.attachment) if ask.attachment else ask.content
        except ItemError as error:
            return key, str(error)
        while not self._inquiry.is_capped(history):
            stored = self._inquiry.messages(ask, history)
            request = _Request(key, ask, stored, [{"role": "user", "content": content}, *stored[1:]])
            ticket = self._breaker.ticket()
            try:
                attempt = partial(self._patiently, request, send)
                response, result = await with_retries(attempt, self._model.settings.max_retries, self._pool.sleep)
            except CallError as error:
                if not error.usage:
                    self._ledger.take_error(key, ask, stored, error)
                self._breaker.got_no_reply(error, ticket, was_tried)
                return key, unanswered(error)
            self._breaker.replied(ticket)
            if isinstance(result, Answer):
                self._breaker.answered()
                return key, result
            history.faults.append((response, result))
        self._breaker.got_no_answer(str(history.faults[-1][1]))
        return key, gave_up(history)

    async def _patiently(self, request: _Request, send: Send) -> tuple[str, Answer | BadReplyError]:
        """Wait out a rate limit, which uses up none of the request's retries."""
        refusals = 0
        while True:
            try:
                return await self._once(request, send, is_telling=refusals < TELLING_REFUSALS)
            except CallError as error:
                refusals += 1
                if error.kind != "throttled" or refusals >= MOST_REFUSALS or self._pace.is_shut(time.monotonic()):
                    raise
                is_trusted = error.retry_after is not None and refusals < TELLING_REFUSALS
                seconds = max(error.retry_after or 0, 0 if is_trusted else backoff(refusals - 1))
            await self._gate.stand_aside(seconds)

    async def _once(self, request: _Request, send: Send, is_telling: bool) -> tuple[str, Answer | BadReplyError]:
        key, ask, stored = request.key, request.ask, request.stored
        # A rate limit counts the reply's cap in advance.
        tokens = self._inquiry.input_tokens(stored) + self._model.most_output_tokens
        turn, most_usd = await self._gate.enter(tokens, partial(self._inquiry.most_usd, ask, stored))
        quotas: Quotas = {}
        try:
            self._run.writer.check()
            reply = await send(self._ledger.template, request.sent)
        except CallError as error:
            quotas = error.quotas
            if error.usage:  # each is stored, so that a bill can be explained
                self._ledger.take_error(key, ask, stored, error, most_usd)
            elif error.kind == "throttled" and is_telling:
                self._pace.refused(turn, error.retry_after, time.monotonic())
            raise
        except asyncio.CancelledError:
            self._ledger.take_error(key, ask, stored, CallError("the build was stopped meanwhile", "lost"), most_usd)
            raise
        else:
            quotas = reply.quotas
            self._pace.replied(turn)
            return reply.response, self._ledger.take_reply(key, ask, stored, reply, most_usd)
        finally:
            self._gate.leave(turn, most_usd, quotas)
