"""This module builds the judge's request and reads its reply."""

from collections.abc import Iterable
from functools import partial

from mtqa.engine.call_cache import Request
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse_noting
from mtqa.questions.response_schemas import judge_reply
from mtqa.questions.unasked import Note
from mtqa.schemas.question_spec import QuestionSpec
from mtqa.schemas.questions import CRITERIA, Judgement, Question, Verdict


def judge_request(
    spec: QuestionSpec, subject: str, captions: Iterable[bytes], questions: list[Question], note: Note = None
) -> Request:
    """Return the request that asks the judge to score the questions on one pair, or larger group, of tracks.

    `captions` has each track's caption, as JSON. `note` gets each reply that has more than its schema.
    """
    asked = {
        q.type: {"question": q.question}
        | ({"options": q.options} if q.options else {})
        | {"answer": q.answer, "reasoning": q.reasoning}
        for q in questions
    }
    data = dict(zip(spec.track_keys, captions, strict=True))
    return json_request(subject, {**data, "questions": asked}, partial(read_verdicts, spec, questions, note=note))


def read_verdicts(spec: QuestionSpec, questions: list[Question], text: str, note: Note = None) -> Judgement:
    """Parse the judge's reply into the scores and the rationale for each question."""
    reply, verdicts = parse_noting(text, judge_reply(spec), note).model_dump(), []
    for question in questions:
        scores = reply[question.type]
        others = {own.name: scores.pop(own.name) for own in spec.criteria if own.name not in CRITERIA}
        verdicts.append(Verdict(item_id=question.item_id, other_scores=others, **scores))
    return Judgement(verdicts=verdicts)
