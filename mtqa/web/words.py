"""This module splits a search into words and quoted phrases, and defines how their spelling is compared."""

import re

from mtqa.store.database import Connection

MAX_TERMS = 12
# These letters have no accent to strip. An underscore counts as a space, as in the names of files and rules.
PLAIN = {
    **{"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ß": "ss", "æ": "ae", "œ": "oe", "þ": "th"},
    **{"\N{LATIN SMALL LETTER DOTLESS I}": "i", "ς": "\N{GREEK SMALL LETTER SIGMA}", "’": "'"},
    **dict.fromkeys("\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{EN DASH}\N{EM DASH}", "-"),
    **dict.fromkeys("_\t\n\r\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", " "),
}
# A name is also found as German and the Nordic languages spell it without accents, as in "Soeren" and "Mueller".
SPELT_OUT = {"ä": "ae", "ö": "oe", "ø": "oe", "ü": "ue", "å": "aa"}
_QUOTES = '"“”„«»'  # a phone types the curly ones
_TERM = re.compile(f"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?|([^\\s{_QUOTES}]+)")


def define_macros(connection: Connection) -> None:
    """Define the SQL macros that prepare text for a search.

    `plain` prepares one text. `words_of` and `names_of` join a list of texts with line breaks, so that a phrase does
    not run from one into the next.
    """
    spelt_out = _replacing("nfc_normalize(lower(own))", SPELT_OUT)
    macros = {
        "plain(text)": f"regexp_replace({_replacing('strip_accents(lower(text))', PLAIN)}, '  +', ' ', 'g')",
        "words_of(texts)": "coalesce(array_to_string([plain(text) FOR text IN texts], chr(10)), '')",
        "names_of(names)": f"words_of(names || [{spelt_out} FOR own IN names])",
    }
    for signature, body in macros.items():
        connection.execute(f"CREATE OR REPLACE TEMP MACRO {signature} AS {body}")


def _replacing(sql: str, replacements: dict[str, str]) -> str:
    """Wrap a SQL expression in one `replace` for each character. Twenty of them are faster than one `translate`."""
    for old, new in replacements.items():
        quoted = new.replace("'", "''")
        sql = f"replace({sql}, '{old}', '{quoted}')"
    return sql


def terms(search: str) -> dict[str, str]:
    """Return each word and each quoted phrase of a search, by the name of a SQL parameter."""
    found = filter(None, ((phrase or word).strip() for phrase, word in _TERM.findall(search)))
    return {f"term{number}": term for number, term in zip(range(MAX_TERMS), found, strict=False)}


def has_term(parameter: str) -> str:
    """Return the SQL condition that a row's column `words` holds the term in this parameter."""
    return f"contains(words, plain(${parameter}))"
