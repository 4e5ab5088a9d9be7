"""This module makes the response schemas of stages 2 to 4 from a QuestionSpec.

The names, order and types of the fields are sent as the response schema, and so are part of every cache key. An object
with a field for each type stands where a list might, because some servers refuse `minItems`.
"""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, create_model

from mtqa.schemas.question_spec import QuestionSpec, TypeSpec
from mtqa.schemas.questions import Measure, Relation
from mtqa.schemas.replies import Rating, Text, normalise_choice


@cache
def track_reply(spec: QuestionSpec) -> type[BaseModel]:
    """Return the schema of stage 2, which has a question and its answer on each topic."""
    return _object(dict.fromkeys(spec.topics, _object({"question": Text, "answer": Text})))


@cache
def writer_reply(spec: QuestionSpec) -> type[BaseModel]:
    """Return the schema of stage 3, which has a question of each type, or else the reason for writing none."""
    claim = _object({"measure": Measure, "track": _one_of(spec.labels), "relation": Relation, "value": str | None})

    def question(kind: TypeSpec) -> type[BaseModel]:
        choices = spec.choices(kind.form)
        answer = Annotated[_one_of(choices), BeforeValidator(normalise_choice)] if choices else Text
        # The reasoning stands before the answer, because a model writes the fields in order.
        texts = {"attributes": _list_of(_one_of(spec.attributes)), "question": Text, "reasoning": Text}
        return _object(texts | {"claims": _list_of(claim), "answer": answer})

    questions = _object({kind.name: question(kind) for kind in spec.types})
    return _object({"questions": questions | None, "decline_reason": (str | None, None)})


@cache
def judge_reply(spec: QuestionSpec) -> type[BaseModel]:
    """Return the schema of stage 4, which has a rationale and the scores for the question of each type."""
    scales = [*(criterion.name for criterion in spec.criteria), "difficulty"]
    return _object(dict.fromkeys(spec.forms, _object({"rationale": Text, **dict.fromkeys(scales, Rating)})))


def added_instructions(spec: QuestionSpec, stage: str) -> str:
    """Return what must follow a stage's prompt, which describes only the default types and criteria."""
    if stage == "judge":
        return "".join(f"\n\nAlso score {own.name}: {own.rubric}" for own in spec.criteria if own.rubric)
    added = (kind for kind in spec.types if kind.instructions and stage == "compare")
    return "".join(f"\n\nAlso write a question of the type {kind.name}: {kind.instructions}" for kind in added)


def _object(fields: dict[str, Any]) -> type[BaseModel]:
    return create_model("Reply", **fields)


def _one_of(values: tuple[str, ...]) -> Any:
    return Literal[values]


def _list_of(kind: Any) -> Any:
    return list[kind]
