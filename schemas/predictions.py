"""What a model said to each question, and how that was marked."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

from mtqa.schemas.base import Record
from mtqa.schemas.benchmark import Item
from mtqa.schemas.replies import Rating, Text

Matching = Literal["fair", "exact", "official"]
MATCHINGS: tuple[Matching, ...] = get_args(Matching)
Control = Literal["no_audio", "swapped"]
CONTROLS: tuple[Control, ...] = get_args(Control)
ErrorKind = Literal["comparative_collapse", "attribute_hallucination", "granularity_mismatch", "none"]
FAILED = "<ERROR:"  # how the prediction of a failed call begins


class Said(Record):
    text: str


class Grade(BaseModel):
    """A judge's reply. Its fields are sent as the response schema, and so are part of each cache key."""

    rationale: Text
    correctness: Rating
    comparative_validity: Rating
    reasoning_quality: Rating
    error_kind: ErrorKind

    @property
    def mean(self) -> float:
        return (self.correctness + self.comparative_validity + self.reasoning_quality) / 3


class Hearing(Record):
    """Of one track, in seconds."""

    heard: float = Field(ge=0, allow_inf_nan=False)
    length: float = Field(gt=0, allow_inf_nan=False)


class Prediction(Record):
    item: Item
    text: str
    hearings: list[Hearing] = Field(default_factory=list)  # of A and B, where they are known

    @property
    def has_failed(self) -> bool:
        return self.text.lstrip().startswith(FAILED)


class Marked(Prediction):
    chosen: str | None = None  # of a closed question's two answers, read fairly
    is_right: dict[Matching, bool] = Field(default_factory=dict)  # of a closed question
    bleu: list[int] = Field(default_factory=list)  # of a sentence: the counts that add up to a corpus's score
    overlap: dict[str, float] = Field(default_factory=dict)  # of a sentence: each ROUGE, and BERTScore
    grades: dict[str, Grade | None] = Field(default_factory=dict)  # by judge; None where its call failed
    controls: dict[Control, "Marked"] = Field(default_factory=dict)


class Entrant(Record):
    """A model on a leaderboard."""

    name: str
    path: str = ""  # Multi, Cap or baseline; unknown for a file of predictions
    maker: str = ""
    benchmark: str = ""
    notes: list[str] = Field(default_factory=list)
