"""This module converts between the names of languages and their ISO 639-1 codes, with Babel's data."""

import re
from functools import cache

# These are usual names that Babel's English list lacks. Chinese has one ISO 639-1 code for all its varieties.
OTHER_NAMES = {
    "mandarin": "zh", "cantonese": "zh", "bengali": "bn", "farsi": "fa", "filipino": "tl", "castilian": "es",
    "flemish": "nl", "maori": "mi", "slovene": "sl",
}  # fmt: skip
_SAME_LANGUAGE = {"nb": "no", "nn": "no", "fil": "tl", "yue": "zh"}
# The languages in each group are so alike that a speech model, or a listener, may take one for another.
CLOSE_LANGUAGES = (
    {"es", "gl"}, {"pt", "gl"}, {"hi", "ur"}, {"no", "sv", "da"}, {"bs", "hr", "sr", "sh"}, {"id", "ms"}, {"cs", "sk"},
    {"ru", "be"}, {"bg", "mk"}, {"nl", "af"},
)  # fmt: skip


@cache
def _english_names() -> dict[str, str]:
    from babel import Locale

    return {code: name for code, name in Locale("en").languages.items() if len(code) == 2}


@cache
def codes_by_name() -> dict[str, str]:
    """Return each language's ISO 639-1 code under its English name, in lower case."""
    return {name.lower(): _SAME_LANGUAGE.get(code, code) for code, name in _english_names().items()} | OTHER_NAMES


@cache
def _codes_by_own_name() -> dict[str, str]:
    from babel import Locale, localedata

    own = ((code, Locale(code).language_name) for code in _english_names() if localedata.exists(code))
    return {name.casefold(): _SAME_LANGUAGE.get(code, code) for code, name in own if name}


def language_name(code: str) -> str:
    """Return the English name of the language with this ISO 639-1 code, or the code itself if it is unknown."""
    return _english_names().get(code, code)


@cache
def language_code(label: str) -> str | None:
    """Return the ISO 639-1 code for a label such as "French", "Français", "fr", "fra" or "fr-CA", or else None."""
    from babel.core import get_global

    text = label.strip().casefold()
    if text in codes_by_name():
        return codes_by_name()[text]
    if tag := re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z\d]{2,4})*", text):
        code = tag[1] if tag[1] in _english_names() else get_global("language_aliases").get(tag[1], tag[1])
        code = _SAME_LANGUAGE.get(code, code)
        return code if code in _english_names() else None
    return _codes_by_own_name().get(text)


def language_tag(name: str) -> str:
    """Return the tag that HTML's `lang` takes for a language such as "German", "Swiss German" or "pt-BR", or ""."""
    if re.fullmatch(r"[a-zA-Z]{2,3}([-_][a-zA-Z\d]{2,4})+", name):
        return name.replace("_", "-")
    return code_in(name) or ""


def are_close(one: str, another: str) -> bool:
    """Return whether two languages, given by their codes, are easily taken for each other."""
    return any({one, another} <= group for group in CLOSE_LANGUAGES)


@cache
def code_in(name: str) -> str | None:
    """Return the ISO 639-1 code of a language or of a variety of one, such as "Swiss German", or else None."""
    words = reversed(re.findall(r"\w+", name.casefold()))
    return language_code(name) or next(filter(None, map(codes_by_name().get, words)), None)
