"""This module builds a request's messages and bounds its cost, for live calls, batch jobs and dry runs alike."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel

from mtqa.engine.budget import request_bytes
from mtqa.engine.call_cache import CallCache, History, Request
from mtqa.engine.run import Stage
from mtqa.providers.served import ServedModel
from mtqa.replies.completions import reply_text
from mtqa.schemas.calls import BadReplyError, CallError, Message, Template
from mtqa.schemas.prices import Price

_as_json = json.JSONEncoder(ensure_ascii=False).encode

BYTES_PER_TOKEN = 4  # OpenAI's rule of thumb for English

# This function generates a stage's requests again on each call, because a list of them all would fill the memory.
Requests = Callable[[], Iterable[Request]]


class ServedStage:
    """This class gives one stage its cache, the messages of each call, and the most that a call can cost.

    `before_paying` must be called before the first call is sent.
    """

    def __init__(
        self,
        stage: Stage,
        model: ServedModel,
        template: Template,
        price: Price | None,
        repair_prompt: str,
        before_paying: Callable[[], None],
    ) -> None:
        self.run, self.model, self.before_paying = stage.run, model, before_paying
        attempts = model.settings.max_attempts
        self.cache = CallCache(stage, template, model.maker, price, model.max_output_tokens, attempts)
        self.fixed_bytes = len(template.model_dump_json().encode())
        self._repair_prompt = repair_prompt
        if self.run.budget.limit_usd is not None:
            _ = self.cache.overrun  # Read it from the store now, since the calls run in another thread.

    def messages(self, request: Request, history: History) -> list[Message]:
        """Return the messages for a request's next attempt.

        After an invalid reply, they include that reply without its thinking, and the reason why it is invalid. A
        refusal or an empty reply is not sent back.
        """
        messages = [{"role": "user", "content": request.content}]
        if not history.faults:
            return messages
        response, fault = history.faults[-1]
        if fault.status != "invalid":
            return messages
        try:
            text = reply_text(response)
        except BadReplyError:
            return messages
        reason = self._repair_prompt.replace("{reason}", str(fault))
        return [*messages, {"role": "assistant", "content": text}, {"role": "user", "content": reason}]

    def input_tokens(self, messages: list[Message]) -> float:
        """Return a rough estimate of a call's input tokens."""
        return (self.fixed_bytes + sum(len(message["content"]) for message in messages)) / BYTES_PER_TOKEN

    def most_usd(self, request: Request, messages: list[Message], is_batch: bool = False) -> float:
        """Return the dollars that the budget must have left for a call, or 0 if there is no budget."""
        if self.run.budget.limit_usd is None:
            return 0
        assert self.cache.price  # A run with a budget does not start without a price.
        size, cap = self.fixed_bytes + request_bytes(messages), self.model.max_output_tokens
        return self.cache.overrun.most_usd(size, request.audio_seconds, cap, self.cache.price, is_batch)


def no_reply_message(error: CallError) -> str:
    return f"no reply, so the next build tries again: {error}"


def encoded(value: Any) -> bytes:
    """Encode as JSON a value that many requests share, so that it is encoded once and takes half the memory.

    `json_request` accepts the result as a value in its `data`.
    """
    return _as_json(value).encode()


def json_request(subject: str, data: dict[str, Any], read: Callable[[str], BaseModel]) -> Request:
    """Return a request that sends `data` as JSON, and passes the text of the reply to `read`."""
    return Request(subject, as_data(data), lambda response: read(reply_text(response)))


def as_data(data: dict[str, Any]) -> str:
    """Encode a request's data as JSON, so that no caption in it can close a quote or pose as an instruction."""
    fields = (f'"{name}": {v.decode() if isinstance(v, bytes) else _as_json(v)}' for name, v in data.items())
    return f"{{{', '.join(fields)}}}"
