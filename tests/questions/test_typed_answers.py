"""Reading the gold answer that a person types for `mtqa mend`."""

import pytest

from mtqa.errors import InputError
from mtqa.questions.typed_answers import typed_answer
from mtqa.schemas.questions import Draft

KEYS = ["C", "A", "F minor", "Neither."]


def typed(kind, text):
    options = KEYS if kind == "multiple_choice" else None
    question = Draft(type=kind, attributes=["key"], question="?", answer="", reasoning="", claims=[], options=options)
    return typed_answer(question, 3, text)


@pytest.mark.parametrize(
    ("kind", "answer", "spellings"),
    [
        ("yes_no", "no", ["no", "No.", "N", "FALSE"]),
        ("odd_one_out", "Track C", ["Track C", "c", "track_c", "TrackC", "3", "the third", "(C)"]),
        ("ordering", "Track B, Track A, Track C", ["Track B, Track A, Track C", "b a c", "BAC", "B > A > C", "2,1,3"]),
        ("multiple_choice", "Neither.", ["D", "d)", "(D)", "option d", "neither", "(D) Neither."]),
        ("multiple_choice", "C", ["(A)"]),
    ],
)
def test_any_usual_spelling_gives_the_stored_form_of_the_answer(kind, answer, spellings):
    assert {typed(kind, text) for text in spellings} == {answer}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("yes_no", "yes and no"),
        ("odd_one_out", "Track D"),
        ("odd_one_out", "A and B"),
        ("odd_one_out", "not A"),
        ("odd_one_out", "Track"),
        ("ordering", "B, A"),
        ("ordering", "B, B, C"),
        ("ordering", "B < A < C"),
        ("multiple_choice", "E"),
        ("multiple_choice", "A"),  # the letter of one option, and the text of another
    ],
)
def test_an_answer_that_is_impossible_or_could_mean_two_things_is_refused(kind, text):
    with pytest.raises(InputError):
        typed(kind, text)
