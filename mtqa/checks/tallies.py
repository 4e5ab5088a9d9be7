"""This module adds up the results of the checks into the figures of `mtqa check`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from mtqa.metrics.agreement import share_of
from mtqa.metrics.balance import groups
from mtqa.metrics.blind import CROSS_VALIDATED_WEIGHT, BinaryQuestion, classifier_hits, score_solver
from mtqa.schemas.benchmark import CHOICES
from mtqa.schemas.checks import CaptionCheck, Finding, QuestionCheck, Rule, flag_rules
from mtqa.schemas.quality import Case, EvidenceCount, Flagged, Lean, Quality, Solver, Tally

MAX_EXAMPLES, WORDS_SHOWN = 3, 6


class Tallies:
    """This class counts check results one question at a time, so that few questions are in memory."""

    def __init__(self) -> None:
        self.binary_questions: list[BinaryQuestion] = []  # of the kept questions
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
                for rule in flag_rules()
            ],
            evidence=evidence_rows(self._evidence),
            balance=_balance(self.binary_questions),
            solvers=list(filter(None, _solvers(self.binary_questions))),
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


def _balance(binary_questions: list[BinaryQuestion]) -> list[Lean]:
    """Return how evenly the two possible answers occur: overall, in each split and for each musical attribute.

    Wordings that predict the answer are reported too.
    """
    found = groups(binary_questions)
    words = [group for group in found if group.key[1] == "words" and group.leans][:WORDS_SHOWN]
    kinds = ("all", "split", "attribute")
    others = sorted((g for g in found if g.key[1] in kinds), key=lambda g: (kinds.index(g.key[1]), g.key[2]))
    return [
        Lean(type=kind, kind=group.key[1], label=group.key[2], firsts=firsts, leans=group.leans)
        for kind in CHOICES
        for group in others + words
        if group.key[0] == kind and (firsts := share_of(group.firsts, group.size))
    ]


def _solvers(binary_questions: list[BinaryQuestion]) -> Iterator[Solver | None]:
    """Yield the accuracy of two solvers that get no audio: the majority answer, and a text classifier."""
    for kind in CHOICES:
        some = [question for question in binary_questions if question.type == kind]
        is_first = 2 * sum(question.is_first for question in some) >= len(some)
        is_right = [question.is_first == is_first for question in some]
        yield score_solver(f"always {CHOICES[kind][not is_first]}", kind, is_right, sides=2)
        if (hits := classifier_hits(some)) is not None:
            yield score_solver("text classifier", kind, hits.tolist(), worth=CROSS_VALIDATED_WEIGHT)
