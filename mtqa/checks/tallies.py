"""This module adds up the results of the checks into the figures of `mtqa check`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from mtqa.metrics.agreement import share_of
from mtqa.metrics.balance import Key, groups
from mtqa.metrics.blind import CROSS_VALIDATED_WEIGHT, classifier_hits, score_solver
from mtqa.metrics.closed import SHORTCUTS, ClosedQuestion
from mtqa.schemas.benchmark import CHOICES
from mtqa.schemas.checks import CaptionCheck, Finding, QuestionCheck, Rule, flag_rules
from mtqa.schemas.quality import Case, EvidenceCount, Flagged, Lean, Quality, Solver, Tally
from mtqa.schemas.question_spec import BUILT_IN_TYPES

MAX_EXAMPLES, WORDS_SHOWN = 3, 6


class Tallies:
    """This class counts check results one question at a time, so that few questions are in memory."""

    def __init__(self) -> None:
        self.closed_questions: list[ClosedQuestion] = []  # of the kept questions
        self._pairs: set[str] = set()
        self._questions: Counter[bool] = Counter()  # by whether they are kept
        self._flagged: Counter[tuple[Rule, bool]] = Counter()
        self._examples: dict[tuple[Rule, bool], list[Case]] = defaultdict(list)
        self._claims: Counter[tuple[str, str]] = Counter()
        self._evidence: dict[str, Counter[str]] = defaultdict(Counter)  # of the kept questions, by attribute

    def add(self, pair_id: str, question: str, attribute: str, check: QuestionCheck, is_kept: bool) -> None:
        """Count the faults found in one question and, if its pair is kept, the results of checking its statements."""
        self._questions[is_kept] += 1
        if is_kept:
            self._pairs.add(pair_id)
            self._claims.update(_statuses(check.findings))
            self._evidence[attribute][check.evidence] += 1
        for rule, reason in {flag.rule: flag.reason for flag in reversed(check.flags)}.items():
            self._flagged[rule, is_kept] += 1
            if len(self._examples[rule, is_kept]) < MAX_EXAMPLES:
                example = Case(pair_id=pair_id, question=question, reason=reason, is_kept=is_kept)
                self._examples[rule, is_kept].append(example)

    def quality(self, policy: str | None, captions: Iterable[CaptionCheck]) -> Quality:
        """Return the quality report on the questions counted so far, without the conclusions in words."""
        has_options = any(question.options for question in self.closed_questions)
        return Quality(
            policy=policy,
            pairs=len(self._pairs),
            questions=self._questions[True],
            captions=_tally_rows(Counter(found for check in captions for found in _statuses(check.findings))),
            claims=_tally_rows(self._claims),
            flags=[
                Flagged(
                    rule=rule,
                    written=share_of(self._flagged[rule, True] + self._flagged[rule, False], self._questions.total()),
                    kept=share_of(self._flagged[rule, True], self._questions[True]),
                    examples=(self._examples[rule, True] + self._examples[rule, False])[:MAX_EXAMPLES],
                )
                for rule, own in flag_rules().items()
                if has_options or not own.needs_options or self._flagged[rule, False]
            ],
            evidence=evidence_rows(self._evidence),
            balance=_balance(self.closed_questions),
            solvers=list(filter(None, _solvers(self.closed_questions))),
        )


def evidence_rows(by_attribute: dict[str, Counter[str]]) -> list[EvidenceCount]:
    """Return the counts of questions by their evidence: for all, and then for each attribute from the commonest."""
    ranked = sorted(by_attribute.items(), key=lambda item: (-item[1].total(), item[0]))
    every = [("all", sum(by_attribute.values(), Counter[str]()))] if ranked else []
    return [EvidenceCount(attribute=attribute, **counts) for attribute, counts in (*every, *ranked)]


def _statuses(findings: list[Finding]) -> Iterator[tuple[str, str]]:
    return ((found.measure, found.status) for found in findings)


def _tally_rows(counts: Counter[tuple[str, str]]) -> list[Tally]:
    return [
        Tally(
            measure=measure,
            confirmed=(confirmed := counts[measure, "confirmed"]),
            contradicted=(contradicted := counts[measure, "contradicted"]),
            doubted=counts[measure, "doubted"],
            not_checkable=counts[measure, "not_checkable"],
            contradicted_share=share_of(contradicted, confirmed + contradicted),
        )
        for measure in sorted({measure for measure, _ in counts})
    ]


def _balance(questions: list[ClosedQuestion]) -> list[Lean]:
    """Return how evenly the possible answers occur: overall, in each split and for each musical attribute.

    Wordings and links that predict the answer are listed too. Where there are more than two answers, each has a row,
    so an attribute is listed only if it leans.
    """
    found = groups(questions)
    words = [group for group in found if group.key.kind == "words" and group.leans][:WORDS_SHOWN]
    links = [group for group in found if group.key.kind == "link" and group.leans]
    kinds = ("all", "split", "attribute")
    others = sorted((g for g in found if g.key.kind in kinds), key=lambda g: (kinds.index(g.key.kind), g.key))
    return [
        Lean(type=kind, kind=key.kind, label=key.label, firsts=share, leans=group.leans, **_counted_answer(key))
        for kind in _types(questions)
        for group in others + words + links
        if (key := group.key).type == kind and (share := share_of(group.count, group.size))
        if group.leans or key.kind != "attribute" or len(key.choices) == 2
    ]


def _counted_answer(key: Key) -> dict[str, Any]:
    """Return a row's `answer` and `choices`, which the paper's two closed types leave unset."""
    return {} if CHOICES.get(key.type) == key.choices else {"answer": key.answer, "choices": key.choices}


def _types(questions: list[ClosedQuestion]) -> list[str]:
    """Return the types of the questions, with the built-in ones first."""
    found = {question.type for question in questions}
    return [*(kind for kind in BUILT_IN_TYPES if kind in found), *sorted(found - BUILT_IN_TYPES.keys())]


def _solvers(questions: list[ClosedQuestion]) -> Iterator[Solver | None]:
    """Yield the accuracy of the solvers that get no audio: the majority answer, a text classifier and the shortcuts."""
    for kind in _types(questions):
        some = [question for question in questions if question.type == kind]
        choices, answers = max((question.choices for question in some), key=len), Counter(q.answer for q in some)
        score = partial(score_solver, kind=kind, chance=fmean(question.chance for question in some))
        usual = max(range(len(choices)), key=answers.__getitem__)
        yield score(f"always {choices[usual]}", hits=[q.answer == usual for q in some], sides=len(choices))
        if (hits := classifier_hits(some)) is not None:
            yield score("text classifier", hits=hits.tolist(), worth=CROSS_VALIDATED_WEIGHT)
        yield from shortcut_solvers(some)


def shortcut_solvers(questions: list[ClosedQuestion]) -> Iterator[Solver]:
    """Yield the accuracy of choosing an option by its looks, for each type of question that has options."""
    for kind, (name, choose) in product(_types(questions), SHORTCUTS.items()):
        some = [question for question in questions if question.type == kind and question.options]
        hits = [choose(question.options) == question.answer for question in some]
        if some and (solver := score_solver(name, kind, hits, chance=fmean(question.chance for question in some))):
            yield solver
