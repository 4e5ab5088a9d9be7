"""This module defines lenient field types for models' replies, since some servers ignore the response schema."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, StringConstraints

from mtqa.schemas.questions import Score


def normalise_choice(answer: Any) -> Any:
    """Turn an answer such as "Yes." or "track b" into "yes" or "Track B", which saves paying for a second call.

    An ordering such as "B < A < C" or ["Track B", "Track A", "Track C"] becomes "Track B, Track A, Track C".
    """
    parts = re.split(r"\s*(?:,|->|→|<)\s*", answer) if isinstance(answer, str) else answer
    if isinstance(parts, list) and len(parts) > 2 and all(isinstance(part, str) for part in parts):
        return ", ".join(map(normalise_choice, parts))
    found = isinstance(answer, str) and re.fullmatch(r"(yes|no)|(?:track )?([a-z])", answer.strip(" .*").lower())
    return (found[1] or f"Track {found[2].upper()}") if found else answer


def as_number(score: Any) -> Any:
    """Convert a score such as "5" to 5, and make `true` fail validation, since Python would take it for 1."""
    if isinstance(score, str) and score.strip() in set("0123456789"):
        return int(score)
    return str(score) if isinstance(score, bool) else score


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Rating = Annotated[Score, BeforeValidator(as_number)]
