"""This module reads a chat completions response, and gives the model's text or the reason that it has none."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from mtqa.replies.refusals import refuses_to_hear
from mtqa.replies.text import after_working, begins_with_thinking, json_objects, visible_text
from mtqa.schemas.calls import BadReplyError

# A reply of 128,000 tokens, the longest that a model offers, has about 0.5 MB. The rest is room for escapes.
MAX_RESPONSE_BYTES = 4_000_000
# This limits a reply without its thinking, since later requests pay for it as input. A caption has about 2,000.
MAX_ANSWER_CHARACTERS = 100_000
END_CHARACTERS = 8_000  # read from each end of a response that is too large, since its `usage` is at one end
TOO_LARGE = "mtqa_too_large"  # the field that marks what is stored in place of such a response

_FAILED = ("error", "abort", "insufficient_system_resource", "network_error")  # finish reasons
_FILTERED = ("content_filter", "safety", "prohibited_content", "blocklist", "recitation", "sensitive")
_CUT_OFF = ("length", "max_tokens", "model_length")
_FILTER_CODE = re.compile(r"content_filter|content_policy_violation|ResponsibleAIPolicyViolation", re.IGNORECASE)
_USAGE = re.compile(r'"usage"\s*:\s*(?=\{)')


def reply_text(response: str, may_be_cut_off: bool = False) -> str:
    """Return the model's text in a response, without its thinking. Raise BadReplyError if it has no usable text."""
    completion = parse_object(response)
    choice = first_choice(completion)
    ending = str(choice.get("finish_reason")).lower()
    if stop := content_filter_message(completion):
        raise BadReplyError(stop, "refused", is_final=True)
    if error := server_error(completion):
        raise BadReplyError(f"the server failed: {str(error.get('message'))[:200]}", "error")
    if TOO_LARGE in completion:
        raise _too_long_error(f"{MAX_RESPONSE_BYTES // 10**6} MB")
    message: dict[str, Any] = own if isinstance(own := choice.get("message"), dict) else {}
    if refusal := message.get("refusal"):
        raise BadReplyError(f"the model refused: {str(refusal)[:200]}", "refused")
    content = _content_text(message.get("content"))
    text = answer_text(content)
    if ending in _CUT_OFF and not (may_be_cut_off and text.strip()):
        raise BadReplyError(
            "the reply was cut off; raise max_completion_tokens in the profile, or the model's file",
            "cut_off",
            is_final=True,
        )
    if not text.strip():
        raise BadReplyError("the reply held only thinking" if content.strip() else "the reply was empty")
    return text


def answer_text(content: str) -> str:
    """Return a model's text without its thinking. Raise BadReplyError if it is too long to send in a later request."""
    text = visible_text(content)
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise _too_long_error(f"{MAX_ANSWER_CHARACTERS:,} characters")
    return text.encode(errors="replace").decode()


def caption_text(text: str) -> str:
    """Return the caption in a captioning model's text, whose marked thinking has already been removed.

    Raise BadReplyError for a refusal, or for thinking whose end is not marked.
    """
    text = after_working(require_heard(text)).strip()
    if begins_with_thinking(text):
        raise BadReplyError("the reply held thinking that cannot be told from the caption")
    return text


def require_heard(text: str, is_final: bool = False) -> str:
    """Return the text of a model that was given audio, or raise BadReplyError if it says that it did not hear it."""
    if refuses_to_hear(text):
        said = " ".join(text.split())[:120]
        raise BadReplyError(f'the model did not listen to the audio, and said: "{said}"', "refused", is_final)
    return text


def server_error(completion: dict[str, Any]) -> dict[str, Any] | None:
    """Return the error in a response, or None. Some servers send one with HTTP 200, even beside half a reply."""
    choice = first_choice(completion)
    if error := completion.get("error") or choice.get("error"):
        return error if isinstance(error, dict) else {"message": error}
    if (ending := str(choice.get("finish_reason")).lower()) in _FAILED:
        return {"message": f"the reply broke off, with the finish reason {ending!r}"}
    return None


def content_filter_message(completion: dict[str, Any]) -> str | None:
    """Return a message that names the content filter if one stopped the request or its reply, or else None."""
    choice, error = first_choice(completion), server_error(completion) or {}
    inner, metadata = (_as_dict(error.get(name)) for name in ("innererror", "metadata"))
    is_filtered = str(choice.get("finish_reason")).lower().startswith(_FILTERED)
    if not (is_filtered or _FILTER_CODE.search(f"{error.get('code')} {inner.get('code')}") or "reasons" in metadata):
        return None
    results = _as_dict(choice.get("content_filter_results") or inner.get("content_filter_result"))
    reasons = [name for name, result in results.items() if _as_dict(result).get("filtered")] or metadata.get("reasons")
    why = f" ({', '.join(map(str, reasons))[:100]})" if reasons and isinstance(reasons, list) else ""
    return f"the server's content filter stopped it{why}"


def storable_response(response: str) -> str:
    """Return the response itself or, if it is too large to store, a JSON object with its start and its `usage`."""
    if len(response) <= MAX_RESPONSE_BYTES:
        return response
    return oversize_record(response[:END_CHARACTERS], response[-END_CHARACTERS:])


def oversize_record(start: str, end: str) -> str:
    """Return the JSON to store in place of a response that is too large, given its first and last characters."""
    found = (next(json_objects(part[mark.end() :]), None) for part in (end, start) for mark in _USAGE.finditer(part))
    return json.dumps({TOO_LARGE: True, "start": start, "usage": next(found, None)})


def parse_object(text: str) -> dict[str, Any]:
    """Parse a JSON object. Return an empty one if the text is anything else."""
    for read in (from_json, json.loads):  # the first is faster, but refuses half a surrogate pair
        with suppress(ValueError, TypeError, RecursionError):
            return _as_dict(read(text))
    return {}


def first_choice(completion: dict[str, Any]) -> dict[str, Any]:
    """Return the response's first choice, or an empty object if it has none."""
    choices = completion.get("choices")
    return _as_dict(choices[0]) if choices and isinstance(choices, list) else {}


def _content_text(content: Any) -> str:
    """Return a message's content as text.

    Some servers send it in parts, and the parts that are thinking are left out.
    """
    if isinstance(content, list):
        parts = (part for part in map(_as_dict, content) if not part.get("thought"))
        return "".join(str(p.get("text", "")) for p in parts if not re.search("think|reason", str(p.get("type"))))
    return content if isinstance(content, str) else ""


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _too_long_error(limit: str) -> BadReplyError:
    return BadReplyError(f"the reply is longer than {limit}, which is the limit", "too_long", is_final=True)
