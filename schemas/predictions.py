"""This module defines a model's answers to a benchmark, and their scores."""

from typing import Literal, get_args

from pydantic import BaseModel, Field

from mtqa.schemas.base import Record
from mtqa.schemas.benchmark import Item
from mtqa.schemas.replies import Rating, Text

Matching = Literal["fair", "exact", "official"]
MATCHINGS: tuple[Matching, ...] = get_args(Matching)
Control = Literal["no_audio", "swapped"]
ErrorKind = Literal["comparative_collapse", "attribute_hallucination", "granularity_mismatch", "none"]
FAILED = "<ERROR:"  # how the prediction of a failed call begins


def is_failure(reply: str) -> bool:
    """Return whether a prediction's text stands for a failed call."""
    return reply.lstrip().startswith(FAILED)


class Said(Record):
    """This is the text of one reply from a model under evaluation: an answer or a caption."""

    text: str


class Grade(BaseModel):
    """This holds an LLM judge's scores for a model's sentence answer.

    Its fields are sent as the response schema, and so are part of each cache key.
    """

    rationale: Text
    correctness: Rating
    comparative_validity: Rating
    reasoning_quality: Rating
    error_kind: ErrorKind

    @property
    def mean(self) -> float:
        return (self.correctness + self.comparative_validity + self.reasoning_quality) / 3


class Hearing(Record):
    """This says how many seconds of a track a model heard, and how long the track is."""

    heard: float = Field(ge=0, allow_inf_nan=False)
    length: float = Field(gt=0, allow_inf_nan=False)


class Prediction(Record):
    """A prediction is a model's answer to one question."""

    item: Item
    text: str
    hearings: list[Hearing] = Field(default_factory=list)  # of each track, where they are known
    # With --rotate-options, these are the replies to `item.rotated(1)`, `item.rotated(2)` and so on.
    rotations: list[str] = Field(default_factory=list, exclude_if=lambda replies: not replies)

    @property
    def has_failed(self) -> bool:
        return is_failure(self.text)


class Marked(Prediction):
    """This is a prediction with its scores."""

    chosen: str | None = None  # the choice that fair matching reads in a closed answer
    is_right: dict[Matching, bool] = Field(default_factory=dict)  # for a closed question
    bleu: list[int] = Field(default_factory=list)  # for a sentence: the counts that add up to corpus BLEU
    overlap: dict[str, float] = Field(default_factory=dict)  # for a sentence: each ROUGE, and BERTScore
    grades: dict[str, Grade | None] = Field(default_factory=dict)  # by judge; None where its call failed
    controls: dict[Control, "Marked"] = Field(default_factory=dict)
    # For a question with rotations, this says whether the reply and all of those are right.
    is_right_rotated: dict[Matching, bool] = Field(default_factory=dict, exclude_if=lambda marks: not marks)

    def chosen_among(self, choices: tuple[str, ...]) -> str | None:
        """Return the model's choice in the dataset's words. A user's class was shown options that name the tracks."""
        return dict(zip(self.item.choices, choices, strict=False)).get(self.chosen or "")


class Entrant(Record):
    """An entrant is a model on a leaderboard."""

    name: str
    path: str = ""  # Multi, Cap or baseline; unknown for a file of predictions
    maker: str = ""
    benchmark: str = ""
    notes: list[str] = Field(default_factory=list)
