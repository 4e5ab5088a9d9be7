"""This module builds the bodies of requests to the chat completions API. `mtqa.replies` reads the responses."""

import base64
from typing import Any

from mtqa.audio.decode import RATE
from mtqa.schemas.calls import Message, Template

AUDIO_PREPARATION = {"rate": RATE, "channels": "mean", "format": "wav"}  # part of the cache key of a request with audio


def audio_part(wav: bytes) -> list[dict[str, Any]]:
    """Return the content of a message that holds one WAV file."""
    return [{"type": "input_audio", "input_audio": {"data": base64.b64encode(wav).decode(), "format": "wav"}}]


def request_body(template: Template, messages: list[Message]) -> dict[str, Any]:
    """Return the body of a chat completion request, without its token limit."""
    # The fixed instructions come first, where the server can cache them.
    if template.audio:  # Audio models are trained with the instructions and the clip in one message.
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
