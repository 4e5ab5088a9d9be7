"""The base of all record types, and how their errors and text are shown."""

import json
import re
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Record(BaseModel):
    """An immutable value. Unknown fields are errors, so that a misspelt option is never dropped silently."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def describe(error: ValidationError, most: int = 5) -> str:
    """A validation error on one line, as `field.path: what is wrong`."""
    faults = []
    for fault in error.errors(include_url=False)[:most]:
        place = ".".join(str(part) for part in fault["loc"])
        message = "unknown name" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(faults)


def printable(text: str) -> str:
    """Users' and models' text for a terminal: control characters are shown, not obeyed."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def markdown_text(text: str) -> str:
    """Users' text, such that Markdown finds no table cell, link or HTML in it."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))


def compact_json(value: Any) -> bytes:
    """As UTF-8, several times faster than `json`. Half a surrogate pair, from a reply or a file name, becomes "?"."""
    try:
        return to_json(value)
    except ValueError:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
