"""This module tests whether an LLM can answer the closed questions without the audio."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from mtqa.context.run import RunContext
from mtqa.engine.call_cache import Request
from mtqa.engine.keys import text_digest
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse, strict_schema
from mtqa.metrics.blind import score_solver
from mtqa.providers.served import ServedModel
from mtqa.questions.answers import gold_answer, read_answer
from mtqa.schemas.benchmark import Item
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.quality import BlindTest
from mtqa.schemas.question_spec import BUILT_IN_TYPES, OPTION_LETTERS
from mtqa.schemas.replies import normalise_choice

REPLY_TOKENS = 10


class Guess(BaseModel):
    """This is the LLM's reply. Its fields are sent as the response schema, and so are part of each cache key."""

    answer: Annotated[Literal["yes", "no", "Track A", "Track B"], BeforeValidator(normalise_choice)]


class WideGuess(BaseModel):
    """This is the reply to a question with other choices than those of `Guess`. It is sent as a response schema too."""

    answer: str


def ask_blind(context: RunContext, model: ServedModel, items: Sequence[Item], size: int, seed: int) -> BlindTest:
    """Ask an LLM the closed questions of `size` sampled pairs, without audio, and return its accuracy on each type."""
    pairs = set(sorted({item.pair_id for item in items}, key=lambda i: text_digest(f"{seed} blind {i}"))[:size])
    golds = {item: gold for item in items if item.pair_id in pairs and item.choices and (gold := gold_answer(item))}
    guesses: dict[str, str] = {}
    for is_wide in (False, True):
        if some := [item for item in golds if _is_wide(item) == is_wide]:
            guesses |= _guesses(context, model, some, is_wide)
    answered = [item for item in golds if item.item_id in guesses]
    solvers = (
        score_solver(
            model.maker,
            kind,
            [guesses[item.item_id] == golds[item] for item in some],
            chance=fmean(1 / len(item.choices) for item in some),
        )
        for kind in dict.fromkeys([*BUILT_IN_TYPES, *sorted({item.type for item in answered})])
        if (some := [item for item in answered if item.type == kind])
    )
    return BlindTest(solvers=list(filter(None, solvers)), unanswered=len(golds) - len(answered))


def _is_wide(item: Item) -> bool:
    return bool(item.more_tracks) or item.form not in ("yes_no", "pick_track")


def _guesses(context: RunContext, model: ServedModel, items: list[Item], is_wide: bool) -> dict[str, str]:
    """Return the LLM's choice for each question that it answered, by the question's id."""

    def requests() -> Iterator[Request]:
        for item in items:
            data: dict[str, object] = {"question": item.shown_question, "choices": _offered(item)}
            if item.sided(item.shown_question) != item.shown_question:
                data["names"] = dict(zip(item.labels, item.heard, strict=True))
            # Without the id, questions with the same words would share one cached guess, which would count many times.
            read = partial(_read_wide if is_wide else _read, item)
            yield json_request(item.item_id, data | {"id": text_digest(item.item_id)[:8]}, read)

    name = f"blind {model.maker}" + " on more choices" * is_wide
    instructions = "\n\n".join(map(context.prompt, ["blind", *["blind_design"] * is_wide]))
    template = model.template(instructions, strict_schema(WideGuess if is_wide else Guess))
    with context.stage(name, len(items)) as running:
        context.ask(running, model, template, requests, REPLY_TOKENS)
    return {item_id: guess.answer for item_id, guess in context.made(name, WideGuess).items()}


def _offered(item: Item) -> tuple[str, ...]:
    return OPTION_LETTERS[: len(item.options)] or item.choices


def _read(item: Item, text: str) -> Guess:
    try:
        guess = parse(text, Guess)
    except BadReplyError:
        if not (answer := read_answer(item, text)):  # a server that ignores the schema lets the model answer in words
            raise
        guess = Guess.model_validate({"answer": answer})
    if guess.answer not in item.choices:
        raise BadReplyError(f"the answer must be {' or '.join(item.choices)}")
    return guess


def _read_wide(item: Item, text: str) -> WideGuess:
    if not (answer := read_answer(item, text)):
        raise BadReplyError("the answer must be one of the `choices`")
    return WideGuess(answer=answer)
