"""The bodies of the chat completions API: what is sent, and what is read from the response."""

import base64
import json
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from mtqa.schemas.calls import BadReplyError, CallError, Message, Template, Usage


def audio_part(wav: bytes) -> list[dict[str, Any]]:
    return [{"type": "input_audio", "input_audio": {"data": base64.b64encode(wav).decode(), "format": "wav"}}]


def reply_text(response: str, may_be_cut_off: bool = False) -> str:
    """What the model said. Raises BadReplyError where it refused, was cut off or said nothing."""
    choice = _choice(parsed(response)) or {"message": {}}
    text, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    if refusal or choice.get("finish_reason") == "content_filter":
        raise BadReplyError(f"the model refused: {str(refusal or 'content filter')[:200]}", "refused")
    if choice.get("finish_reason") == "length" and not (may_be_cut_off and text):
        raise BadReplyError(
            "the reply was cut off; raise max_completion_tokens in the profile, or the model's file", "cut_off"
        )
    if isinstance(text, list):  # some servers reply in parts
        text = "".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
    if not isinstance(text, str) or not text.strip():
        raise BadReplyError("the reply was empty")
    return text.encode(errors="replace").decode()


def usage(response: str) -> Usage:
    """Raises CallError for what is no chat completion, such as a proxy's HTML page with status 200."""
    completion = parsed(response)
    counts = completion.get("usage")
    if _choice(completion) is None and not _count(counts, "prompt_tokens"):  # with a count, it is an empty, billed one
        raise CallError("the server sent something that is no chat completion", "transient", response)
    return Usage(
        input_tokens=_count(counts, "prompt_tokens"),
        cached_tokens=_count(counts, "prompt_tokens_details", "cached_tokens"),
        output_tokens=_count(counts, "completion_tokens"),
        reasoning_tokens=_count(counts, "completion_tokens_details", "reasoning_tokens"),
        audio_tokens=_count(counts, "prompt_tokens_details", "audio_tokens"),
    )


def parsed(text: str) -> dict[str, Any]:
    """A JSON object, or an empty one."""
    for read in (from_json, json.loads):  # the first is faster, and refuses half a surrogate pair
        with suppress(ValueError, TypeError, RecursionError):
            return value if isinstance(value := read(text), dict) else {}
    return {}


def _count(value: Any, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**40 else 0


def _choice(completion: dict[str, Any]) -> dict[str, Any] | None:
    try:
        choice = completion["choices"][0]
        return dict(choice) if isinstance(choice["message"], dict) else None
    except (LookupError, TypeError):
        return None


def request_body(template: Template, messages: list[Message]) -> dict[str, Any]:
    # The fixed instructions come first, where the server can cache them.
    if template.audio:  # audio models are trained on the request and the clip in one message
        first, *rest = messages
        parts = [{"type": "text", "text": template.instructions}, *first["content"]]
        messages = [{"role": "user", "content": parts}, *rest]
    else:
        messages = [{"role": "system", "content": template.instructions}, *messages]
    body = {"model": template.model, "messages": messages, **template.parameters}
    if template.response_schema:
        schema = {"name": "reply", "strict": True, "schema": template.response_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body
