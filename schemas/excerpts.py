"""Clips that are cut from tracks, and the account of an item that is made of them."""

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.explanation import Event, Step
from mtqa.schemas.reviews import Ruling


class Excerpt(Record):
    """A stretch of the sum of some tracks, as mono at 16 kHz. Its id is a hash of the rest."""

    clip_id: str
    sources: tuple[str, ...]  # track ids
    start: float  # seconds
    end: float
    gain_db: float = 0


class ClipAccount(Record):
    label: str
    excerpt: Excerpt
    source: str  # in words
    verdict: str  # such as "the answer", or a grade and its reason
    is_right: bool
    steps: list[Step] = Field(default_factory=list)


class ItemAccount(Record):
    """A question on a relation, or a query."""

    recipe: str
    id: str
    run_id: int
    kind: str  # its task, or its style
    text: str
    rule: str  # what sets its labels
    clips: list[ClipAccount]
    steps: list[Step] = Field(default_factory=list)
    decision: Ruling | None
    history: list[Event]
    cost_usd: float | None
