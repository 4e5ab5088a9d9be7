"""The calls made with one template: what is stored already, and the storing of more."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pydantic import BaseModel

from mtqa.engine import keys
from mtqa.engine.run import Stage
from mtqa.schemas.base import compact_json
from mtqa.schemas.calls import PERHAPS_BILLED, BadReplyError, CallError, CallStatus, Message, Reply, Template, Usage
from mtqa.schemas.prices import Price
from mtqa.store import cache
from mtqa.store.runs import now

PAGE = 256  # items looked up in one query


@dataclass(frozen=True)
class Ask:
    """One item's question to a model."""

    subject: str
    content: Any  # JSON: the item's own part of the key, and of the request
    read: Callable[[str], BaseModel]  # from the raw response to the artifact; raises BadReplyError
    attachment: Callable[[], Any] | None = None  # loads what `content` stands for, such as audio; raises ItemError
    audio_seconds: float = 0  # of the attachment


@dataclass(frozen=True)
class Answer:
    artifact: BaseModel
    call_id: int


@dataclass
class History:
    """The replies to one key."""

    answer: Answer | None = None
    faults: list[tuple[str, BadReplyError]] = field(default_factory=list)  # raw responses, oldest first


class Ledger:
    def __init__(self, stage: Stage, template: Template, maker: str, price: Price | None) -> None:
        self.stage, self.template, self.maker, self.price = stage, template, maker, price
        self._run = stage.run
        self.template_id = keys.template_id(template)
        self._index = cache.call_index(self._run.connection, self.template_id)
        self._page: dict[int, str] = {}
        if not cache.has_template(self._run.connection, self.template_id):
            self._run.writer.add(
                "templates",
                template_id=self.template_id,
                provider=template.provider,
                model=template.model,
                body=template.model_dump_json(),
            )

    def of(self, template: Template) -> "Ledger":
        """The same stage's ledger for a template of an earlier run."""
        return Ledger(self.stage, template, self.maker, self._run.stored.profile.price(template.model))

    def keyed(self, asks: Iterable[Ask]) -> Iterator[tuple[str, Ask]]:
        """Each ask with its key, fetching the stored replies a page ahead."""
        asks = iter(asks)
        while page := [(keys.call_key(self.template_id, ask.content), ask) for ask in islice(asks, PAGE)]:
            call_ids = [call_id for key, _ in page for call_id in self._index.get(key, ())]
            self._page = cache.responses(self._run.connection, call_ids)
            yield from page

    def has_replies(self) -> bool:
        return any(self._index.values())

    def was_tried(self, key: str) -> bool:
        return key in self._index

    def count_replies(self, key: str) -> int:
        return len(self._index.get(key, ()))

    def history(self, key: str, ask: Ask) -> History:
        """Read the stored replies again, so that a mended parser costs nothing.

        Newest first: a parser that comes to accept an earlier attempt then changes nothing downstream.
        """
        call_ids = self._index.get(key, [])
        if not all(call_id in self._page for call_id in call_ids):  # another item of this run had the same key
            self._run.writer.flush()
            self._page |= cache.responses(self._run.connection, call_ids)
        history = History()
        for call_id in reversed(call_ids):
            try:
                return History(Answer(ask.read(self._page[call_id]), call_id))
            except BadReplyError as fault:
                history.faults.insert(0, (self._page[call_id], fault))
        return history

    def take_reply(
        self,
        key: str,
        ask: Ask,
        messages: list[Message],
        reply: Reply,
        most_usd: float = 0,
        batch_id: str | None = None,
    ) -> Answer | BadReplyError:
        """Read a new reply, and store it whatever the reading does. A budget counts an unknown cost as `most_usd`."""
        call_id = next(self._run.call_ids)
        cost = self.price.of(reply.usage, is_batch=bool(batch_id)) if self.price else None
        self._run.meter.add(self.template, reply.usage, cost, most_usd, is_batch=bool(batch_id))
        status: CallStatus = "invalid"
        reason: str | None = "the reply could not be read"
        try:
            answer = Answer(ask.read(reply.response), call_id)
            status, reason = "ok", None
            return answer
        except BadReplyError as fault:
            status, reason = fault.status, str(fault)
            return fault
        finally:
            self._store(
                call_id,
                key,
                ask,
                messages,
                reply,
                status=status,
                reason=reason,
                cost_usd=cost,
                most_usd=most_usd if cost is None else None,
                batch_id=batch_id,
            )
            self._index[key] = [*self._index.get(key, []), call_id]

    def take_error(
        self,
        key: str,
        ask: Ask,
        messages: list[Message],
        error: CallError,
        most_usd: float = 0,
        batch_id: str | None = None,
    ) -> None:
        reason = str(error)
        if error.kind == "lost":
            reason = f"{PERHAPS_BILLED}: {reason}"
            self._run.meter.add_lost(self.template, most_usd)
        call_id, nothing = next(self._run.call_ids), Reply(error.body, Usage())
        self._store(
            call_id,
            key,
            ask,
            messages,
            nothing,
            status="error",
            reason=reason,
            most_usd=most_usd if error.kind == "lost" else None,
            batch_id=batch_id,
        )

    def settle(self, key: str, ask: Ask, outcome: Answer | str, is_cached: bool) -> None:
        """End an item, with its answer or with the reason that it has none."""
        if isinstance(outcome, Answer):
            self.stage.succeed(ask.subject, outcome.artifact, self.maker, key, outcome.call_id, is_cached)
        else:
            self.stage.fail(ask.subject, outcome)

    def _store(self, call_id: int, key: str, ask: Ask, messages: list[Message], reply: Reply, **columns: Any) -> None:
        self._run.writer.add(
            "calls",
            call_id=call_id,
            key=key,
            template_id=self.template_id,
            run_id=self._run.stored.run_id,
            stage=self.stage.name,
            subject=ask.subject,
            called_at=now(),
            messages=compact_json(messages).decode(),
            response=reply.response,
            **vars(reply.usage),
            **columns,
        )
