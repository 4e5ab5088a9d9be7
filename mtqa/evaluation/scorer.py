"""This module scores predictions. Only BERTScore loads a model, and only the judges cost money."""

from collections.abc import Iterator, Sequence
from typing import Any

from mtqa.context.run import RunContext
from mtqa.engine.call_cache import Request
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse, strict_schema
from mtqa.metrics import overlap
from mtqa.providers.served import ServedModel, served_model
from mtqa.questions.matching import grade_answer
from mtqa.replies.completions import MAX_ANSWER_CHARACTERS
from mtqa.replies.refusals import refuses_to_hear
from mtqa.replies.text import sentence_answer
from mtqa.schemas.benchmark import CLOSED
from mtqa.schemas.models import text_model
from mtqa.schemas.options import ScoreOptions
from mtqa.schemas.predictions import Grade, Marked, Prediction
from mtqa.schemas.questions import SIDES

GRADE_TOKENS = 80
# An empty answer gets the lowest grade. Otherwise a model could raise its mean by saying nothing where it is weak.
NO_ANSWER = Grade(
    rationale="There is no answer.", correctness=1, comparative_validity=1, reasoning_quality=1, error_kind="none"
)


class Scorer:
    """A scorer marks fixed-choice answers right or wrong, and scores sentence answers by BLEU and ROUGE.

    If asked, it also scores the sentences by BERTScore and with LLM judges.
    """

    def __init__(self, options: ScoreOptions) -> None:
        judges = {model.maker: model for model in map(served_model, map(text_model, options.judge))}
        names = [model.settings.model for model in judges.values()]
        self.judges = {m.settings.model if names.count(m.settings.model) == 1 else m.maker: m for m in judges.values()}
        is_asked = (options.bertscore or options.bertscore_model) and not options.dry_run
        model = options.bertscore_model or overlap.BERT_MODEL
        self._bertscore = overlap.BertScore(model, options.bertscore_layer) if is_asked else None
        note = f"BERTScore is by {model}, and not the paper's {overlap.BERT_MODEL}."
        self.notes = [note] if is_asked and model != overlap.BERT_MODEL else []
        if self._bertscore:
            self._bertscore.load()

    def score(
        self, predictions: Sequence[Prediction], context: RunContext | None = None, model_name: str = ""
    ) -> list[Marked]:
        """Score each of a model's answers. The LLM judges are called through `context`, and are skipped without one."""
        predictions = [p if p.item.type in CLOSED or p.has_failed else _strip_thinking(p) for p in predictions]
        sentences = [_blank_if_no_answer(p) for p in predictions if p.item.type not in CLOSED]
        own: dict[str, dict[str, Any]] = {}  # the scores, by question id
        for p in sentences:
            bleu, rouge = overlap.bleu_counts(p.item.answer, p.text), overlap.rouge(p.item.answer, p.text)
            own[p.item.item_id] = {"bleu": bleu, "overlap": rouge, "grades": {}}
        if self._bertscore:
            found = self._bertscore([p.item.answer for p in sentences], [p.text for p in sentences])
            for prediction, score in zip(sentences, found, strict=True):
                own[prediction.item.item_id]["overlap"]["bertscore_f1"] = score
        for name, model in self.judges.items() if context and sentences else ():
            assert context
            for item_id, grade in _ask_judge(context, f"grade {model_name} by {name}", model, sentences):
                own[item_id]["grades"][name] = grade
        for prediction in predictions:
            if prediction.item.type in CLOSED:
                chosen, is_right = grade_answer(prediction.item, prediction.text)
                own[prediction.item.item_id] = {"chosen": chosen, "is_right": is_right}
        return [Marked(**dict(prediction), **own[prediction.item.item_id]) for prediction in predictions]


def _strip_thinking(sentence: Prediction) -> Prediction:
    """Remove the model's thinking and working from a sentence answer."""
    return sentence.model_copy(update={"text": sentence_answer(sentence.text)})


def _blank_if_no_answer(sentence: Prediction) -> Prediction:
    """Empty a failed, refused or overlong answer, so that its words earn nothing and no judge is paid to read it."""
    text = sentence.text
    is_refusal = refuses_to_hear(text) and not all(side in sentence.item.sided(text) for side in SIDES)
    is_answer = not (sentence.has_failed or is_refusal or len(text) > MAX_ANSWER_CHARACTERS)
    return sentence if is_answer else sentence.model_copy(update={"text": ""})


def _ask_judge(
    context: RunContext, stage: str, model: ServedModel, sentences: list[Prediction]
) -> Iterator[tuple[str, Grade | None]]:
    """Have one judge grade the sentences. It sees neither the tracks' names nor the model's."""
    said = {p.item.item_id: p for p in sentences if p.text.strip()}

    def requests() -> Iterator[Request]:
        for item_id, prediction in said.items():
            item = prediction.item
            texts = {"question": item.question, "reference": item.answer, "answer": prediction.text}
            data = {name: item.sided(text) for name, text in texts.items()}
            yield json_request(item_id, data, lambda reply: parse(reply, Grade))

    template = model.template(context.prompt("grade"), strict_schema(Grade))
    with context.stage(stage, len(said)) as running:
        context.ask(running, model, template, requests, GRADE_TOKENS)
    grades = context.made(stage, Grade)
    return ((p.item.item_id, grades.get(p.item.item_id) if p.item.item_id in said else NO_ANSWER) for p in sentences)
