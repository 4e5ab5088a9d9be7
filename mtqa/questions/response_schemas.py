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
    claim = _object(
        "Claim", {"measure": Measure, "track": _one_of(spec.labels), "relation": Relation, "value": str | None}
    )

    def question(kind: TypeSpec) -> type[BaseModel]:
        choices = spec.choices(kind.form)
        answer = Annotated[_one_of(choices), BeforeValidator(normalise_choice)] if choices else Text
        # The reasoning stands before the answer, because a model writes the fields in order.
        texts = {"attributes": _list_of(_one_of(spec.attributes)), "question": Text, "reasoning": Text}
        return _object(kind.name.title().replace("_", ""), texts | {"claims": _list_of(claim), "answer": answer})

    questions = _object(f"{spec.count.title()}Questions", {kind.name: question(kind) for kind in spec.types})
    return _object("CompareReply", {"questions": questions | None, "decline_reason": (str | None, None)})


@cache
def judge_reply(spec: QuestionSpec) -> type[BaseModel]:
    """Return the schema of the judge's reply: a rationale and the scores for the question of each type."""
    scales = [*(criterion.name for criterion in spec.criteria), "difficulty"]
    scores = _object("Scores", {"rationale": Text, **dict.fromkeys(scales, Rating)})
    return _object("JudgeReply", dict.fromkeys(spec.forms, scores))


def added_instructions(spec: QuestionSpec, stage: str) -> str:
    """Return the text to append to a stage's prompt for the user's own question types or judging criteria.

    The prompt itself describes only the default ones.
    """
    if stage == "judge":
        return "".join(f"\n\nAlso score {own.name}: {own.rubric}" for own in spec.criteria if own.rubric)
    added = (kind for kind in spec.types if kind.instructions and stage == "compare")
    return "".join(f"\n\nAlso write a question of the type {kind.name}: {kind.instructions}" for kind in added)


def _object(name: str, fields: dict[str, Any]) -> type[BaseModel]:
    """Make a type with these fields. Its name is not in the schema, but a request for a repair may mention it."""
    return create_model(name, **fields)


def _one_of(values: tuple[str, ...]) -> Any:
    return Literal[values]


def _list_of(kind: Any) -> Any:
    return list[kind]
