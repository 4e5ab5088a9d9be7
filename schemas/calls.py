"""This module defines the requests' shared settings, and the replies, token counts and errors of calls to models."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

from mtqa.schemas.base import Record

# All but "error" mean that the model ran, and so that the call was billed.
CallStatus = Literal["ok", "invalid", "refused", "cut_off", "too_long", "unread", "error"]
PERHAPS_BILLED = "perhaps billed"  # how the stored reason begins where a call failed and the server may bill it
Message = dict[str, Any]


class Template(Record):
    """A template is the part that all of a stage's requests share, such as the model and the prompt.

    All of it is in the cache key.
    """

    provider: str
    model: str
    revision: str | None = None
    parameters: dict[str, Any]
    instructions: str
    response_schema: dict[str, Any] | None = None
    audio: dict[str, Any] | None = None  # how audio is prepared


@dataclass(frozen=True)
class Usage:
    """This holds the tokens that a call used, and its cost if the server states one."""

    input_tokens: int = 0
    cached_tokens: int = 0  # among the input tokens
    output_tokens: int = 0
    reasoning_tokens: int = 0  # among the output tokens
    audio_tokens: int = 0  # among the input tokens
    cache_write_tokens: int = 0  # among the input tokens
    stated_usd: float | None = None  # the cost, if the server states it
    is_partial: bool = False  # whether the server left out a count, so that the tokens do not give the cost

    @property
    def tokens(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in TOKEN_COUNTS}


TOKEN_COUNTS = [own.name for own in fields(Usage) if own.name.endswith("_tokens")]
UNKNOWN_USAGE = Usage(is_partial=True)


@dataclass(frozen=True)
class Quota:
    """This is one of a server's rate limits, as it stood when a request arrived."""

    limit: float
    remaining: float
    reset: float  # seconds until the whole limit is available again


Quotas = dict[str, Quota]  # under "requests" and "tokens", if the server reports them


@dataclass(frozen=True)
class Reply:
    """A reply is a model's raw response to one call, with its usage."""

    response: str  # unchanged from the server
    usage: Usage
    quotas: Quotas = field(default_factory=dict)
    is_turned_away: bool = False  # A content filter refused it before the model ran. Some servers bill that.


class BadReplyError(Exception):
    """The model replied, but the reply is unusable. The message is written so that the model can be shown it too.

    `is_final` means that the same request would fail in the same way, so no further attempt is paid for.
    """

    def __init__(self, reason: str, status: CallStatus = "invalid", is_final: bool = False) -> None:
        super().__init__(reason)
        self.status, self.is_final = status, is_final


class CallError(Exception):
    """A call brought no reply. `body` is the response that the server sent instead.

    The kinds "unreachable", "transient", "throttled" (a rate limit) and "lost" (perhaps billed) are temporary. "item"
    is this request's fault, "fatal" is the set-up's, and "suspect" could be either. `usage` is set for a call that may
    have been billed, and is partial unless the server counted it.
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
        self.usage = UNKNOWN_USAGE if kind == "lost" else None

    @property
    def may_pass(self) -> bool:
        """Return whether the error may be temporary, so that a retry can succeed."""
        return self.kind in ("unreachable", "lost", "transient", "throttled")
