"""This module makes the JSON schemas for the replies of the LLMs that write and judge questions.

The names, order and types of the fields are sent with each request, and so are part of every cache key. A reply has one
field for each question type instead of a list of questions, because some servers refuse `minItems`.
"""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, create_model

from mtqa.schemas.question_spec import QuestionSpec, TypeSpec
from mtqa.schemas.questions import Measure, Relation
from mtqa.schemas.replies import Rating, Text, normalise_choice


@cache
def track_reply(spec: QuestionSpec) -> type[BaseModel]:
    """Return the schema of a reply with single-track questions: one question and its answer on each topic."""
    return _object(
        "TrackReply", dict.fromkeys(spec.topics, _object("QuestionAndAnswer", {"question": Text, "answer": Text}))
    )


@cache
def writer_reply(spec: QuestionSpec) -> type[BaseModel]:
    """Return the schema of a reply with comparative questions: one of each type, or the reason for writing none."""
    side = _one_of(spec.labels)
    compared = {"other_track": (side | None, None)} if spec.tracks > 2 else {}
    claim = _object("Claim", {"measure": Measure, "track": side, "relation": Relation, **compared, "value": str | None})

    def question(kind: TypeSpec) -> type[BaseModel]:
        choices = spec.choices(kind.form)
        answer = Annotated[_one_of(choices), BeforeValidator(normalise_choice)] if choices else Text
        # The reasoning stands before the answer, because a model writes the fields in order.
        texts = {"attributes": _list_of(_one_of(spec.attributes)), "question": Text, "reasoning": Text}
        rest = {"claims": _list_of(claim), "answer": answer, **dict.fromkeys(wrong_option_fields(kind), Text)}
        return _object(kind.name.title().replace("_", ""), texts | rest)

    questions = _object(f"{spec.count.title()}Questions", {kind.name: question(kind) for kind in spec.types})
    return _object("CompareReply", {"questions": questions | None, "decline_reason": (str | None, None)})


@cache
def judge_reply(spec: QuestionSpec) -> type[BaseModel]:
    """Return the schema of the judge's reply: a rationale and the scores for the question of each type."""
    scores = _object("Scores", {"rationale": Text, **dict.fromkeys(spec.scales, Rating)})
    return _object("JudgeReply", dict.fromkeys(spec.forms, scores))


def wrong_option_fields(kind: TypeSpec) -> list[str]:
    """Return the fields in which the writer gives a multiple-choice question's wrong options. Other forms have none.

    The writer does not order the options, because an LLM favours some slots for the answer.
    """
    return [f"wrong_option_{number}" for number in range(1, kind.options)] if kind.form == "multiple_choice" else []


def _object(name: str, fields: dict[str, Any]) -> type[BaseModel]:
    """Make a type with these fields. Its name is not in the schema, but a request for a repair may mention it."""
    return create_model(name, **fields)


def _one_of(values: tuple[str, ...]) -> Any:
    return Literal[values]


def _list_of(kind: Any) -> Any:
    return list[kind]
