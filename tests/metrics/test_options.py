"""Balance and shortcuts where a question has more than two answers."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from mtqa.checks.report import add_conclusions
from mtqa.checks.tallies import Tallies
from mtqa.metrics.balance import groups, rebalance
from mtqa.metrics.closed import SHORTCUTS, closed_question, link_of
from mtqa.metrics.running_balance import RunningBalance
from mtqa.schemas.benchmark import Item
from mtqa.schemas.questions import Claim, Question

WORDS = [f"{a}{b}{c}" for a in ("ba", "ko", "mit", "sul") for b in ("r", "len", "do", "wish") for c in ("", "y", "ux")]
LONGEST, _, MOST_ALIKE, MOST_TRACKS = SHORTCUTS


def benchmark(size, slots=(1, 1, 1, 1), leak=None, share=0.4, seed=0):
    """`leak` changes the right option, or the wrong ones, in that share of the questions."""
    chance, questions = random.Random(seed), []
    for number in range(size):
        right, *wrong = (chance.sample(WORDS, 3) for _ in range(4))
        if leak and chance.random() < share:
            right, wrong = leak(right, wrong)
        options = [" ".join(own) for own in wrong]
        options.insert(chance.choices(range(4), slots)[0], answer := " ".join(right))
        ids = {"item_id": "", "pair_id": f"{number:05}", "track_a": f"a{number}", "track_b": f"b{number}"}
        item = Item(**ids, type="multiple_choice", question="Which?", answer=answer, options=options, attribute="mood")
        questions.append(closed_question(item))
    return questions


def longer(right, wrong):
    return [*right, wrong[0][0], wrong[1][0]], wrong


def changed_once(right, wrong):
    return right, [[*right[:place], f"{own[0]}o", *right[place + 1 :]] for place, own in enumerate(wrong)]


def two_tracks(right, wrong):
    return [*right, "Track A Track B"], [[*own, "Track A Track A"] for own in wrong]


def telling_word(right, wrong):
    return ["subtle", *right[1:]], wrong


def report(questions):
    tallies = Tallies()
    tallies.closed_questions = questions
    return add_conclusions(tallies.quality("verified", ()), [], [], [])


def all_at_once(questions):
    dropped = rebalance(questions)
    return [question for question in questions if question.pair_id not in dropped]


def one_by_one(questions):
    balance = RunningBalance()
    return [question for question in questions if not balance.take([question])]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("leak", "solver"),
    [
        (None, None),
        (longer, LONGEST),
        (changed_once, MOST_ALIKE),
        (two_tracks, MOST_TRACKS),
        (telling_word, "text classifier"),
    ],
)
def test_a_planted_shortcut_is_reported_and_a_fair_benchmark_is_not(leak, solver):
    found = report(benchmark(400, leak=leak))
    assert found.is_leaky == bool(leak)
    assert not leak or any(f"{solver} gets" in fault for fault in found.faults)
    assert {own.chance for own in found.solvers} == {0.25}


@pytest.mark.parametrize("balanced", [all_at_once, one_by_one])
@pytest.mark.parametrize("slots", [(1, 1, 1, 1), (3, 2, 2, 2), (4, 4, 4, 3)])
def test_each_slot_is_left_with_22_to_28_percent(balanced, slots):
    questions = benchmark(500, slots)
    left, before = balanced(questions), Counter(question.answer for question in questions)
    shares = [count / len(left) for count in Counter(question.answer for question in left).values()]
    assert 0.22 <= min(shares) <= max(shares) <= 0.28
    assert len(left) >= 0.9 * 4 * min(before.values())


@pytest.mark.parametrize("balanced", [all_at_once, one_by_one])
@pytest.mark.parametrize(("leak", "name"), [(longer, LONGEST), (changed_once, MOST_ALIKE)])
def test_a_shortcut_is_brought_back_to_chance_and_not_turned_around(balanced, leak, name):
    left = balanced(benchmark(500, leak=leak))
    hits = sum(SHORTCUTS[name](question.options) == question.answer for question in left)
    assert hits / len(left) == pytest.approx(0.27, abs=0.035)
    assert len(left) > 200


def linked(size, tracks, together):
    """In that share of the questions, the brightest track is the busiest too. Each half may name either end."""
    chance, labels = random.Random(0), ["Track A", "Track B", "Track C"][:tracks]
    for asked in benchmark(size):
        bright = chance.sample(labels, tracks)
        orders = {"brightness": bright, "rhythmic_density": bright if chance.random() < together else bright[::-1]}
        ends = [chance.choice([(0, "higher_than_other"), (-1, "lower_than_other")]) for _ in orders]
        claims = [
            Claim(measure=measure, track=order[place], relation=relation, value=None)
            for (measure, order), (place, relation) in zip(orders.items(), ends, strict=True)
        ]
        texts = {"item_id": "", "question": "Which?", "answer": "a", "options": ["a", "b"], "reasoning": "So."}
        question = Question(type="multiple_choice", attributes=list(orders), claims=claims, **texts)
        yield replace(asked, link=link_of(question, tracks))


@pytest.mark.parametrize("tracks", [2, 3])
@pytest.mark.parametrize("balanced", [all_at_once, one_by_one])
def test_two_measurements_that_go_together_are_reported_and_balanced(balanced, tracks):
    def leaning(questions):
        return [group.key.label for group in groups(questions) if group.leans]

    questions = list(linked(450, tracks, together=0.8))
    left = balanced(questions)

    assert leaning(questions)[0].startswith("brightness and rhythmic density")
    assert (leaning(left), len(left) > 100) == ([], True)
    assert sum(question.link.is_first for question in left) / len(left) == pytest.approx(1 / tracks, abs=0.05)


def test_taking_more_questions_one_by_one_keeps_the_first_ones():
    questions = benchmark(300, (2, 1, 1, 1))
    first = one_by_one(questions[:200])
    assert len(first) < 200
    assert one_by_one(questions)[: len(first)] == first


def test_an_ordering_counts_by_its_first_track():
    ids = {"item_id": "", "pair_id": "", "track_a": "a", "track_b": "b", "more_tracks": ("c",)}
    found = closed_question(Item(**ids, type="ordering", question="Order them.", answer="Track C, Track A, Track B"))
    assert (found.choices[found.answer], found.chance) == ("Track C first", pytest.approx(1 / 3))
