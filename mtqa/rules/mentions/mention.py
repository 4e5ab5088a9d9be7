"""This module defines the statement that all the readers of this package return."""

from dataclasses import dataclass
from typing import Literal

Measure = Literal["voice", "language", "lyrics", "instrument", "style"]


@dataclass(frozen=True)
class Mention:
    """A mention says that something occurs somewhere in a track, or that it occurs nowhere in it."""

    measure: Measure
    value: str  # a key of SOUNDS, a language's ISO 639-1 code, or the quoted words
    is_present: bool  # False for "no drums". "Instrumental" says that "vocals" are not present.
    start: int  # the span, in the original text, of the phrase that makes the statement
    end: int
