"""This module finds the questions that all evaluated models get wrong in one way, or that one gets right with silence.

Some questions land on each list by luck, so each list comes with the number that luck alone would put on it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from statistics import fmean

from mtqa.schemas.benchmark import Item
from mtqa.schemas.checks import EvidenceLevel, PairCheck
from mtqa.schemas.predictions import Marked
from mtqa.schemas.suspects import Suspect, SuspectList, Suspects
from mtqa.store import evaluations, reviews
from mtqa.store.runs import StoredRun

MIN_MODELS = 2
BY_SUSPICION: tuple[EvidenceLevel, ...] = ("contradicted", "doubted", "unchecked", "confirmed")
MORE_MODELS = (
    "Evaluate {needed} to list the questions that all models get wrong in the same way, and those that need no "
    "listening: mtqa evaluate --model SPEC --controls. Baselines do not count."
)
OTHER_SAMPLES = "No two models have answered the same question. Evaluate them with the same --sample and --seed."
NO_CONTROLS = (
    "To list the questions that a model gets right with silence for audio, run mtqa evaluate --model SPEC --controls. "
    "Its earlier answers are not paid for again."
)

Choices = dict[Item, dict[str, str | None]]  # what each model chose for each question; None is an unreadable reply


@dataclass(frozen=True)
class _Case:
    """A case is a question on which some models gave one answer."""

    item: Item
    chosen: str
    models: list[str]
    asked: int


def suspects(run: StoredRun) -> Suspects:
    """Return the suspect questions among those that a run keeps, by the evaluations that its workspace has stored."""
    evaluated = _distinct_models(run)
    items = {item.item_id: item for item in reviews.kept_items(run) if item.choices} if evaluated else {}
    heard: Choices = defaultdict(dict)
    silent: Choices = defaultdict(dict)
    for name, answers in evaluated:
        for answer in (answer for answer in answers if answer.item.item_id in items):
            item = items[answer.item.item_id]
            for found, own in ((heard, answer), (silent, answer.controls.get("no_audio"))):
                if own and not own.has_failed:
                    found[item][name] = own.chosen_among(item.choices)
    models = sorted({name for chosen in heard.values() for name in chosen})
    if len(models) < MIN_MODELS:
        needed = "another model" if models else "two or more models"
        return Suspects(models=models, advice=[MORE_MODELS.format(needed=needed)])
    shared = {item: chosen for item, chosen in heard.items() if len(chosen) >= MIN_MODELS}
    wrong, right = list(_same_wrong(shared)), list(_right(silent))
    evidence = _evidence(run, {case.item.pair_id for case in (*wrong, *right)})
    same_wrong = sorted((_suspect(case, evidence) for case in wrong), key=_by_wrong_gold)
    in_silence = sorted((_suspect(case, evidence) for case in right), key=_by_leak)
    guesses = _odds(silent, lambda _, chosen: chosen is not None, lambda item: len(item.choices))
    several = [odds for odds in guesses if len(odds) >= MIN_MODELS]
    return Suspects(
        models=models,
        same_wrong=SuspectList(questions=same_wrong, of=len(shared), by_chance=_same_wrong_by_chance(shared)),
        right_in_silence=SuspectList(
            questions=in_silence, of=len(silent), by_chance=sum(1 - prod(1 - p for p in odds) for odds in guesses)
        ),
        always_right_in_silence=SuspectList(
            questions=[found for found in in_silence if len(found.models) == found.asked >= MIN_MODELS],
            of=len(several),
            by_chance=sum(map(prod, several)),
        ),
        advice=[OTHER_SAMPLES] * (not shared) + [NO_CONTROLS] * (not silent),
    )


def _distinct_models(run: StoredRun) -> list[tuple[str, list[Marked]]]:
    """Return each model's name and answers on the dataset, once for each split.

    A model that was evaluated again under another name got its replies from the cache, and is no second opinion. Its
    answers stand under its first name.
    """
    found: list[tuple[str, list[Marked]]] = []
    replies: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)  # by maker, name and question
    for entrant, answers in evaluations.models_on_dataset(run.connection):
        own = {answer.item.item_id: answer.text for answer in answers if not answer.has_failed}
        twins = (
            name
            for name, theirs in replies[entrant.maker].items()
            if (both := own.keys() & theirs.keys()) and all(own[i] == theirs[i] for i in both)
        )
        name = next(twins, entrant.name)
        replies[entrant.maker].setdefault(name, {}).update(own)
        found.append((name, answers))
    return found


def _same_wrong(choices: Choices) -> Iterator[_Case]:
    for item, chosen in choices.items():
        first, *others = set(chosen.values())
        if first and first != item.answer and not others:
            yield _Case(item, first, sorted(chosen), len(chosen))


def _right(choices: Choices) -> Iterator[_Case]:
    for item, chosen in choices.items():
        if models := sorted(name for name, own in chosen.items() if own == item.answer):
            yield _Case(item, item.answer, models, len(chosen))


def _odds(
    choices: Choices, counts: Callable[[Item, str | None], bool], among: Callable[[Item], int]
) -> list[list[float]]:
    """Return, for each question, each model's probability of giving one particular answer.

    That is how often its replies to the question's type are ones that `counts` accepts, spread evenly over `among`
    answers.
    """
    counted: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for item, chosen in choices.items():
        for name, own in chosen.items():
            counted[name, item.type].append(counts(item, own))
    rates = {key: fmean(own) for key, own in counted.items()}
    return [[rates[name, item.type] / among(item) for name in chosen] for item, chosen in choices.items()]


def _same_wrong_by_chance(choices: Choices) -> float:
    """Return how many wrong answers all models would share if each erred as often as it does, but at random."""
    errors = _odds(choices, lambda item, chosen: chosen not in (None, item.answer), lambda item: len(item.choices) - 1)
    return sum((len(item.choices) - 1) * prod(odds) for item, odds in zip(choices, errors, strict=True))


def _evidence(run: StoredRun, pair_ids: set[str]) -> dict[tuple[str, str], EvidenceLevel]:
    """Return the evidence for these pairs' questions, by pair and type."""
    checks = run.some("check", PairCheck, pair_ids)
    return {(i, question.type): question.evidence for i, check in checks.items() for question in check.questions}


def _suspect(case: _Case, evidence: dict[tuple[str, str], EvidenceLevel]) -> Suspect:
    item = case.item
    return Suspect(
        **item.model_dump(include={"item_id", "pair_id", "type", "question"}),
        options=list(item.options),
        gold=item.answer,
        chosen=case.chosen,
        models=case.models,
        asked=case.asked,
        choices=len(item.choices),
        evidence=evidence.get((item.pair_id, item.type), "unchecked"),
    )


def _by_wrong_gold(found: Suspect) -> tuple[bool, int, int, int, str]:
    """Put last the answers that the audio confirms, since those questions are hard and not wrong."""
    suspicion = BY_SUSPICION.index(found.evidence)
    return found.evidence == "confirmed", -len(found.models), -found.choices, suspicion, found.item_id


def _by_leak(found: Suspect) -> tuple[bool, int, int, str]:
    is_by_all = len(found.models) == found.asked >= MIN_MODELS
    return not is_by_all, -len(found.models), -found.choices, found.item_id
