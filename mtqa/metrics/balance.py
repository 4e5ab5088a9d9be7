"""This module finds groups of questions that favour one answer, and the fewest pairs to drop to balance them.

Dropping each question that was answered correctly without audio would leave a benchmark on which the opposite guess
always wins. So an unbalanced group loses only its surplus of the commoner answer. docs/reference/checks.md has the
method.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mtqa.metrics.agreement import Z_95
from mtqa.metrics.blind import (
    FALSE_ALARM_RATE,
    MIN_QUESTIONS,
    classifier_hits,
    word_features,
    z_distance,
)
from mtqa.metrics.closed import SHORTCUTS, ClosedQuestion

MIN_PAIRS = 100  # this many must be left: with fewer, chance alone is wider than the tolerance
TOLERANCE = 0.03  # how far from an even share that of an answer may be, among all questions of a type
MIN_LINKS = 5  # questions on the same two measurements; fewer cannot show how those go together
MAX_ROUNDS, GROUPS_PER_ROUND = 20, 8
MAX_NODES = 200  # in the integer solver's search; a time limit would make the result depend on the machine


class Key(NamedTuple):
    """This names a group of questions of one type, and the answer that is counted in it."""

    type: str
    kind: str  # the grouping: "all", "split", "attribute", "words", "link", or "shortcut" for all that have options
    label: str  # the grouping's value, such as the attribute
    answer: str  # one of the choices, or the option that a shortcut takes; of two choices only the first is counted
    choices: tuple[str, ...]

    @property
    def chance(self) -> float:
        """This is the share that the answer has if the group is balanced."""
        return 1 / len(self.choices)

    def deviation(self, size: int) -> float:
        """Return the standard deviation of the answer's count among so many questions, if they are drawn fairly."""
        return math.sqrt(size * self.chance * (1 - self.chance))


@dataclass(frozen=True)
class Group:
    """This class tells how often one answer occurs in one group of questions."""

    key: Key
    count: int
    size: int
    strength: float  # standard deviations from an even share; for words, from the share among all of the type
    leans: bool  # whether the lean is stronger than chance explains


def counted_in(question: ClosedQuestion) -> Iterator[tuple[Key, bool]]:
    """Yield each group that a question belongs to, and whether its answer is the one that is counted there."""
    groupings = {
        "all": [""],
        "split": filter(None, [question.split]),
        "attribute": filter(None, [question.attribute]),
        "words": () if question.options else word_features(question.text),
    }
    choices = question.choices
    counted = list(enumerate(choices if len(choices) > 2 else choices[:1]))
    for kind, labels in groupings.items():
        for label, (index, answer) in product(labels, counted):
            yield Key(question.type, kind, label, answer, choices), index == question.answer
    for name, choose in SHORTCUTS.items() if question.options else ():
        yield Key(question.type, "shortcut", "", name, choices), choose(question.options) == question.answer
    if link := question.link:
        yield Key(question.type, "link", link.label, link.choices[0], link.choices), link.is_first


def groups(questions: Sequence[ClosedQuestion]) -> list[Group]:
    """Group the questions by type, split, attribute and wording, and return the groups, most unbalanced first.

    A word or phrase forms a group only if enough questions have it.
    """
    tally = Counter(found for question in questions for found in counted_in(question))
    sizes = {key: tally[key, True] + tally[key, False] for key, _ in tally}
    sizes = {key: size for key, size in sizes.items() if key.kind != "words" or size >= MIN_QUESTIONS}
    tests, found = Counter((key.type, key.kind) for key in sizes), []
    for key, size in sizes.items():
        whole = key._replace(kind="all", label="")
        usual = tally[whole, True] / sizes[whole] if key.kind == "words" else key.chance
        # The 4 stands for two sides and two question types.
        threshold = -NormalDist().inv_cdf(FALSE_ALARM_RATE / 4 / tests[key.type, key.kind])
        strength = z_distance(tally[key, True], size, usual)
        found.append(Group(key, tally[key, True], size, strength, strength > threshold))
    return sorted(found, key=lambda group: (-group.strength, group.key))


def rebalance(questions: Sequence[ClosedQuestion]) -> dict[str, Group]:
    """Return the ids of the pairs to drop to balance the answers, each with the question group that it skews most.

    The result is empty if too few pairs would be left.
    """
    pairs: dict[str, list[ClosedQuestion]] = defaultdict(list)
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


def _surplus_signs(questions: list[ClosedQuestion], keys: Sequence[Key]) -> tuple[float, ...]:
    """Return how one pair tips the answers of each group of questions, which is 0 if it has no question in the group.

    Of two choices, that is 1 for yes or Track A and -1 for the other. Over a balanced group, the values add up to 0.
    """
    own = dict(found for question in questions for found in counted_in(question))
    return tuple(2 * (own[key] - key.chance) if key in own else 0 for key in keys)


def _next_limits(found: list[Group], left: list[ClosedQuestion], limits: dict[Key, float]) -> dict[Key, float]:
    """Choose the next groups of questions in which one answer is too common, and return the imbalance allowed in each.

    A group is, for example, all yes/no questions on tempo. Its imbalance is twice the gap between an answer's share and
    an even one. The limit is at most what fair draws would typically give (one standard deviation), because a
    classifier that guesses answers from the questions' words gains nothing from so little.
    """
    whole = [group for group in found if group.size >= MIN_PAIRS and _is_uneven_overall(group)]
    unlimited = [group for group in found if group.key not in limits and group.size >= MIN_QUESTIONS]
    # The links of many pairs of measurements add up, so even a slight lean in one is limited.
    links = [
        g for g in found if g.key.kind == "link" and g.key not in limits and g.size >= MIN_LINKS and g.strength > 1
    ]
    # A whole type or split is limited first: while it leans, so does each of its parts.
    chosen = whole or links or [group for group in unlimited if group.leans][:GROUPS_PER_ROUND]
    # No group leans by itself, but a classifier can add up many slight leans. The words of options form no groups.
    for type_ in () if chosen else sorted({question.type for question in left if not question.options}):
        hits = classifier_hits(some := [question for question in left if question.type == type_])
        chance = some[0].chance
        if hits is not None and hits.mean() > chance and z_distance(int(hits.sum()), len(hits), chance) > Z_95:
            chosen += [group for group in unlimited if group.key.type == type_ and group.strength > 1][
                :GROUPS_PER_ROUND
            ]
    return {g.key: min(2 * g.key.deviation(1) / math.sqrt(g.size), 2 * TOLERANCE if whole else 1) for g in chosen}


def _is_uneven_overall(group: Group) -> bool:
    """Return whether a group is a whole type or split, and has an answer too often or too seldom."""
    is_beyond_tolerance = abs(group.count / group.size - group.key.chance) > TOLERANCE + 1e-9
    if group.key.kind == "shortcut":
        return group.strength > Z_95
    return group.key.kind in ("all", "split") and (group.strength > Z_95 or is_beyond_tolerance)


def _fewest_pairs_to_drop(pairs: dict[str, list[ClosedQuestion]], limits: dict[Key, float]) -> set[str]:
    """Return the fewest pairs to drop so that no group of questions has a surplus of one answer above its limit.

    Pairs that affect all groups alike are interchangeable, and an integer programme chooses how many of each such set
    to keep. Those with the lowest ids are kept.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    keys, kinds = sorted(limits), defaultdict(list)
    for pair_id in sorted(pairs):
        kinds[_surplus_signs(pairs[pair_id], keys)].append(pair_id)
    signs = np.array(list(kinds)).T
    room = (signs != 0) * np.array([[limits[key]] for key in keys])
    result = milp(
        -np.ones(len(kinds)),
        integrality=np.ones(len(kinds)),
        bounds=Bounds(0, [len(ids) for ids in kinds.values()]),
        constraints=LinearConstraint(np.vstack([signs - room, -signs - room]), ub=0),
        options={"mip_rel_gap": 0, "node_limit": MAX_NODES},
    )
    kept = np.zeros(len(kinds)) if result.x is None else result.x
    return {pair_id for ids, count in zip(kinds.values(), kept, strict=True) for pair_id in ids[round(count) :]}


def _most_affected_group(questions: list[ClosedQuestion], limited: list[Group]) -> Group:
    signs = _surplus_signs(questions, [group.key for group in limited])
    leans = [sign * 2 * (g.count - g.key.chance * g.size) / g.size**0.5 for g, sign in zip(limited, signs, strict=True)]
    return limited[leans.index(max(leans))]
