"""This module sorts an OpenAI-compatible server's errors into those to retry, to fail one request and to stop a run."""

import re
from typing import TYPE_CHECKING, Any

from mtqa.providers.chat_limits import quotas, retry_after
from mtqa.replies import completions
from mtqa.replies.usage import read_usage
from mtqa.schemas.calls import UNKNOWN_USAGE, CallError, Quotas, Reply

if TYPE_CHECKING:
    import openai

# These come as 429, like a rate limit, but waiting does not help.
_OUT_OF_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_exceeded|billing_hard_limit_reached"
)
_BAD_SET_UP = re.compile(r"unsupported_(parameter|value)|unknown_parameter|invalid_json_schema|model_not_found")
_NO_SUCH_MODEL = re.compile(r"not a valid model|(invalid|unknown) model\b|model \S+ (does not exist|not found)", re.I)
MAX_MESSAGE_CHARACTERS = 300  # A server's error message is cut to this length.
# A shorter key is not hidden in a reply, because a placeholder such as "anything" may be part of the reply's text.
MIN_SECRET_LENGTH = 20


def call_error(error: "openai.APIError", key: str, key_variable: str) -> CallError:
    """Convert an error of the OpenAI SDK to a CallError, with the API key hidden."""
    import openai

    if not isinstance(error, openai.APIStatusError):
        cause = hide_key(str(error.__cause__ or error), key)
        if _never_connected(error):
            return CallError(f"cannot reach the server: {cause}", "unreachable")
        return CallError(f"the connection broke: {cause}", "lost")
    body = hide_key(completions.storable_response(error.response.text), key)
    found = status_error(error.status_code, body, key_variable)
    found.retry_after, found.quotas = retry_after(error.response.headers), quotas(error.response.headers)
    if error.status_code == 402 and found.retry_after is not None:  # Calls in flight have only reserved the credit.
        found.kind = "throttled"
    return found


def status_error(status: int, body: str, key_variable: str, source: str = "") -> CallError:
    """Return the CallError for an HTTP error of a live or batch call. `source` replaces the status in its message."""
    whole = completions.parse_object(body)
    error: dict[str, Any] = completions.server_error(whole) or whole
    message = " ".join(str(error.get("message", body)).split())[:MAX_MESSAGE_CHARACTERS]
    reason = f"{source or f'HTTP {status}'}: {message}"
    codes = f"{error.get('code')} {error.get('type')}"
    if status == 402 or _OUT_OF_MONEY.search(codes):
        return CallError(f"the account's quota or credit is spent; add some. {reason}", "fatal", body)
    if status == 401:
        return CallError(f"the key in {key_variable} was refused. {reason}", "fatal", body)
    if status in (504, 524):  # A gateway timed out, but the model may have finished.
        return CallError(reason, "lost", body)
    if status == 429 and "request too large" in reason.lower():  # With its token limit, it exceeds a minute's quota.
        return CallError(f"lower max_completion_tokens in the profile. {reason}", "suspect", body)
    if status in (408, 409, 429) or status >= 500:
        return CallError(reason, "throttled" if status == 429 else "transient", body)
    advice = f"check the profile's model and parameters, and the server's URL (most end in /v1). {reason}"
    if status in (404, 405, 410) or _BAD_SET_UP.search(codes) or _NO_SUCH_MODEL.search(reason):
        return CallError(advice, "fatal", body)
    # Some servers answer 403 to one item's content, or blame the token limit for one item's length.
    if status == 403 or not str(error.get("param") or "messages").startswith("messages"):
        return CallError(advice, "suspect", body)
    return CallError(reason, "item", body)


def reply(response: str, key: str, key_variable: str, limits: Quotas) -> Reply:
    """Read a response that came with status 200. Raises CallError if it holds an error or is not a chat completion."""
    if len(key) >= MIN_SECRET_LENGTH:
        response = response.replace(key, "[key]")
    completion = completions.parse_object(response := completions.storable_response(response))
    usage, error = read_usage(completion.get("usage")), completions.server_error(completion)
    has_choice = "message" in completions.first_choice(completion)
    if completions.content_filter_message(completion):
        return Reply(response, usage, limits, is_turned_away=not has_choice and usage == UNKNOWN_USAGE)
    if error:
        status = int(code) if re.fullmatch(r"[45]\d\d", code := str(error.get("code"))) else None
        source = f"Error {status} inside HTTP 200" if status else "An error inside HTTP 200"
        failure = status_error(status or 500, hide_key(response, key), key_variable, source)
        if has_choice or usage != UNKNOWN_USAGE or failure.kind in ("transient", "lost"):  # The model may have run.
            failure.usage, failure.kind = usage, "lost" if failure.may_pass else failure.kind
        failure.quotas = limits
        raise failure
    if has_choice or usage != UNKNOWN_USAGE or completions.TOO_LARGE in completion:
        return Reply(response, usage, limits)
    raise CallError("the server sent something that is not a chat completion", "transient", hide_key(response, key))


def content_filter_reply(error: CallError) -> Reply | None:
    """Return a content filter's refusal as a reply, so that the request is not sent again. Other errors give None."""
    if error.may_pass or not completions.content_filter_message(completions.parse_object(error.body)):
        return None
    return Reply(error.body, UNKNOWN_USAGE, error.quotas, is_turned_away=True)


def hide_key(text: str, key: str) -> str:
    """Remove the API key from a text, since some servers repeat it in errors. A placeholder such as "x" is left."""
    return text.replace(key, "[key]") if len(key) >= 8 else text


def _never_connected(error: BaseException | None) -> bool:
    """Return whether no connection was made. The SDK reports refused and dropped ones alike, so this asks aiohttp."""
    import aiohttp

    while error and not isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        error = error.__cause__
    return error is not None
