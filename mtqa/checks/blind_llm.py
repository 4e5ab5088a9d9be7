"""This module tests whether an LLM can answer the yes/no and "which track" questions without the audio."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from mtqa.context.run import RunContext
from mtqa.engine.call_cache import Request
from mtqa.engine.keys import text_digest
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse, strict_schema
from mtqa.metrics.blind import score_solver
from mtqa.providers.served import ServedModel
from mtqa.questions.answers import read_answer
from mtqa.schemas.benchmark import CHOICES, Item
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.quality import BlindTest
from mtqa.schemas.replies import normalise_choice

REPLY_TOKENS = 10


class Guess(BaseModel):
    """This is the LLM's reply. Its fields are sent as the response schema, and so are part of each cache key."""

    answer: Annotated[Literal["yes", "no", "Track A", "Track B"], BeforeValidator(normalise_choice)]


def ask_blind(context: RunContext, model: ServedModel, items: Sequence[Item], size: int, seed: int) -> BlindTest:
    """Ask an LLM the two-choice questions of `size` sampled pairs, without audio, and return its accuracy."""
    pairs = set(sorted({item.pair_id for item in items}, key=lambda i: text_digest(f"{seed} blind {i}"))[:size])
    golds = {
        item: gold
        for item in items
        if item.pair_id in pairs and item.type in CHOICES and (gold := read_answer(item, item.answer))
    }

    def requests() -> Iterator[Request]:
        for item in golds:
            data: dict[str, object] = {"question": item.question, "choices": CHOICES[item.type]}
            if item.sided(item.question) != item.question:
                data["names"] = {"Track A": item.track_a, "Track B": item.track_b}
            # Without the id, questions with the same words would share one cached guess, which would count many times.
            yield json_request(item.item_id, data | {"id": text_digest(item.item_id)[:8]}, partial(_read, item))

    name, template = f"blind {model.maker}", model.template(context.prompt("blind"), strict_schema(Guess))
    with context.stage(name, len(golds)) as running:
        context.ask(running, model, template, requests, REPLY_TOKENS)
    guesses = context.made(name, Guess)
    hits = {item: guesses[item.item_id].answer == gold for item, gold in golds.items() if item.item_id in guesses}
    solvers = (score_solver(model.maker, kind, [hit for i, hit in hits.items() if i.type == kind]) for kind in CHOICES)
    return BlindTest(solvers=list(filter(None, solvers)), unanswered=len(golds) - len(guesses))


def _read(item: Item, text: str) -> Guess:
    try:
        guess = parse(text, Guess)
    except BadReplyError:
        if not (answer := read_answer(item, text)):  # a server that ignores the schema lets the model answer in words
            raise
        guess = Guess.model_validate({"answer": answer})
    if guess.answer not in CHOICES[item.type]:
        raise BadReplyError(f"the answer must be {' or '.join(CHOICES[item.type])}")
    return guess
