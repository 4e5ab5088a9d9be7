"""The solvers that hear nothing, and the repair of a bias."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from mtqa.metrics.balance import groups, rebalance
from mtqa.metrics.blind import classifier_hits, score_solver, splits
from mtqa.metrics.closed import ClosedQuestion

TOPICS = ("tempo", "mood", "vocals", "style", "rhythm", "harmony")


def benchmark(pairs, yes=lambda topic, word: 0.5, track_a=0.5, seed=0):
    chance, questions = random.Random(seed), []
    for number in range(pairs):
        tracks, word = (f"t{number // 2}", f"t{chance.randrange(pairs)}x"), chance.choice([*"vwxyz", "really"])
        for kind, topic in zip(("yes_no", "short_answer"), chance.sample(TOPICS, 2), strict=True):
            is_first = chance.random() < (yes(topic, word) if kind == "yes_no" else track_a)
            questions.append(
                ClosedQuestion(f"{number:05}", kind, f"Is {topic} {word} so?", 1 - is_first, tracks, topic)
            )
    return questions


def left_of(questions, kind):
    dropped = rebalance(questions)
    return [q for q in questions if q.pair_id not in dropped and q.type == kind]


def share(questions):
    return np.mean([question.answer == 0 for question in questions])


def test_no_track_is_in_both_training_and_test_and_each_question_is_tested_once():
    pairs = [question.tracks for question in benchmark(200)]
    for train, test in splits(pairs):
        assert {t for i in train for t in pairs[i]}.isdisjoint(t for i in test for t in pairs[i])
    assert sorted(i for _, test in splits(pairs) for i in test) == list(range(len(pairs)))


@pytest.mark.parametrize("is_planted", [True, False])
def test_the_classifier_finds_a_planted_leak_and_no_other(is_planted):
    questions = benchmark(600, lambda topic, word: 0.5 + is_planted * {"really": 0.45, "x": -0.45}.get(word, 0))[::2]
    assert score_solver("", "", classifier_hits(questions).tolist()).is_above_chance == is_planted
    assert {group.key[2] for group in groups(questions) if group.leans} >= ({"really", "x"} if is_planted else set())


def test_a_bias_is_repaired_with_the_fewest_drops():
    questions = benchmark(240, lambda *_: 0.66, track_a=0.35, seed=3)
    counts = np.zeros((2, 2), dtype=int)
    for one, another in zip(questions[::2], questions[1::2], strict=True):
        counts[1 - one.answer, 1 - another.answer] += 1
    no_b, no_a, yes_b, yes_a = np.meshgrid(*(np.arange(n + 1, dtype=np.int16) for n in counts.ravel()), sparse=True)
    size = no_b + no_a + yes_b + yes_a
    is_even = (abs(2 * (yes_a + yes_b) - size) <= 0.06 * size) & (abs(2 * (yes_a + no_a) - size) <= 0.06 * size)

    assert 240 - len(rebalance(questions)) == size[is_even].max()  # every way of dropping was tried
    assert [abs(share(left_of(questions, kind)) - 0.5) <= 0.03 for kind in ("yes_no", "short_answer")] == [True] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "yes",
    [
        lambda topic, word: {"tempo": 0.85, "mood": 0.15}.get(topic, 0.5),
        lambda topic, word: 0.95 if word == "really" else 0.41,
        lambda topic, word: 0.58 if TOPICS.index(topic) % 2 else 0.42,
    ],
    ids=["attributes", "a word", "many slight leans"],
)
def test_a_leak_that_cancels_out_overall_is_repaired_and_not_turned_around(yes):
    questions = benchmark(1500, yes)
    left = left_of(questions, "yes_no")
    other_classifier = make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(3, 5)), MultinomialNB())
    right = cross_val_score(other_classifier, [q.text for q in left], [q.answer == 0 for q in left], cv=10).mean()

    assert score_solver("", "", classifier_hits(questions[::2]).tolist()).is_above_chance
    assert not score_solver("", "", classifier_hits(left).tolist()).is_above_chance
    assert right == pytest.approx(0.5, abs=0.04)
    surplus = Counter()  # of each group that was made to lean: what it takes to make each exactly even
    for question in questions[::2]:
        surplus[yes(*question.text.split()[1:3])] += 1 if question.answer == 0 else -1
    assert 1500 - len(left) <= sum(map(abs, surplus.values()))


def test_a_small_or_hopeless_build_is_not_gutted_and_a_fair_one_loses_little():
    assert rebalance(benchmark(90, lambda *_: 0.9)) == rebalance(benchmark(1000, lambda *_: 0.99)) == {}
    assert sum(len(rebalance(benchmark(1000, seed=seed))) for seed in range(3)) <= 60


def test_the_order_of_the_questions_does_not_change_what_is_dropped():
    questions = benchmark(300, lambda *_: 0.65)
    pairs = [list(two) for _, two in itertools.groupby(questions, lambda question: question.pair_id)]
    assert rebalance(questions) == rebalance([question for two in reversed(pairs) for question in two]) != {}
