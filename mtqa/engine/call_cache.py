"""This module looks up a model's stored replies to a stage's requests, and stores new replies with their costs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from mtqa.engine import keys
from mtqa.engine.budget import Overrun
from mtqa.engine.run import Stage
from mtqa.schemas.base import compact_json
from mtqa.schemas.calls import PERHAPS_BILLED, BadReplyError, CallError, CallStatus, Message, Reply, Template, Usage
from mtqa.schemas.prices import Price, cost_of
from mtqa.store import cache, counts
from mtqa.store.runs import now

PAGE_SIZE = 256  # items looked up in one query
NOT_ANSWERS_WARNING = (
    "Some replies of {maker} were stored as answers, but are errors, refusals or only thinking. "
    "Their items count as new, and a build asks for them again."
)
OVERRUN_WARNING = (
    "{maker} bills more for a call than its price and max_completion_tokens allow, so the budget now reserves "
    "more for each call. Check the price, and the model's own limit on thinking."
)


@dataclass(frozen=True)
class Request:
    """A request holds the message to a model about one item, such as a pair, and the function that parses the reply."""

    subject: str
    content: Any  # a JSON value, which is the item's own part of the cache key and of the request
    read: Callable[[str], BaseModel]  # turns a raw response into the artifact, or raises BadReplyError
    attachment: Callable[[], Any] | None = None  # loads what `content` stands for, such as audio; raises ItemError
    audio_seconds: float = 0  # the length of the attachment


@dataclass(frozen=True)
class Answer:
    """An answer is the result parsed from a usable reply, such as a caption, with the id of its call."""

    artifact: BaseModel
    call_id: int


@dataclass
class History:
    """This holds a request's unusable replies so far, and its answer or failure if it has one yet."""

    faults: list[tuple[str, BadReplyError]] = field(default_factory=list)  # the unusable responses, oldest first
    outcome: Answer | str | None = None  # the answer, or why the item has failed; None if it is still to be sent


class Call(NamedTuple):
    """This describes one call that was sent, for storing together with its reply or error."""

    key: str
    request: Request
    messages: list[Message]
    most_usd: float = 0  # what the budget assumes if the cost turns out to be unknown
    batch_id: str | None = None


class CallCache:
    """This class caches one stage's calls that share a template (the model, its parameters and the prompt)."""

    def __init__(
        self,
        stage: Stage,
        template: Template,
        maker: str,
        price: Price | None,
        token_cap: int | None = None,
        max_attempts: int = 1,
    ) -> None:
        """Load the index of the stored calls. `token_cap` limits a reply's tokens, if the template does not.

        A local model gets one attempt, because greedy decoding would only give the same reply again.
        """
        self.stage, self.template, self.maker, self.price = stage, template, maker, price
        self.token_cap, self._max_attempts = token_cap, max_attempts
        self.failed: dict[str, str] = {}  # why each key failed in this run, so that it is not sent again
        self._ignored_faults: dict[str, int] = {}  # by key, how many earlier bad replies --retry-failed ignores
        self.billed_calls = 0  # in this run
        self._run = stage.run
        self.template_id = keys.template_id(template)
        self._index = cache.call_index(self._run.connection, self.template_id)
        self._page: dict[int, cache.StoredReply] = {}
        if not cache.has_template(self._run.connection, self.template_id):
            self._run.writer.add(
                "templates",
                template_id=self.template_id,
                provider=template.provider,
                model=template.model,
                body=template.model_dump_json(),
            )

    def for_template(self, template_id: str) -> "CallCache":
        """Return this stage's cache for a template (model, parameters and prompt) that an earlier run used."""
        template = cache.template(self._run.connection, template_id)
        return CallCache(self.stage, template, self.maker, self._run.stored.profile.price(template.model))

    def with_keys(self, requests: Iterable[Request]) -> Iterator[tuple[str, Request]]:
        """Yield each request with its cache key, loading the stored replies for many requests in each query."""
        page: list[tuple[str, Request]] = []
        for request in requests:
            key = keys.call_key(self.template_id, request.content)
            if not page and not self._index.get(key):  # Making many requests at once would hold up the calls in flight.
                yield key, request
            else:
                page.append((key, request))
            if len(page) == PAGE_SIZE:
                yield from self._loaded(page)
                page = []
        yield from self._loaded(page)

    def _loaded(self, page: list[tuple[str, Request]]) -> Iterator[tuple[str, Request]]:
        call_ids = [call_id for key, _ in page for call_id in self._index.get(key, ())]
        replies = cache.replies(self._run.connection, call_ids)
        for item in page:
            self._page = replies  # Other requests of the stage may have been looked up in between.
            yield item

    def has_replies(self) -> bool:
        return any(self._index.values())

    def was_tried(self, key: str) -> bool:
        """Return whether any call was made for this cache key, even one that brought only an error."""
        return key in self._index

    def count_replies(self, key: str) -> int:
        return len(self._index.get(key, ()))

    def lookup(self, key: str, request: Request) -> History:
        """Find out whether a request has a cached answer, has used up its attempts, or is still to be sent."""
        history = self._history(key, request)
        if self._run.retry_failed and not history.outcome:
            exhausted = len(history.faults) if self.reason_to_give_up(history) else 0
            del history.faults[: self._ignored_faults.setdefault(key, exhausted)]
        history.outcome = history.outcome or self.failed.get(key) or self.reason_to_give_up(history)
        return history

    def reason_to_give_up(self, history: History) -> str | None:
        """Return why a request gets no further attempt after its bad replies, or None if it gets one."""
        if not history.faults:
            return None
        fault, attempts = history.faults[-1][1], len(history.faults)
        if not fault.is_final and attempts < self._max_attempts:
            return None
        if fault.status == "cut_off":
            return f"{fault}. Under the same cap, only --retry-failed asks again"
        if fault.is_final or self._max_attempts == 1:
            return f"{fault} (--retry-failed asks again)"
        return f"no usable reply in {attempts} attempts (--retry-failed asks again): {fault}"

    def _history(self, key: str, request: Request) -> History:
        """Parse a request's stored replies again, so that a fix to a parser costs no new calls.

        The newest usable reply wins, so that no result changes when a parser begins to accept an earlier attempt. A
        merge may have put another reply before it.
        """
        call_ids = self._index.get(key, [])
        if not all(call_id in self._page for call_id in call_ids):  # Another item of this run had the same key.
            self._run.writer.flush()
            self._page |= cache.replies(self._run.connection, call_ids)
        history = History()
        for call_id in reversed(call_ids):
            stored = self._page[call_id]
            try:
                return History(outcome=Answer(request.read(stored.response), call_id))
            except BadReplyError as fault:
                if self._counts_as_attempt(stored, fault):
                    history.faults.insert(0, (stored.response, fault))
                elif stored.status == "ok" and call_id == call_ids[-1]:
                    self._run.progress.warn_once([NOT_ANSWERS_WARNING.format(maker=self.maker)])
        return history

    def _counts_as_attempt(self, stored: cache.StoredReply, fault: BadReplyError) -> bool:
        """Return whether an unusable stored reply uses up one of its request's attempts.

        Three kinds do not, because the request has had no proper attempt: a reply that was cut off under a lower token
        limit than the current one, a server's failure, and a reply that an older release wrongly accepted.
        """
        if fault.status == "cut_off":
            return not (stored.token_cap and self.token_cap and stored.token_cap < self.token_cap)
        return fault.status == "too_long" or (fault.status != "error" and stored.status != "ok")

    @cached_property
    def overrun(self) -> Overrun:
        """Return how far the model's bills, in this run and in stored calls, have exceeded its price or token limit."""
        model = self.template.provider, self.template.model
        if model not in self._run.budget.overruns:
            overrun = self._run.budget.overruns[model] = Overrun()
            for usage, cap, is_batch in counts.latest_usages(self._run.connection, *model):
                overrun.note(usage, cap or self.token_cap, self.price, is_batch)
        return self._run.budget.overruns[model]

    def store_reply(self, call: Call, reply: Reply) -> Answer | BadReplyError:
        """Parse a new reply, and store it even if the parser raises."""
        call_id = next(self._run.call_ids)
        bill = self._record_cost(call, reply.usage, has_failed=reply.is_turned_away)
        status: CallStatus = "invalid"
        reason: str | None = "the reply could not be read"
        try:
            answer = Answer(call.request.read(reply.response), call_id)
            status, reason = "ok", None
            return answer
        except BadReplyError as fault:
            status, reason = fault.status, f"{PERHAPS_BILLED}: {fault}" if reply.is_turned_away else str(fault)
            return fault
        finally:
            self._store(call_id, call, reply, status=status, reason=reason, **bill)
            self._index[call.key] = [*self._index.get(call.key, []), call_id]

    def store_error(self, call: Call, error: CallError) -> None:
        """Store a call that brought no reply, and count it against the budget if it may have been billed."""
        bill = self._record_cost(call, error.usage, has_failed=True) if error.usage else {}
        reason = f"{PERHAPS_BILLED}: {error}" if error.usage else str(error)
        error_reply = Reply(error.body, error.usage or Usage())
        self._store(next(self._run.call_ids), call, error_reply, status="error", reason=reason, **bill)

    def _record_cost(self, call: Call, usage: Usage, has_failed: bool) -> dict[str, float | None]:
        """Count a call against the budget, and return the cost columns of its row in the `calls` table."""
        budget, most_usd, is_batch = self._run.budget, call.most_usd, bool(call.batch_id)
        cost = cost_of(usage, self.price, is_batch)
        if cost is None and self.price and most_usd:  # The counted tokens alone may cost more than was reserved.
            counted = replace(usage, input_tokens=usage.input_tokens or 1, is_partial=False)
            most_usd = max(most_usd, self.price.max_cost(counted, is_batch))
        if has_failed and cost is None and usage.is_partial:
            budget.add_lost(self.template, usage, most_usd)
        else:
            budget.add(self.template, usage, cost, most_usd, is_batch)
            self.billed_calls += 1
        if budget.limit_usd is not None:
            self._note_overrun(usage, cost or 0, most_usd, is_batch)
        return {"cost_usd": cost, "most_usd": most_usd if cost is None else None}

    def _note_overrun(self, usage: Usage, cost: float, most_usd: float, is_batch: bool) -> None:
        before = replace(self.overrun)
        self.overrun.note(usage, self.token_cap, self.price, is_batch)
        if self.overrun == before and cost > most_usd:
            self.overrun.usd = max(self.overrun.usd, cost)
        if cost > most_usd or replace(self.overrun, usd=before.usd) != before:
            self._run.progress.warn_once([OVERRUN_WARNING.format(maker=self.maker)])

    def finish_item(self, key: str, request: Request, outcome: Answer | str, is_cached: bool) -> None:
        """Record a request's answer as the stage's output, or record the reason why it has none."""
        if isinstance(outcome, Answer):
            self.stage.succeed(request.subject, outcome.artifact, self.maker, key, outcome.call_id, is_cached)
        else:
            self.stage.fail(request.subject, outcome)

    def _store(self, call_id: int, call: Call, reply: Reply, **columns: Any) -> None:
        self._run.writer.add(
            "calls",
            call_id=call_id,
            key=call.key,
            template_id=self.template_id,
            run_id=self._run.stored.run_id,
            stage=self.stage.name,
            subject=call.request.subject,
            called_at=now(),
            messages=compact_json(call.messages).decode(),
            batch_id=call.batch_id,
            response=reply.response,
            token_cap=self.token_cap,
            **vars(reply.usage),
            **columns,
        )
