"""What live calls, batches and dry runs share: which items still need a call, what it says and what it can cost."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel

from mtqa.engine.budget import request_bytes
from mtqa.engine.call_cache import CallCache, History, Request
from mtqa.providers.chat import ChatModel
from mtqa.replies.completions import reply_text
from mtqa.schemas.calls import BadReplyError, CallError, Message

_as_json = json.JSONEncoder(ensure_ascii=False).encode

BYTES_PER_TOKEN = 4  # of English, by OpenAI's rule of thumb

Requests = Callable[
    [], Iterable[Request]
]  # gives a stage's items afresh, since all of them at once would fill the memory


class StageRequests:
    """One stage's questions to one chat model. `before_paying` must run before the first call."""

    def __init__(
        self, call_cache: CallCache, model: ChatModel, repair_prompt: str, before_paying: Callable[[], None]
    ) -> None:
        self.call_cache, self.model, self.before_paying = call_cache, model, before_paying
        self.run = call_cache.stage.run
        self.fixed_bytes = len(call_cache.template.model_dump_json().encode())
        self._repair_prompt = repair_prompt
        self._forgiven: dict[str, int] = {}  # bad replies of earlier runs, under --retry-failed
        if self.run.budget.limit_usd is not None:
            _ = call_cache.overrun  # read from the store now, since the calls run in another thread

    def history(self, key: str, request: Request) -> History:
        history = self.call_cache.history(key, request)
        if self.run.retry_failed and not history.answer:
            forgiven = self._forgiven.setdefault(key, len(history.faults) if self.is_capped(history) else 0)
            del history.faults[:forgiven]
        return history

    def is_capped(self, history: History) -> bool:
        return history.is_final or len(history.faults) >= self.model.settings.max_attempts

    def messages(self, request: Request, history: History) -> list[Message]:
        """With the last reply, less its thinking, and what is wrong with it. A refusal or silence is not sent back."""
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
        """Roughly."""
        return (self.fixed_bytes + sum(len(message["content"]) for message in messages)) / BYTES_PER_TOKEN

    def most_usd(self, request: Request, messages: list[Message], is_batch: bool = False) -> float:
        """What a budget must have left for the call. Without a budget, nothing."""
        if self.run.budget.limit_usd is None:
            return 0
        assert self.call_cache.price  # or the budget was refused
        size, cap = self.fixed_bytes + request_bytes(messages), self.model.most_output_tokens
        return self.call_cache.overrun.most_usd(size, request.audio_seconds, cap, self.call_cache.price, is_batch)


def gave_up(history: History) -> str:
    fault, attempts = history.faults[-1][1], len(history.faults)
    if fault.status == "cut_off":
        return f"{fault}. Under the same cap, only --retry-failed asks again"
    if fault.is_final:
        return f"{fault} (--retry-failed asks again)"
    return f"no usable reply in {attempts} attempts (--retry-failed asks again): {fault}"


def unanswered(error: CallError) -> str:
    return f"no reply, so the next build tries again: {error}"


def encoded(value: Any) -> bytes:
    """A value for `json_request` that many items share. As UTF-8 it takes half the memory, and is encoded only once."""
    return _as_json(value).encode()


def json_request(subject: str, data: dict[str, Any], read: Callable[[str], BaseModel]) -> Request:
    return Request(subject, as_data(data), lambda response: read(reply_text(response)))


def as_data(data: dict[str, Any]) -> str:
    """It goes as JSON in a message of its own, so that no caption can close a quote or pass for instructions."""
    fields = (f'"{name}": {v.decode() if isinstance(v, bytes) else _as_json(v)}' for name, v in data.items())
    return f"{{{', '.join(fields)}}}"
