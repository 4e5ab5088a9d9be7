"""What a model must reply in stages 2 to 4.

The names, order and types of these fields are sent as the response schema, and so are part of every cache key.
Fixed objects stand where lists might: every server can enforce them, while some refuse `minItems`.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, StringConstraints

from mtqa.schemas.questions import Attribute, Claim, Score, Side

_SPELLINGS = {"yes": "yes", "no": "no", "track a": "Track A", "a": "Track A", "track b": "Track B", "b": "Track B"}


def respelt(answer: Any) -> Any:
    """Spare a paid call where a server that ignores the schema wrote "Yes." or "track b"."""
    return _SPELLINGS.get(answer.strip(" .*").lower(), answer) if isinstance(answer, str) else answer


def as_number(score: Any) -> Any:
    """Take "5" for 5, and refuse `true`, which Python would take for 1."""
    if isinstance(score, str) and score.strip() in set("0123456789"):
        return int(score)
    return str(score) if isinstance(score, bool) else score


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Rating = Annotated[Score, BeforeValidator(as_number)]


class QuestionAndAnswer(BaseModel):
    question: Text
    answer: Text


class TrackReply(BaseModel):
    style: QuestionAndAnswer
    tempo: QuestionAndAnswer
    key: QuestionAndAnswer
    instrumentation: QuestionAndAnswer
    vocals: QuestionAndAnswer
    mood: QuestionAndAnswer
    production: QuestionAndAnswer
    structure: QuestionAndAnswer


class _Written(BaseModel):
    # Reasoning stands before the answer, because a model writes the fields in order.
    attributes: list[Attribute]
    question: Text
    reasoning: Text
    claims: list[Claim]


class YesNo(_Written):
    answer: Annotated[Literal["yes", "no"], BeforeValidator(respelt)]


class ShortAnswer(_Written):
    answer: Annotated[Side, BeforeValidator(respelt)]


class Sentence(_Written):
    answer: Text


class ThreeQuestions(BaseModel):
    yes_no: YesNo
    short_answer: ShortAnswer
    sentence: Sentence


class CompareReply(BaseModel):
    questions: ThreeQuestions | None
    decline_reason: str | None = None


class Scores(BaseModel):
    rationale: Text
    correctness: Rating
    comparative_validity: Rating
    reasoning_quality: Rating
    difficulty: Rating


class JudgeReply(BaseModel):
    yes_no: Scores
    short_answer: Scores
    sentence: Scores
