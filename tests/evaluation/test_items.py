"""A question keeps its meaning when its tracks are named or moved, and when its options are rotated."""

import pytest

from mtqa.schemas.benchmark import Item

NAMES = ("pop_T1", "rock_T2", "jazz_T3", "folk_T4", "soul_T5")
OPTIONS = ("Track A is fastest.", "Track B is fastest.", "Track C is fastest.", "Tracks A and C are tied.")


def item(kind, question, answer, tracks=3, **more):
    a, b, *others = NAMES[:tracks]
    texts = {"type": kind, "question": question, "answer": answer}
    return Item(item_id="i", pair_id="p", track_a=a, track_b=b, more_tracks=tuple(others), **texts, **more)


def test_options_are_shown_under_letters_and_every_rotation_gives_the_answer_another_letter():
    asked = item("multiple_choice", "Which is true?", OPTIONS[1], options=OPTIONS)

    assert asked.shown_question.splitlines()[:3] == ["Which is true?", f"(A) {OPTIONS[0]}", f"(B) {OPTIONS[1]}"]
    assert [asked.rotated(steps).options.index(asked.answer) for steps in range(4)] == [1, 2, 3, 0]


@pytest.mark.parametrize("tracks", [2, 3, 4, 5])
def test_a_question_that_names_its_tracks_reads_back_and_turns_with_its_opening(tracks):
    last = f"Track {'ABCDE'[tracks - 1]}"
    asked = item("odd_one_out", f"Which stands apart, Track A or {last}?", last, tracks)

    official = asked.as_official()

    assert official.answer == NAMES[tracks - 1]
    assert "Track" not in official.question
    assert (official.sided(official.question), official.sided(official.answer)) == (asked.question, last)
    assert official.turned() == asked.turned().as_official()


def test_turning_moves_every_track_and_option_and_keeps_what_is_said_of_each_recording():
    asked = item("multiple_choice", "Is Track C unlike Tracks A and B?", OPTIONS[2], options=OPTIONS)

    turned = asked.turned()

    assert turned.heard == ("jazz_T3", "pop_T1", "rock_T2")
    assert (turned.question, turned.answer) == ("Is Track A unlike Track B and Track C?", "Track A is fastest.")
    assert turned.options.index(turned.answer) == 3
    assert set(turned.as_official().options) == set(asked.as_official().options)


@pytest.mark.parametrize(
    "question", ["Is Track A faster than C?", "Is the third track fastest?", "Ist Track As Tempo am höchsten?"]
)
def test_a_question_whose_tracks_cannot_all_be_relabelled_is_not_turned(question):
    assert item("yes_no", question, "yes").turned() is None


@pytest.mark.parametrize(
    "asked",
    [
        item("yes_no", "Are the three tracks in order of increasing loudness?", "yes"),
        item("yes_no", "Is Track A faster than the final track?", "yes"),
        item("short_answer", "Which track is faster than the one before it?", "Track B"),
        item("multiple_choice", "What does the tempo do?", "It rises", 2, options=("It rises", "It falls")),
        item("multiple_choice", "Which order is from slow to fast?", "BCA", options=("ABC", "BCA")),
        item("yes_no", "Ist das erste Stück schneller als das zweite?", "yes", 2, language="German"),
    ],
)
def test_a_question_that_may_rest_on_the_order_of_playing_is_not_turned(asked):
    assert asked.turned() is None


def test_labels_are_found_in_a_language_without_spaces():
    asked = item("yes_no", "Track AはTrack Cより速いですか", "yes", language="Japanese")

    assert asked.turned().question == "Track BはTrack Aより速いですか"
    assert asked.sided(asked.as_official().question) == asked.question
