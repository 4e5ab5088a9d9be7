"""Asking a model behind a server: from the cache where possible, otherwise many calls at once."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial

from mtqa.engine.ledger import Answer, Ask, History, Ledger
from mtqa.engine.pool import Pool
from mtqa.engine.retries import Breaker, retrying
from mtqa.errors import ItemError
from mtqa.providers.chat import ChatModel, Send, reply_text, usage
from mtqa.schemas.calls import BadReplyError, CallError, Message

QUEUED_PER_CALL = 4  # items waiting for each call in flight, so that the pool never idles during a look-up
GRACE_SECONDS = 5  # after Ctrl-C, for the replies that are already paid for

Outcome = tuple[str, Answer | str]  # a key, and its answer or why there is none


class Consultation:
    """One stage's calls. `before_paying` runs once, before the first of them, and not at all if all are cached."""

    def __init__(self, ledger: Ledger, model: ChatModel, repair_prompt: str, before_paying: Callable[[], None]) -> None:
        self._ledger, self._model, self._repair_prompt, self._before_paying = (
            ledger,
            model,
            repair_prompt,
            before_paying,
        )
        self._run = ledger.stage.run
        self._breaker = Breaker(ledger.maker, ledger.has_replies(), ledger.stage.total)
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
        history = self._ledger.history(key, ask)
        is_capped = len(history.faults) >= self._model.settings.max_attempts
        if outcome := history.answer or self._failed.get(key):
            self._ledger.settle(key, ask, outcome, is_cached=True)
        elif is_capped and not self._run.retry_failed:
            self._ledger.settle(key, ask, _gave_up(history), is_cached=True)
        else:
            if not self._pool:
                self._before_paying()
                self._pool = Pool(self._run.stored.settings.concurrency, self._model.connect)
            self._waiting[key] = [ask]
            self._pool.submit(partial(self._converse, key, ask, History() if is_capped else history))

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
        was_tried = self._ledger.was_tried(key)
        try:
            content = await asyncio.to_thread(ask.attachment) if ask.attachment else ask.content
        except ItemError as error:
            return key, str(error)
        while len(history.faults) < self._model.settings.max_attempts:
            repair = self._repair(history)
            stored = [{"role": "user", "content": ask.content}, *repair]
            log = partial(self._ledger.take_error, key, ask, stored)
            replies_before = self._breaker.replies
            try:
                response = await self._send(send, [{"role": "user", "content": content}, *repair], log)
            except CallError as error:
                if error.kind != "lost":
                    log(error.body, str(error))
                self._breaker.got_no_reply(error, replies_before, was_tried)
                return key, f"no reply, so the next build tries again: {error}"
            result = self._ledger.take_reply(key, ask, stored, response, usage(response))
            self._breaker.replied()
            if isinstance(result, Answer):
                self._breaker.answered()
                return key, result
            history.faults.append((response, result))
        self._breaker.got_no_answer(str(history.faults[-1][1]))
        return key, _gave_up(history)

    async def _send(self, send: Send, messages: list[Message], log: Callable[[str, str], None]) -> str:
        pool = self._pool
        assert pool

        async def once() -> str:
            pool.check()
            self._run.writer.check()
            try:
                return await send(self._ledger.template, messages)
            except CallError as error:
                if error.kind == "lost":  # each is stored, so that a bill can be explained
                    log(error.body, f"perhaps billed: {error}")
                raise

        return await retrying(self._model.settings.max_retries, pool.sleep)(once)

    def _repair(self, history: History) -> list[Message]:
        """The last reply and what is wrong with it. One that was refused, cut off or empty is simply asked again."""
        if not history.faults:
            return []
        response, fault = history.faults[-1]
        try:
            text = reply_text(response)
        except BadReplyError:
            return []
        reason = self._repair_prompt.replace("{reason}", str(fault))
        return [{"role": "assistant", "content": text}, {"role": "user", "content": reason}]


def _gave_up(history: History) -> str:
    return f"no usable reply in {len(history.faults)} attempts (--retry-failed asks again): {history.faults[-1][1]}"
