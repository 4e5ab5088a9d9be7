"""What passes between the engine and a model."""

from dataclasses import dataclass, field
from typing import Any, Literal

from mtqa.schemas.base import Record

# All but "error" mean that the model ran, and so that the call was billed.
CallStatus = Literal["ok", "invalid", "refused", "cut_off", "unread", "error"]
PERHAPS_BILLED = "perhaps billed"  # how the stored reason of a lost call begins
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
    audio_tokens: int = 0  # among the input tokens


@dataclass(frozen=True)
class Quota:
    """One of a server's rate limits, as it stood when a request arrived."""

    limit: float
    remaining: float
    reset: float  # seconds until all of it is there again


Quotas = dict[str, Quota]  # of "requests" and "tokens", where the server tells


@dataclass(frozen=True)
class Reply:
    response: str  # as it came
    usage: Usage
    quotas: Quotas = field(default_factory=dict)


class BadReplyError(Exception):
    """The model replied, and the reply is no answer. The message is written to be shown to the model too."""

    def __init__(self, reason: str, status: CallStatus = "invalid") -> None:
        super().__init__(reason)
        self.status = status


class CallError(Exception):
    """No reply came. `body` is what the server sent instead.

    The first four kinds may pass: "throttled" is a rate limit, and a "lost" call may have been billed.
    "item" is this item's fault and "fatal" the set-up's; "suspect" could be either.
    """

    def __init__(
        self,
        reason: str,
        kind: Literal["unreachable", "lost", "transient", "throttled", "item", "suspect", "fatal"],
        body: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(reason)
        self.kind, self.body, self.retry_after = kind, body, retry_after
        self.quotas: Quotas = {}

    @property
    def may_pass(self) -> bool:
        return self.kind in ("unreachable", "lost", "transient", "throttled")
