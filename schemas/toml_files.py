"""This module reads the TOML files that users write: profiles, and the settings of a model under test."""

import re
import tomllib
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.text_files import decoded, read_bytes

MAX_BYTES = 10**7
# What to do about the usual slips, by a pattern that finds each in the faulty line.
SLIPS = {
    "[\u201c\u201d\u201e\u2018\u2019]": 'Write plain quotes ("), which a word processor replaces with curly ones.',
    "[\u00a0\u202f\u3000\u200b\ufeff]": "The line has a space that is not a plain one. Type it again.",
    r'"[^"]*\\': "Put a Windows path in single quotes, as in 'C:\\models'.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d+,\d": "Write a decimal point, and not a comma.",
    r"=\s*[^\W\d]": 'Put text in quotes, as in extends = "paper".',
    r"\A\s*\w+\s*:": "Write = between a key and its value.",
}


def read_toml(file: Path) -> dict[str, Any]:
    """Return the settings in a TOML file. Raise InputError if it has none, or is not TOML."""
    text = decoded(file, read_bytes(file, MAX_BYTES))
    try:
        settings = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{file}: cannot be read as TOML: {error}. {_advice(text, str(error))}".strip()) from error
    except RecursionError as error:
        raise InputError(f"{file}: cannot be read as TOML: it is nested too deeply.") from error
    if not settings:
        raise InputError(f"{file}: the file is empty but for comments.")
    return settings


def _advice(text: str, error: str) -> str:
    """Return a sentence on the likely cause of an error, if the line that it names has one of the usual slips."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1][:1000] if number else ""
    return next((advice for slip, advice in SLIPS.items() if re.search(slip, line)), "")
