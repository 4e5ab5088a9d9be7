"""What passes between the engine and a model."""

from dataclasses import dataclass
from typing import Any, Literal

from mtqa.schemas.base import Record

# All but "error" mean that the model ran, and so that the call was billed.
CallStatus = Literal["ok", "invalid", "refused", "cut_off", "error"]
Message = dict[str, Any]


class Template(Record):
    """All of a request that is the same for each item of a stage. Every field is part of the cache key."""

    provider: str
    model: str
    revision: str | None = None
    parameters: dict[str, Any]
    instructions: str
    response_schema: dict[str, Any] | None = None
    audio: dict[str, Any] | None = None  # how audio is prepared


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    cached_tokens: int = 0  # among the input tokens
    output_tokens: int = 0
    reasoning_tokens: int = 0  # among the output tokens


class BadReplyError(Exception):
    """The model replied, and the reply is no answer. The message is written to be shown to the model too."""

    def __init__(self, reason: str, status: CallStatus = "invalid") -> None:
        super().__init__(reason)
        self.status = status


class CallError(Exception):
    """No reply came. `body` is what the server sent instead.

    The first three kinds may pass, and a "lost" call may have been billed.
    "item" is this item's fault and "fatal" the set-up's; "suspect" could be either.
    """

    def __init__(
        self,
        reason: str,
        kind: Literal["unreachable", "lost", "transient", "item", "suspect", "fatal"],
        body: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(reason)
        self.kind, self.body, self.retry_after = kind, body, retry_after
