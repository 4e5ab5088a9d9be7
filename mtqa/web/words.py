"""This module splits a search into words and quoted phrases. words.sql says how their spelling is compared."""

import re
from pathlib import Path

from mtqa.store.database import Connection

MAX_TERMS = 12
_QUOTES = '"“”„«»'  # a phone types the curly ones
_TERM = re.compile(f"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?|([^\\s{_QUOTES}]+)")


def define_macros(connection: Connection) -> None:
    connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))


def terms(search: str) -> dict[str, str]:
    """Return each word and each quoted phrase of a search, by the name of a SQL parameter."""
    found = filter(None, ((phrase or word).strip() for phrase, word in _TERM.findall(search)))
    return {f"term{number}": term for number, term in zip(range(MAX_TERMS), found, strict=False)}


def has_term(parameter: str) -> str:
    """Return the SQL condition that a row's column `words` holds the term in this parameter."""
    return f"contains(words, plain(${parameter}))"
