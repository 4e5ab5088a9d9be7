"""This module defines the stored questions, judges' scores and filter's decisions, whether from a model or a rule."""

from typing import Literal

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.question_spec import DEFAULT_SPEC, AnswerForm
from mtqa.schemas.question_spec import Attribute as Attribute

QuestionType = str  # the name of a type in the QuestionSpec
Side = str  # a track's label, such as "Track A"
Score = Literal[1, 2, 3, 4, 5]
Outcome = Literal["kept", "rejected", "failed"]
Measure = Literal[
    "tempo", "key", "mode", "duration", "loudness", "dynamics", "brightness", "bass_weight", "rhythmic_density"
]
Relation = Literal["is", "higher_than_other", "lower_than_other", "same_as_other", "differs_from_other"]

# These three are of the default spec. A profile's own are in `Profile.question_spec`.
QUESTION_TYPES = tuple(DEFAULT_SPEC.forms)
SIDES = DEFAULT_SPEC.labels
CRITERIA = tuple(criterion.name for criterion in DEFAULT_SPEC.criteria)  # difficulty is rated too, and never filters


def other(side: Side) -> Side:
    """Return "Track B" for "Track A", and the reverse."""
    return SIDES[1 - SIDES.index(side)]


class TrackQuestion(Record):
    """This is a question on a single track, with its answer."""

    attribute: str | None  # a library's own question may have none
    question: str
    answer: str


class TrackQA(Record):
    """These are the questions and answers on a single track, which are written before the comparative ones."""

    items: list[TrackQuestion]


class Pair(Record):
    """A pair is two tracks that are compared, given by their ids."""

    pair_id: str
    track_a: str
    track_b: str

    @property
    def track_ids(self) -> tuple[str, ...]:
        """These are the ids of Track A and Track B, in that order."""
        return self.track_a, self.track_b


class Claim(Record):
    """A claim is a measurable statement that an answer relies on, such as "Track A is faster than Track B".

    `value` is set only if `relation` is "is", as in "Track A is in F minor".
    """

    measure: Measure
    track: Side
    relation: Relation
    value: str | None


class Draft(Record):
    """A draft is a comparative question that has no id yet."""

    type: QuestionType
    attributes: list[str]  # the main one first
    question: str
    answer: str
    reasoning: str
    claims: list[Claim]
    # Only a type that is not built in has this. It stays out of the JSON otherwise, so that old hashes hold.
    own_form: AnswerForm | None = Field(default=None, exclude_if=lambda form: form is None)

    @property
    def form(self) -> AnswerForm:
        """This is the form of the question's answer: "yes_no", "pick_track" or "sentence"."""
        return self.own_form or DEFAULT_SPEC.forms[self.type]


class Question(Draft):
    """This is a comparative question as it is stored."""

    item_id: str


class Comparison(Record):
    """This holds the questions written on a pair, one of each type, or the reason why none were written."""

    questions: list[Question]
    declined: str | None = None


class Verdict(Record):
    """A verdict is a judge's scores for one question."""

    item_id: str
    correctness: Score
    comparative_validity: Score
    reasoning_quality: Score
    difficulty: Score
    rationale: str
    # The scores on criteria that are not built in. They stay out of the JSON if there are none.
    other_scores: dict[str, Score] = Field(default_factory=dict, exclude_if=lambda scores: not scores)

    def score(self, criterion: str) -> int:
        """Return the score on the named criterion, whether it is built in or was added by a `QuestionSpec`."""
        return self.other_scores.get(criterion) or int(getattr(self, criterion))


class Judgement(Record):
    """This holds a judge's scores for each of a pair's questions, in order."""

    verdicts: list[Verdict]


class Decision(Record):
    """A decision says whether the filter kept a pair (or another recipe's question or query), and why."""

    outcome: Outcome
    rule: str  # a short name to count by, such as "low_correctness"
    reason: str
