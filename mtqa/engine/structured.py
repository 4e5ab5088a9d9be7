"""This module makes the strict JSON Schema that is sent to a model, and parses the model's reply."""

from collections.abc import Callable
from contextlib import suppress
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from mtqa.replies.text import json_objects, visible_text
from mtqa.schemas.base import describe_for_model
from mtqa.schemas.calls import BadReplyError

R = TypeVar("R", bound=BaseModel)
MIN_SHARE = 0.25  # An invalid JSON object below this share of the reply's largest only mentions the format.
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}


def strict_schema(kind: Any) -> dict[str, Any]:
    """Return a type's JSON Schema, in the subset that OpenAI's strict mode and compatible servers all accept.

    The schema is in the cache key, so pydantic's will not do: it holds titles and docstrings, and changes with
    pydantic's version.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return strict_schema(arguments[0])
    if origin is Literal:
        return {"type": _JSON_TYPES[type(arguments[0])], "enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [strict_schema(argument) for argument in arguments]}
    if origin is list:
        return {"type": "array", "items": strict_schema(arguments[0])}
    if issubclass(kind, BaseModel):
        fields = {name: strict_schema(field.annotation) for name, field in kind.model_fields.items()}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {"type": _JSON_TYPES[kind]}


def parse_noting(text: str, kind: type[R], note: Callable[[str], None] | None) -> R:
    """Parse a reply as `parse` does, and hand its text to `note` if it is usable but holds more than was asked for."""
    with suppress(ValidationError):
        return kind.model_validate_json(text, extra="forbid")
    parsed = parse(text, kind)
    if note:
        note(text)
    return parsed


def parse(text: str, kind: type[R]) -> R:
    """Parse a reply as the given type, ignoring thinking, prose and code fences, which some servers allow.

    If there are several JSON objects, the last one with the most required fields counts. Earlier ones are drafts.
    """
    with suppress(ValidationError):
        return kind.model_validate_json(text, extra="ignore")
    text = visible_text(text)
    required = {name for name, field in kind.model_fields.items() if field.is_required()}
    objects = [{}, *json_objects(text)]
    fields = max(len(required & value.keys()) for value in objects)
    candidates = [(len(str(value)), value) for value in objects if len(required & value.keys()) == fields]
    with suppress(ValidationError):
        return kind.model_validate(candidates[-1][1], extra="ignore")
    min_size = MIN_SHARE * max(size for size, _ in candidates)
    found = next(value for size, value in reversed(candidates) if size >= min_size)
    try:
        if required & found.keys():
            return kind.model_validate(found, extra="ignore")
        # This names what is wrong with the JSON, or the fields that it lacks.
        return kind.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1] or text, extra="ignore")
    except ValidationError as error:
        raise BadReplyError(describe_for_model(error)) from error
