"""The requests that OpenAI refuses, as its API reference and guide to structured outputs describe them."""

import base64
import binascii
import re

REASONING_EFFORTS = {
    "gpt-5.1": {"none", "low", "medium", "high"},
    "gpt-6.1-terra": {"none", "low", "medium", "high"},
    "gpt-6-luna": {"none", "low", "medium", "high"},
    "gpt-6.2-sol": {"low", "medium", "high"},
}
AUDIO_MODELS = {"gpt-audio-1.5"}
MODELS = sorted({*REASONING_EFFORTS, *AUDIO_MODELS})
NOT_FOR_REASONING = {"temperature", "top_p", "max_tokens", "presence_penalty", "frequency_penalty", "logprobs"}
PARAMETERS = NOT_FOR_REASONING | {
    "model", "messages", "response_format", "max_completion_tokens", "reasoning_effort", "seed", "verbosity",
    "modalities", "store", "service_tier", "prompt_cache_key",
}  # fmt: skip
SCHEMA_WORDS = {
    "type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "description", "title",
    "$defs", "$ref", "pattern", "format", "minimum", "maximum", "minItems", "maxItems",
}  # fmt: skip
MOST_DEPTH = 10


class RefusalError(Exception):
    def __init__(self, message, param=None, code=None, status=400):
        super().__init__(message)
        self.status = status
        self.body = {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}


def check_request(body):
    model = body.get("model")
    if model not in MODELS:
        raise RefusalError(f"The model `{model}` does not exist.", code="model_not_found", status=404)
    for name in body:
        if name not in PARAMETERS:
            raise RefusalError(f"Unknown parameter: '{name}'.", name, "unknown_parameter")
        if name in NOT_FOR_REASONING and model in REASONING_EFFORTS:
            raise RefusalError(f"'{name}' is not supported with this model.", name, "unsupported_parameter")
    if "reasoning_effort" in body and body["reasoning_effort"] not in REASONING_EFFORTS.get(model, ()):
        raise RefusalError("This model does not support that effort.", "reasoning_effort", "unsupported_value")
    _check_messages(body.get("messages"), model)
    if (wanted := body.get("response_format", {})).get("type") == "json_schema":
        if model in AUDIO_MODELS:
            raise RefusalError("This model has no structured output.", "response_format")
        if not re.fullmatch(r"[\w-]{1,64}", wanted["json_schema"].get("name", "")):
            raise RefusalError("Invalid schema name.", "response_format.json_schema.name")
        if wanted["json_schema"].get("strict"):
            schema = wanted["json_schema"]["schema"]
            if schema.get("type") != "object" or "anyOf" in schema:
                _bad_schema("the root must be an object")
            _check_schema(schema, 1)


def _check_messages(messages, model):
    if not messages:
        raise RefusalError("Missing required parameter: 'messages'.", "messages", "missing_required_parameter")
    clips = []
    for message in messages:
        if message.get("role") not in ("system", "developer", "user", "assistant"):
            raise RefusalError("Invalid role.", "messages")
        if isinstance(message.get("content"), list):
            clips += [part["input_audio"] for part in message["content"] if part["type"] == "input_audio"]
        elif not isinstance(message.get("content"), str):
            raise RefusalError("Content must be text or a list of parts.", "messages")
    if bool(clips) != (model in AUDIO_MODELS):
        raise RefusalError("Audio goes to audio models, and they require it.", "messages")
    for clip in clips:
        try:
            is_wav = base64.b64decode(clip["data"], validate=True).startswith(b"RIFF")
        except binascii.Error as error:
            raise RefusalError("The audio is not base64.", "messages") from error
        if clip["format"] != ("wav" if is_wav else "mp3"):
            raise RefusalError("The audio is not of the stated format.", "messages")


def _check_schema(schema, depth):
    if unknown := schema.keys() - SCHEMA_WORDS:
        _bad_schema(f"{sorted(unknown)} is not permitted")
    if not schema.keys() & {"type", "anyOf", "$ref"}:
        _bad_schema("a schema must have a 'type' key")
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            _bad_schema("'additionalProperties' is required to be false")
        if set(schema.get("required", ())) != set(schema.get("properties", ())):
            _bad_schema("'required' must list every key in 'properties'")
        if depth > MOST_DEPTH:
            _bad_schema("too deeply nested")
    if schema.get("type") == "array" and "items" not in schema:
        _bad_schema("an array needs 'items'")
    for child in [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]:
        _check_schema(child, depth + 1)
    for child in [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]:
        _check_schema(child, depth)


def _bad_schema(message):
    raise RefusalError(f"Invalid schema for response_format: {message}.", "response_format", "invalid_json_schema")
