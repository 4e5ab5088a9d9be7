"""This module reads a text, a list or a time from a row's cell. In a spreadsheet, a list is written as text too."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

SEPARATORS = "\n|;"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# This is an entry of a list as Python, NumPy or DuckDB print it. NumPy writes no commas, and DuckDB few quotes.
_ENTRY = re.compile(rf"\s*(?:({_QUOTED})(?=[\s,]|\Z)|([^,]+))\s*,?")
_TIME = re.compile(r"(?:(?:(\d{1,2}):)?(\d{1,3}):)?(\d{1,6}(?:[.,]\d*)?(?:[eE][+-]?0?\d)?)")


def field_text(row: dict[str, Any], *names: str) -> str:
    """Return a row's text in the first of the columns `names` that has a value, or an empty string."""
    for name in names:
        if isinstance(value := row.get(name), dict | list):
            raise ValueError(f"{name} must be text")
        if value not in (None, ""):
            return str(value).strip().encode(errors="replace").decode()
    return ""


def field_list(row: dict[str, Any], name: str, separators: str = SEPARATORS) -> list[str]:
    """Return the texts in a column that holds a list, or no texts if the cell is empty.

    A text is read as a list in brackets, or else split at the first of the `separators` that it has.
    """
    value = row.get(name)
    if isinstance(value, str):
        value = _parsed(value.strip(), separators)
    if isinstance(value, dict):  # such as {"A": "piano", "B": "guitar"}
        value = [own for _, own in sorted(value.items(), key=lambda entry: str(entry[0])) if own is not None]
    if not isinstance(value, list | None) or any(isinstance(own, dict | list) for own in value or ()):
        raise ValueError(f"{name} must be a list of texts")
    return [field_text({name: own}, name) for own in value or ()]


def _parsed(text: str, separators: str) -> Any:
    if text[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_int=str, parse_float=str, strict=False)
        with suppress(ValueError, SyntaxError, RecursionError, TypeError):
            if text[0] == "{":
                return ast.literal_eval(text)
            return [ast.literal_eval(own[1]) if own[1] else own[2] for own in _ENTRY.finditer(text[1:-1].strip())]
    separator = next((own for own in separators if own in text), "\n")
    return [own for own in text.split(separator) if own.strip()]


def as_seconds(text: str) -> float | None:
    """Return the seconds in a time such as 83.5, 1:23.5 or 0:01:23, or None if the text is no time."""
    found = _TIME.fullmatch(text.strip())
    return (
        round(3600 * int(found[1] or 0) + 60 * int(found[2] or 0) + float(found[3].replace(",", ".")), 3)
        if found
        else None
    )
