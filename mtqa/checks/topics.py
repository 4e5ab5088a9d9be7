"""This module tells from a text's words whether it may depend on a statement about a voice or a language.

It errs towards yes, unlike the reader of statements, because it is used only once an ear has objected to the statement.
"""

import re

from mtqa.rules.mentions import Mention
from mtqa.schemas.checks import Finding
from mtqa.schemas.languages import language_name
from mtqa.schemas.observations import Ears
from mtqa.schemas.sounds import VOCALS

VOICE = re.compile(
    r"\b(?:vocal|voice|lyric|sing(?:s|ers?|ing)?\b|sung|rap(?:s|p\w+)?\b|word|deliver(?:y|ies)|narrat|s?he\b|his\b|her\b"
    r"|instrumental\b(?! \w)|instruments (?:alone|only)|(?:only|just|but) instruments|purely instrument)",
    re.IGNORECASE,
)
GENDER = re.compile(r"\b(?:(?:fe)?male|gender|wom[ae]n|m[ae]n|s?he|his|her)\b", re.IGNORECASE)
LANGUAGE = re.compile(r"\b(?:languages?|tongue|speakers? of|(?:anglo|franco|germano|hispano|luso)phone)\b", re.I)
LYRICS = re.compile(r"\b(?:lyric|words?\b)", re.IGNORECASE)


def is_about_any_voice(stated: Mention, found: Finding, ears: Ears) -> bool:
    """Return whether an ear's objection is about there being a voice at all, and not about its gender or language."""
    voice = ears[found.ear].sounds.get(VOCALS)
    is_of_a_voice = stated.measure in ("voice", "language", "lyrics")
    return stated.value == VOCALS or (is_of_a_voice and voice is not None and voice.is_present is False)


def names_language(text: str, code: str) -> bool:
    """Return whether a text has the English name of the language with this ISO 639-1 code."""
    return language_name(code) in text
