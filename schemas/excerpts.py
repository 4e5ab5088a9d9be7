"""This module defines clips that are cut from tracks, and the explanation of a question or query that uses them."""

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.explanation import Event, Step
from mtqa.schemas.reviews import Ruling


class Excerpt(Record):
    """An excerpt says how to cut a clip: which tracks or stems to mix, from when to when, and at what gain.

    It holds no samples. The clip is mono at 16 kHz, and its id is a hash of the other fields.
    """

    clip_id: str
    sources: tuple[str, ...]  # track ids
    start: float  # seconds
    end: float
    gain_db: float = 0


class ClipAccount(Record):
    """This explains one clip of a question or query: where it was cut from, and whether it is a right answer."""

    label: str
    excerpt: Excerpt
    source: str  # where it was cut, in words
    verdict: str  # such as "the answer", or a grade and its reason
    is_right: bool
    steps: list[Step] = Field(default_factory=list)


class ItemAccount(Record):
    """This explains one question on how clips relate, or one retrieval query, for `mtqa explain` and the audit page."""

    recipe: str
    id: str
    run_id: int
    kind: str  # a question's task, or a query's style
    text: str
    rule: str  # the condition that decides which clips are right
    clips: list[ClipAccount]
    steps: list[Step] = Field(default_factory=list)
    decision: Ruling | None
    history: list[Event]
    cost_usd: float | None
