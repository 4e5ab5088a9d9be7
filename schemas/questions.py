"""Questions, verdicts and decisions, as they are stored. Models and rules return the same types."""

from typing import Literal, get_args

from mtqa.schemas.base import Record

QuestionType = Literal["yes_no", "short_answer", "sentence"]
Side = Literal["Track A", "Track B"]
Score = Literal[1, 2, 3, 4, 5]
Outcome = Literal["kept", "rejected", "failed"]
Attribute = Literal[
    "style", "tempo", "key", "instrumentation", "vocals", "mood", "production", "structure",
    "rhythm", "harmony", "loudness", "dynamics", "brightness", "bass_weight", "rhythmic_density", "duration",
]  # fmt: skip
Measure = Literal[
    "tempo", "key", "mode", "duration", "loudness", "dynamics", "brightness", "bass_weight", "rhythmic_density"
]
Relation = Literal["is", "higher_than_other", "lower_than_other", "same_as_other", "differs_from_other"]

QUESTION_TYPES: tuple[QuestionType, ...] = get_args(QuestionType)
SIDES: tuple[Side, Side] = ("Track A", "Track B")
CRITERIA = ("correctness", "comparative_validity", "reasoning_quality")  # difficulty is rated, and never filters


def other(side: Side) -> Side:
    return SIDES[1 - SIDES.index(side)]


class TrackQuestion(Record):
    attribute: Attribute | None  # a library's own question may have none
    question: str
    answer: str


class TrackQA(Record):
    items: list[TrackQuestion]


class Pair(Record):
    pair_id: str
    track_a: str
    track_b: str


class Claim(Record):
    """Something that an answer rests on and that can be measured. `value` goes with the relation `is`."""

    measure: Measure
    track: Side
    relation: Relation
    value: str | None


class Draft(Record):
    type: QuestionType
    attributes: list[Attribute]  # the main one first
    question: str
    answer: str
    reasoning: str
    claims: list[Claim]


class Question(Draft):
    item_id: str


class Comparison(Record):
    """One question of each type, or none and the writer's reason."""

    questions: list[Question]
    declined: str | None = None


class Verdict(Record):
    item_id: str
    correctness: Score
    comparative_validity: Score
    reasoning_quality: Score
    difficulty: Score
    rationale: str


class Judgement(Record):
    verdicts: list[Verdict]


class Decision(Record):
    outcome: Outcome
    rule: str  # a short name to count by, such as "low_correctness"
    reason: str
