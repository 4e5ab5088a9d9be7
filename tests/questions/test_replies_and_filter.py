"""How replies are read, and how pairs are decided."""

import json

import pytest

from mtqa.checks.policy import decide
from mtqa.questions import judging, writing
from mtqa.questions.brief import Brief
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.question_spec import DEFAULT_SPEC
from mtqa.schemas.questions import CRITERIA, QUESTION_TYPES, Judgement

WRITTEN = {
    "yes_no": {"attributes": ["tempo"], "question": "Is Track A faster than Track B?", "answer": "yes"},
    "short_answer": {"attributes": ["mood"], "question": "Which track is calmer?", "answer": "Track B"},
    "sentence": {
        "attributes": ["vocals", "style"],
        "question": "Compare their vocals and style.",
        "answer": "Track A is sung rock, while Track B is instrumental jazz.",
    },
}


def comparison(**changes):
    questions = {
        kind: {**q, "reasoning": "Steps.", "claims": [], **changes.get(kind, {})} for kind, q in WRITTEN.items()
    }
    return writing.read_questions(
        DEFAULT_SPEC, Brief("pair"), json.dumps({"questions": questions, "decline_reason": None})
    )


def judgement(**changes):
    top = dict.fromkeys(CRITERIA, 5) | {"rationale": "Fine.", "difficulty": 1}
    return judging.read_verdicts(
        DEFAULT_SPEC, comparison().questions, json.dumps({kind: top | changes.get(kind, {}) for kind in QUESTION_TYPES})
    )


@pytest.mark.parametrize(
    "question", ["Is A more like a title theme than B?", "Do the two share a metre?", "Is one track far busier?"]
)
def test_a_sound_question_costs_no_second_call(question):
    assert comparison(yes_no={"question": question}).questions[0].question == question


def test_other_spellings_of_an_answer_cost_no_second_call():
    assert comparison(yes_no={"answer": "Yes."}, short_answer={"answer": "**track b**", "note": 1}) == comparison()


@pytest.mark.parametrize(
    ("kind", "change", "reason"),
    [
        ("yes_no", {"answer": "not sure"}, "'yes' or 'no'"),
        ("yes_no", {"question": "Does Track B have a piano and two guitars?"}, "must relate both tracks"),
        ("yes_no", {"reasoning": " "}, "reasoning"),
        ("yes_no", {"attributes": []}, "name the attribute"),
        ("short_answer", {"answer": "Track A and Track B"}, "'Track A' or 'Track B'"),
        ("short_answer", {"question": "Which track has the longer title?"}, 'do not refer to "title"'),
        ("short_answer", {"question": "is track a faster than track b?"}, "must differ"),
        ("sentence", {"answer": "Track A is sung rock."}, "must name both"),
        ("sentence", {"attributes": ["style", "style"]}, "at least two attributes"),
    ],
)
def test_a_question_that_breaks_a_rule_is_refused_with_the_reason(kind, change, reason):
    with pytest.raises(BadReplyError, match=reason):
        comparison(**{kind: change})


@pytest.mark.parametrize("score", [0, 6, 4.5, None, True, "five"])
def test_an_unreadable_score_is_no_score(score):
    with pytest.raises(BadReplyError, match=r"sentence\.correctness"):
        judgement(sentence={"correctness": score})


@pytest.mark.parametrize("kind", QUESTION_TYPES)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_any_one_score_under_five_rejects_the_pair(kind, criterion):
    decision = decide(comparison(), judgement(**{kind: {criterion: 4}}))
    assert (decision.outcome, decision.rule) == ("rejected", f"low_{criterion}")
    assert decision.reason.startswith(f"{kind} scored 4")


def test_difficulty_never_filters_and_a_missing_verdict_fails():
    assert decide(comparison(), judgement(yes_no={"difficulty": 5})).outcome == "kept"
    for partial in (None, Judgement(verdicts=judgement().verdicts[:2])):
        assert decide(comparison(), partial).outcome == "failed"
    assert decide(comparison(yes_no={"answer": "no"}), judgement()).outcome == "failed"  # a verdict on another answer
