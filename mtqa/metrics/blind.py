"""This module tests whether questions can be answered without the audio.

It has the text classifier, which is one of the "blind solvers", and the test of whether any of them beats chance.
"""

import hashlib
import math
import re
from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise

import numpy as np
from numpy.typing import NDArray

from mtqa.metrics.agreement import wilson_interval
from mtqa.metrics.closed import ClosedQuestion
from mtqa.schemas.alignment import Share
from mtqa.schemas.quality import Solver

FALSE_ALARM_RATE = 0.01  # the chance that one test wrongly finds a fair benchmark answerable without audio
FOLDS = 6  # the tracks are split in six, which gives 21 classifiers, each trained on 44% of the questions or more
# A cross-validated question counts as half an independent one, because two questions each help to answer the other,
# which can double the variance. When each counted in full, 3.5% of 200 simulated fair benchmarks raised an alarm that
# should come in 1%.
CROSS_VALIDATED_WEIGHT = 0.5
MIN_QUESTIONS = 20
_WORD = re.compile(r"[^\W_]+")


def word_features(text: str) -> set[str]:
    """Return a question's features for a classifier: its words, its bigrams, and the order in which it names tracks."""
    words = _WORD.findall(text.lower())
    sides = [side for word, side in pairwise(words) if word == "track" and side in ("a", "b", "c", "d", "e")]
    order = [f"track {sides[0]} … track {sides[1]}"] if len(sides) > 1 else []
    return {*words, *map(" ".join, pairwise(words)), *order}


def _features(question: ClosedQuestion) -> set[str]:
    """Return a question's features for the classifier: its wording, and its words paired with the tracks' names.

    A name gives an answer away only together with what is asked, such as "jazz" in Track A's name with "saxophone".
    """
    features = word_features(question.text)
    if question.names:
        words, text = set(_WORD.findall(question.text.lower())), question.text
        is_reversed = question.choices[0] == "yes" and 0 <= text.find("Track B") < text.find("Track A")
        for place, name in enumerate(question.names[:: -1 if is_reversed else 1]):
            features |= {f"{place} {part} {word}" for part in _WORD.findall(name.lower())[:3] for word in words}
    return features


def classifier_hits(questions: Sequence[ClosedQuestion]) -> NDArray[np.bool_] | None:
    """Return, for each question, whether a text classifier trained on neither of its tracks answers it correctly.

    The result is None for too few questions. Pairs link all tracks, so no folds of questions can keep the tracks apart.
    The tracks are put in folds instead, and the questions between two folds are answered by a classifier that is
    trained on all the questions that touch neither. Of a larger group, only the first two tracks are kept apart, or
    too few questions would be left to train on.
    """
    if len(questions) < MIN_QUESTIONS:
        return None
    if any(len(question.choices) > 2 for question in questions):
        return _ranker_hits(questions)
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    words = CountVectorizer(analyzer=lambda q: _features(q) | {""}, min_df=2, dtype=np.float64).fit_transform(questions)
    answers, hits = np.array([q.answer == 0 for q in questions]), np.zeros(len(questions), dtype=bool)
    for train, test in splits([question.tracks for question in questions]):
        if len(set(answers[train])) == 2:
            model = LogisticRegression(C=0.2, solver="liblinear", tol=1e-2, random_state=0)
            model.fit(words[train], answers[train])
            hits[test] = model.predict(words[test]) == answers[test]
        else:
            hits[test] = answers[test] == answers[train].all()
    return hits


def _ranker_hits(questions: Sequence[ClosedQuestion]) -> NDArray[np.bool_]:
    """Do the work of `classifier_hits` for more than two choices, by scoring each choice and taking the best."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    def features(row: tuple[int, int]) -> set[str]:
        question, choice = questions[row[0]], row[1]
        own = word_features(question.options[choice]) if question.options else set()
        return own | {f"{choice}: {feature}" for feature in (set() if own else _features(question)) | {""}}

    rows = [(number, choice) for number, question in enumerate(questions) for choice in range(len(question.choices))]
    words = CountVectorizer(analyzer=features, min_df=2, dtype=np.float64).fit_transform(rows)
    owners, scores = np.array([number for number, _ in rows]), np.zeros(len(rows))
    is_right = np.array([questions[number].answer == choice for number, choice in rows])
    for train, test in splits([question.tracks for question in questions]):
        if len(train):
            known, asked = np.isin(owners, train), np.isin(owners, test)
            model = LogisticRegression(C=0.2, solver="liblinear", tol=1e-2, random_state=0)
            scores[asked] = model.fit(words[known], is_right[known]).decision_function(words[asked])
    by_question = np.split(scores, np.flatnonzero(np.diff(owners)) + 1)
    return np.array([own.argmax() == question.answer for question, own in zip(questions, by_question, strict=True)])


def splits(pairs: Sequence[tuple[str, ...]]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Return the indices of the training and test questions for each round of cross-validation.

    Each question is tested once, and shares no track with that round's training questions.
    """
    tracks = sorted({track for pair in pairs for track in pair}, key=lambda t: hashlib.sha256(t.encode()).digest())
    fold = {track: place % FOLDS for place, track in enumerate(tracks)}
    folds = np.sort([[fold[one], fold[another]] for one, another, *_ in pairs])
    found = (
        (np.flatnonzero(~np.isin(folds, held).any(axis=1)), np.flatnonzero((folds == held).all(axis=1)))
        for held in combinations_with_replacement(range(FOLDS), 2)
    )
    return [(train, test) for train, test in found if len(test)]


def score_solver(
    name: str, kind: str, hits: Sequence[bool], sides: int = 1, worth: float = 1, chance: float = 0.5
) -> Solver | None:
    """Return the accuracy of one way of answering without audio, and whether a binomial test puts it above chance.

    `hits` says which questions it got right, and the result is None if that is empty. If its answer was picked after
    seeing the results, `sides` is the number of answers that could have won. `worth` is the weight of each question,
    which is below 1 where questions are not independent.
    """
    if not hits:
        return None
    from scipy.special import betainc

    count = sum(hits)
    low, high = wilson_interval(worth * count, worth * len(hits))
    p_value = min(sides * float(betainc(worth * count, worth * (len(hits) - count) + 1, chance)), 1) if count else 1
    return Solver(
        name=name,
        type=kind,
        right=Share(count=count, of=len(hits), share=count / len(hits), low=low, high=high),
        p_value=float(f"{p_value:.3g}"),
        is_above_chance=p_value < FALSE_ALARM_RATE,
        chance=chance,
    )


def z_distance(count: float, of: float, usual: float = 0.5) -> float:
    """Return how many binomial standard deviations the share `count` / `of` lies from the `usual` share."""
    return abs(count - usual * of) / math.sqrt(of * usual * (1 - usual)) if 0 < usual < 1 and of else 0
