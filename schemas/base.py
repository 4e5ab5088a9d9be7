"""This module defines the base class of mtqa's data types, explains their validation errors, and escapes text."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails, to_json

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# This matches a terminal's escape sequences, and then any control character but a tab or a line break.
_ESCAPES = re.compile(
    rf"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|(?![\t\r]){_CONTROLS.pattern}"
)
MAX_FAULTS = 5  # in one message
MAX_VALUE_LENGTH = 60  # characters of a wrong value that a message repeats
# What a value must be, by the type of pydantic's error, or by that type's first word.
_REQUIREMENTS = {
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "finite_number": "a finite number",
    "literal_error": "{expected}",
    "string_too_short": "text that is not empty",
    "string_too_long": "text of at most {max_length} characters",
    "string_unicode": "valid Unicode text",
    "too_short": "a list that is not empty",
    "too_long": "a list of at most {max_length} entries",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "list": "a list",
    **dict.fromkeys(("dict", "model"), "a table of keys and values"),
}
# What the keys that must match a regular expression hold.
_PATTERNS = {
    "api_key_env": "the name of an environment variable, such as OPENAI_API_KEY",
    "model": "written as module:Class or path.py:Class",
}
# Where to set what users look for in other tables of a profile.
_ELSEWHERE = {"keep": " Give the size with --keep.", "difficulty": " Its floor is [thresholds] difficulty."}
_UNION_BRANCH = re.compile(r"str|int|float|bool|path|[\w-]+\[.*")  # pydantic puts these in an error's location
KeyPath = Sequence[str | int]
R = TypeVar("R", bound="Record")


class Record(BaseModel):
    """A record is an immutable value. Unknown fields are errors, so that a misspelt option is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def _repr_html_(self) -> str:
        """Return the record as tables, which a notebook shows instead of its repr."""
        from mtqa.schemas.notebook import record_html

        return record_html(self)


def compacted(record: R) -> R:
    """Let a record share its set of field names with others, and return it. This can halve a small record's size.

    Use it only on a record from the store, because afterwards `model_fields_set` names all of its fields.
    """
    object.__setattr__(record, "__pydantic_fields_set__", _field_names(type(record)))
    return record


@cache
def _field_names(kind: type[Record]) -> set[str]:
    return set(kind.model_fields)


def toml_key(path: KeyPath) -> str:
    """Write a key as a TOML file has it, such as `policy`, `[judge] model` or `[other_judges] model (entry 2)`."""
    *sections, key = [part for part in path if isinstance(part, str)] or ["The value"]
    section = ".".join(f'"{name}"' if "." in name else name for name in sections)
    entries = "".join(f" (entry {part + 1})" for part in path if isinstance(part, int))
    return f"[{section}] {key}{entries}" if section else f"{key}{entries}"


def describe(error: ValidationError, name_key: Callable[[KeyPath], str] = toml_key) -> str:
    """Explain a validation error to a user, in one plain sentence for each wrong key."""
    sentences: dict[str, str] = {}
    for fault in error.errors():
        is_about_key = fault["type"] in ("missing", "extra_forbidden")
        path = [part for part in fault["loc"] if is_about_key or not _UNION_BRANCH.fullmatch(str(part))]
        key = name_key(path)
        sentences.setdefault(key, _explain(fault, key, error.title))
    return " ".join(list(sentences.values())[:MAX_FAULTS])


def _explain(fault: ErrorDetails, key: str, title: str) -> str:
    """Return the sentence for one of pydantic's errors. It leaves out a value that may be a misplaced API key."""
    kind, path, value = fault["type"], fault["loc"], fault["input"]
    if kind == "value_error":  # a validator of ours wrote the message
        message = fault["msg"].removeprefix("Value error, ").removesuffix(".")
        message += "" if message.endswith("?") else "."
        return f"{key}: {message}" if path else message
    if kind == "missing":
        return f"{key} is missing."
    if kind == "extra_forbidden":
        return _explain_unknown_key(key, path, title)
    if kind == "string_pattern_mismatch":
        return f"{key} must be {_PATTERNS.get(str(path[-1]), 'written in another form')}."
    if kind == "json_invalid":
        return "The text is not valid JSON."
    context = fault.get("ctx", {})
    if not (requirement := _REQUIREMENTS.get(kind) or _REQUIREMENTS.get(kind.partition("_")[0])):
        return f"{key} cannot be {_show_value(value)}."
    return f"{key} must be {requirement.format(**context).removesuffix('.0')}, but it is {_show_value(value)}."


def _show_value(value: object) -> str:
    if isinstance(value, dict):
        return "a table"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}" if value else "empty"
    text = repr(value) if isinstance(value, str) else str(value).lower() if isinstance(value, bool) else str(value)
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[:MAX_VALUE_LENGTH]}…"


def _explain_unknown_key(key: str, path: KeyPath, title: str) -> str:
    # An error does not hold the type that was validated, but its title has that type's name.
    types = [kind for kind in _subclasses(Record) if kind.__name__ in re.findall(r"\w+", title)]
    known = {name for kind in types for name in _keys_at(kind, path[:-1])}
    if path[-1] in known:
        return f'{key} cannot be used with this maker. To use an LLM, set maker = "openai" there, or extends = "paper".'
    advice = suggestion(str(path[-1]), known)
    if not advice and list(path[:-1]) == ["thresholds"]:
        advice = " The minimum of a criterion of your own is [criteria.NAME] min_score."
    return f"{key} is not a known name.{advice or _ELSEWHERE.get(str(path[-1]), '')}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a space before it, that names the known name nearest to a misspelt one, or else ""."""
    nearest = get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def _subclasses(base: type[Record]) -> list[type[Record]]:
    return [kind for child in base.__subclasses__() for kind in (child, *_subclasses(child))]


def _keys_at(kind: Any, path: KeyPath) -> Iterator[str]:
    """Yield the keys that a type allows in the TOML table at `path`. For a union, yield those of all its members."""
    fields = getattr(kind, "model_fields", None)
    if fields is None:
        for inner in get_args(kind):
            yield from _keys_at(inner, path)
    elif name := next((part for part in path if part in fields), None):
        yield from _keys_at(fields[name].annotation, path[path.index(name) + 1 :])
    else:
        yield from fields


def describe_for_model(error: ValidationError) -> str:
    """Tell a model why its reply is invalid. The text is stored and sent back to it, so its wording must not change."""
    faults = []
    for fault in error.errors(include_url=False)[:5]:
        place = ".".join(str(part) for part in fault["loc"])
        message = "unknown name" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(faults)


def printable(text: str) -> str:
    """Escape the control characters in a user's or a model's text, so that a terminal does not act on them."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def without_controls(text: str) -> str:
    """Remove escape sequences and control characters from a tag, which is shown and published as it is."""
    return text if text.isprintable() else _ESCAPES.sub("", text).strip()


def markdown_text(text: str) -> str:
    """Escape a user's text, so that Markdown finds no table cell, link or HTML in it."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))


def compact_json(value: Any) -> bytes:
    """Encode a value as UTF-8 JSON, several times faster than the `json` module.

    A lone surrogate, which a reply or a file name may hold, becomes "?".
    """
    try:
        return to_json(value)
    except ValueError:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
