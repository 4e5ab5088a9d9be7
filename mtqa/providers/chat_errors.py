"""What an error from an OpenAI-compatible server means for the run."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from mtqa.schemas.calls import CallError

if TYPE_CHECKING:
    import openai

# These come as 429, like a rate limit, and no wait mends them.
_OUT_OF_MONEY = re.compile(r"insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_exceeded")
_BAD_SET_UP = re.compile(r"unsupported_(parameter|value)|unknown_parameter|invalid_json_schema|model_not_found")
MOST_CHARACTERS = 300  # of a server's message


def call_error(error: "openai.APIError", key: str, key_variable: str) -> CallError:
    import openai

    if not isinstance(error, openai.APIStatusError):
        cause = _hidden(str(error.__cause__ or error), key)
        if _never_connected(error):
            return CallError(f"cannot reach the server: {cause}", "unreachable")
        return CallError(f"the connection broke: {cause}", "lost")
    status, body = error.status_code, _hidden(error.response.text, key)
    said = error.body.get("message", body) if isinstance(error.body, dict) else body
    reason = f"HTTP {status}: {' '.join(_hidden(str(said), key).split())[:MOST_CHARACTERS]}"
    codes = f"{error.code} {error.type}"
    if status == 402 or _OUT_OF_MONEY.search(codes):
        return CallError(f"the account's quota or credit is spent; add some. {reason}", "fatal", body)
    if status == 401:
        return CallError(f"the key in {key_variable} was refused. {reason}", "fatal", body)
    if status in (504, 524):  # a gateway gave up on a model that may have gone on
        return CallError(reason, "lost", body)
    if status in (408, 409, 429) or status >= 500:
        return CallError(reason, "transient", body, _retry_after(error.response.headers))
    advice = f"check the profile's model and parameters, and the server's URL (most end in /v1). {reason}"
    if status in (404, 405) or _BAD_SET_UP.search(codes):
        return CallError(advice, "fatal", body)
    # Some servers answer 403 to one item's content, or blame the token cap for one item's length.
    if status == 403 or not str(error.param or "messages").startswith("messages"):
        return CallError(advice, "suspect", body)
    return CallError(reason, "item", body)


def _never_connected(error: BaseException | None) -> bool:
    """By the transport's own error, since the SDK calls a refused and a dropped connection alike a time-out."""
    import aiohttp

    while error and not isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        error = error.__cause__
    return error is not None


def _hidden(text: str, key: str) -> str:
    """Some servers repeat the key in their error. A placeholder such as "x" is no secret, and is part of any text."""
    return text.replace(key, "[key]") if len(key) >= 8 else text


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
