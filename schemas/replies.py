"""This module defines field types for models' replies that forgive the usual slips of servers that ignore a schema."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, StringConstraints

from mtqa.schemas.questions import Score


def normalise_choice(answer: Any) -> Any:
    """Normalise an answer such as "Yes." or "track b", which saves paying for a second call."""
    found = isinstance(answer, str) and re.fullmatch(r"(yes|no)|(?:track )?([a-z])", answer.strip(" .*").lower())
    return (found[1] or f"Track {found[2].upper()}") if found else answer


def as_number(score: Any) -> Any:
    """Take "5" for 5, and refuse `true`, which Python would take for 1."""
    if isinstance(score, str) and score.strip() in set("0123456789"):
        return int(score)
    return str(score) if isinstance(score, bool) else score


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Rating = Annotated[Score, BeforeValidator(as_number)]
