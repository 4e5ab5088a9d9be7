"""This module finds groups of questions that favour one answer, and the fewest pairs to drop to balance them.

Dropping each question that was answered correctly without audio would leave a benchmark on which the opposite guess
always wins. So an unbalanced group loses only its surplus of the commoner answer. docs/reference/checks.md has the
method.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mtqa.metrics.agreement import Z_95
from mtqa.metrics.blind import (
    FALSE_ALARM_RATE,
    MIN_QUESTIONS,
    BinaryQuestion,
    classifier_hits,
    word_features,
    z_distance,
)

MIN_PAIRS = 100  # this many must be left: with fewer, chance alone is wider than the tolerance
TOLERANCE = 0.03  # how far from one half the share of an answer may be, among all questions of a type
MAX_ROUNDS, GROUPS_PER_ROUND = 20, 8
MAX_NODES = 200  # in the integer solver's search; a time limit would make the result depend on the machine

Key = tuple[str, str, str]  # the question type, the grouping ("all", "split", "attribute" or "words"), its value


@dataclass(frozen=True)
class Group:
    """This class tells how unevenly the two answers occur in one group of questions.

    The questions are of one type, and are either all of that type or those that share a split, an attribute or some
    words.
    """

    key: Key
    firsts: int  # how many answers are yes, or Track A
    size: int
    strength: float  # standard deviations from one half; for words, from the share among all of the type
    leans: bool  # whether the lean is stronger than chance explains


def groups(questions: Sequence[BinaryQuestion]) -> list[Group]:
    """Group the questions by type, split, attribute and wording, and return the groups, most unbalanced first.

    A word or phrase forms a group only if enough questions have it.
    """
    counts: dict[tuple[str, str], tuple[Counter[str], Counter[str]]] = defaultdict(lambda: (Counter(), Counter()))
    for question in questions:
        for kind, labels in _labels(question):
            counts[question.type, kind][question.is_first].update(labels)
    found = []
    for (type_, kind), (seconds, firsts) in counts.items():
        sizes = {label: n for label, n in (seconds + firsts).items() if kind != "words" or n >= MIN_QUESTIONS}
        all_seconds, all_firsts = (side[""] for side in counts[type_, "all"])
        usual = all_firsts / (all_firsts + all_seconds) if kind == "words" else 0.5
        # The 4 stands for two sides and two question types.
        threshold = -NormalDist().inv_cdf(FALSE_ALARM_RATE / 4 / max(len(sizes), 1))
        for label, size in sizes.items():
            strength = z_distance(firsts[label], size, usual)
            found.append(Group((type_, kind, label), firsts[label], size, strength, strength > threshold))
    return sorted(found, key=lambda group: (-group.strength, group.key))


def rebalance(questions: Sequence[BinaryQuestion]) -> dict[str, Group]:
    """Return the ids of the pairs to drop to balance the answers, each with the question group that it skews most.

    The result is empty if too few pairs would be left.
    """
    pairs: dict[str, list[BinaryQuestion]] = defaultdict(list)
    for question in questions:
        pairs[question.pair_id].append(question)
    if len(pairs) <= MIN_PAIRS:
        return {}
    before = found = groups(questions)
    limits: dict[Key, float] = {}  # by group: the surplus that it may keep, as a share of its size
    dropped: set[str] = set()
    left = list(questions)
    for _ in range(MAX_ROUNDS):
        if not (new_limits := _next_limits(found, left, limits)):
            break
        limits |= new_limits
        dropped = _fewest_pairs_to_drop(pairs, limits)
        if len(pairs) - len(dropped) < MIN_PAIRS:
            return {}
        found = groups(left := [question for question in questions if question.pair_id not in dropped])
    limited = [group for group in before if group.key in limits]
    return {pair_id: _most_affected_group(pairs[pair_id], limited) for pair_id in dropped}


def _labels(question: BinaryQuestion) -> Iterator[tuple[str, set[str]]]:
    """Yield each way of grouping questions (all, split, attribute, words), with this question's values for it."""
    yield "all", {""}
    yield "split", {question.split} if question.split else set()
    yield "attribute", {question.attribute} if question.attribute else set()
    yield "words", word_features(question.text)


def _surplus_signs(questions: list[BinaryQuestion], keys: Sequence[Key]) -> tuple[int, ...]:
    """Return which way one pair tips the answers of each group of questions.

    That is 1 for yes or Track A, -1 for the other answer, and 0 if the pair has no question in the group.
    """
    own = {(q.type, kind, label): q.is_first for q in questions for kind, labels in _labels(q) for label in labels}
    return tuple(0 if key not in own else 1 if own[key] else -1 for key in keys)


def _next_limits(found: list[Group], left: list[BinaryQuestion], limits: dict[Key, float]) -> dict[Key, float]:
    """Choose the next groups of questions in which one answer is too common, and return the imbalance allowed in each.

    A group is, for example, all yes/no questions on tempo. Its imbalance is the difference between the counts of its
    two answers, as a share of its size. The limit is at most what fair coin tosses would typically give (one standard
    deviation), because a classifier that guesses answers from the questions' words gains nothing from so little.
    """
    whole = [
        group
        for group in found
        if group.key[1] in ("all", "split")
        and group.size >= MIN_PAIRS
        and (group.strength > Z_95 or abs(group.firsts / group.size - 0.5) > TOLERANCE + 1e-9)
    ]
    unlimited = [group for group in found if group.key not in limits and group.size >= MIN_QUESTIONS]
    # A whole type or split is limited first: while it leans, so does each of its parts.
    chosen = whole or [group for group in unlimited if group.leans][:GROUPS_PER_ROUND]
    for type_ in () if chosen else sorted({question.type for question in left}):
        # No group leans by itself, but a classifier can add up many slight leans.
        hits = classifier_hits([question for question in left if question.type == type_])
        if hits is not None and hits.mean() > 0.5 and z_distance(int(hits.sum()), len(hits)) > Z_95:
            chosen += [group for group in unlimited if group.key[0] == type_ and group.strength > 1][:GROUPS_PER_ROUND]
    return {group.key: min(1 / math.sqrt(group.size), 2 * TOLERANCE if whole else 1) for group in chosen}


def _fewest_pairs_to_drop(pairs: dict[str, list[BinaryQuestion]], limits: dict[Key, float]) -> set[str]:
    """Return the fewest pairs to drop so that no group of questions has a surplus of one answer above its limit.

    Pairs that affect all groups alike are interchangeable, and an integer programme chooses how many of each such set
    to keep. Those with the lowest ids are kept.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    keys, kinds = sorted(limits), defaultdict(list)
    for pair_id in sorted(pairs):
        kinds[_surplus_signs(pairs[pair_id], keys)].append(pair_id)
    signs = np.array(list(kinds)).T
    room = np.abs(signs) * np.array([[limits[key]] for key in keys])
    result = milp(
        -np.ones(len(kinds)),
        integrality=np.ones(len(kinds)),
        bounds=Bounds(0, [len(ids) for ids in kinds.values()]),
        constraints=LinearConstraint(np.vstack([signs - room, -signs - room]), ub=0),
        options={"mip_rel_gap": 0, "node_limit": MAX_NODES},
    )
    kept = np.zeros(len(kinds)) if result.x is None else result.x
    return {pair_id for ids, count in zip(kinds.values(), kept, strict=True) for pair_id in ids[round(count) :]}


def _most_affected_group(questions: list[BinaryQuestion], limited: list[Group]) -> Group:
    signs = _surplus_signs(questions, [group.key for group in limited])
    leans = [sign * (2 * g.firsts - g.size) / g.size**0.5 for g, sign in zip(limited, signs, strict=True)]
    return limited[leans.index(max(leans))]
