"""What the judge is asked, and how its reply is read."""

from functools import partial

from mtqa.engine.call_cache import Request
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse
from mtqa.schemas.questions import Judgement, Question, Verdict
from mtqa.schemas.replies import JudgeReply


def judge_request(subject: str, caption_a: bytes, caption_b: bytes, questions: list[Question]) -> Request:
    asked = {q.type: {"question": q.question, "answer": q.answer, "reasoning": q.reasoning} for q in questions}
    data = {"track_a": caption_a, "track_b": caption_b, "questions": asked}
    return json_request(subject, data, partial(read, questions))


def read(questions: list[Question], text: str) -> Judgement:
    scores = parse(text, JudgeReply).model_dump()
    return Judgement(verdicts=[Verdict(item_id=question.item_id, **scores[question.type]) for question in questions])
