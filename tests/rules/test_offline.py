"""The rules that write and judge without a model."""

import random
import re
from collections import Counter

import pytest

from mtqa.demo_library.pieces import PIECES
from mtqa.engine.keys import digest
from mtqa.questions.brief import Brief
from mtqa.rules.captions import CAPTIONER, TRACK_WRITER
from mtqa.rules.judge import JUDGE, Case
from mtqa.rules.writer import WRITER
from mtqa.schemas.measurements import Measurement, Measures
from tests.support.music import SHARED_MUSIC, needs_real_music

# A reader of the questions that shares no table with their writer: words for more, and words for less.
MEANINGS = {
    "bpm": ("faster", "slower"),
    "loudness_lufs": (r"louder|turn (Track . )?down|higher level", r"quieter|turn (Track . )?up|lower level"),
    "loudness_range_lu": ("wider|more contrast|(fall|change) more", "narrower|less contrast|(fall|change) less"),
    "brightness_hz": ("brighter|(treble|frequencies) more", "darker|(treble|frequencies) less"),
    "bass_share": ("heavier|bass more|more bass|(carry|puts) more", "lighter|bass less|less bass|(carry|puts) less"),
    "onsets_per_second": ("busier|more note", "sparser|fewer note"),
}
SLOW = Measures(bpm=80, loudness_lufs=-25, brightness_hz=1500)
FAST = Measures(bpm=130, loudness_lufs=-15, brightness_hz=1500)


def true_of(text, own, another):
    """For each comparison in the text: whether it is true of the first track."""
    found = [
        (getattr(own, field) > getattr(another, field)) == (end == 0)
        for field, words in MEANINGS.items()
        for end in (0, 1)
        if re.search(words[end], text)
    ]
    return found + [own.key.endswith(mode) for mode in re.findall(r"in a (\w+) key", text)]


def any_track(chance):
    return Measures(
        bpm=chance.choice([None, chance.uniform(70, 170)]),
        key=chance.choice([None, "C major", "E major", "A minor", "D minor"]),
        loudness_lufs=chance.uniform(-30, -8),
        loudness_range_lu=chance.uniform(0, 15),
        brightness_hz=chance.uniform(700, 3000),
        bass_share=chance.random(),
        onsets_per_second=chance.choice([None, chance.uniform(1, 9)]),
    )


def track(whole, second_half=None):
    return Measurement(**dict(whole), duration=60, halves=(whole, whole.model_copy(update=second_half)))


@pytest.fixture(scope="module")
def written():
    chance = random.Random(0)
    cases = [(Brief(f"pair {number}"), any_track(chance), any_track(chance)) for number in range(1500)]
    return [
        (comparison.questions, a, b) for brief, a, b in cases if (comparison := WRITER.call((brief, a, b))).questions
    ]


def test_every_answer_is_true_as_an_independent_reader_takes_the_words(written):
    assert len(written) > 1000
    for (yes_no, short, sentence), a, b in written:
        sides = {"Track A": (a, b), "Track B": (b, a)}
        if yes_no.attributes == ["key"]:
            holds = [(a.key[-5:] == b.key[-5:]) == bool(re.search("same|alike", yes_no.question))]
        else:
            named = re.findall("Track [AB]", yes_no.question)
            holds = true_of(yes_no.question, *sides[named[yes_no.question.startswith("To match")]])
        assert holds == [yes_no.answer == "yes"], yes_no
        assert true_of(short.question, *sides[short.answer]) == [True], short
        of_a, of_b = sentence.answer.split("Track B")
        assert true_of(of_a, a, b) == true_of(of_b, b, a) == [True, True], sentence


def test_the_wording_is_varied_and_gives_no_answer_away(written):
    for position, answer in ((0, "yes"), (1, "Track A")):
        asked = [questions[position] for questions, _, _ in written]
        assert len({question.question for question in asked}) >= 30
        learnt = Counter((question.question, question.answer) for question in asked[::2])
        guesses = [
            learnt[q.question, answer] * 2 >= sum(n for (text, _), n in learnt.items() if text == q.question)
            for q in asked[1::2]
        ]
        right = [guess == (question.answer == answer) for guess, question in zip(guesses, asked[1::2], strict=True)]
        assert sum(right) / len(right) == pytest.approx(0.5, abs=0.06)
    assert all(yes_no.attributes != short.attributes for (yes_no, short, _), _, _ in written)


def test_small_and_unsure_differences_are_never_asked_about():
    near = Measures(bpm=95, loudness_lufs=-15, brightness_hz=1900, bass_share=0.9)
    comparison = WRITER.call((Brief("pair"), SLOW, near))
    assert comparison.questions == []
    assert comparison.declined.startswith("only loudness differs")


@pytest.mark.parametrize(
    ("second_half", "scores", "says"),
    [
        ({}, (5, 5, 5), "Holds clearly"),
        ({"bpm": 70}, (3, 3, 4), "80 BPM against 70 BPM"),
        ({"bpm": None}, (3, 3, 4), "unsure"),
        ({"bpm": 84}, (5, 3, 4), "Too small to hear"),
        ({"bpm": 150}, (5, 5, 4), "150 BPM, stated as 130 BPM"),
    ],
)
def test_the_judge_rejects_what_does_not_hold_on_each_half(second_half, scores, says):
    questions = WRITER.call((Brief("pair"), SLOW, FAST)).questions
    verdicts = JUDGE.call(Case(questions=questions, track_a=track(SLOW), track_b=track(FAST, second_half))).verdicts
    for question, verdict in zip(questions, verdicts, strict=True):
        found = (verdict.correctness, verdict.comparative_validity, verdict.reasoning_quality)
        assert found == (scores if "tempo" in question.attributes else (5, 5, 5))
    assert says in verdicts[2].rationale


def test_a_caption_says_unsure_and_invents_no_value():
    caption = CAPTIONER.call((track(Measures(loudness_lufs=-14)), None)).caption
    assert "The tempo is unsure. The key is unsure. The recording is loud, about -14 LUFS." in caption
    assert len(TRACK_WRITER.call(track(SLOW)).items) == 8


def test_a_rule_that_changes_its_output_changes_its_version(written):
    """Or workspaces would keep the old output. Raise the version in the maker's name, then the hash here."""
    cases = [(questions, track(a), track(b, {"loudness_lufs": -20, "key": None})) for questions, a, b in written[:200]]
    outputs = {
        CAPTIONER.maker: [CAPTIONER.call((a, "rock")) for _, a, _ in cases],
        TRACK_WRITER.maker: [TRACK_WRITER.call(a) for _, a, _ in cases],
        WRITER.maker: [question for questions, _, _ in cases for question in questions],
        JUDGE.maker: [JUDGE.call(Case(questions=questions, track_a=a, track_b=b)) for questions, a, b in cases],
    }
    assert {maker: digest([item.model_dump() for item in made])[:8] for maker, made in outputs.items()} == {
        "rules: clear differences v1": "115aa490",
        "rules: measured answers v1": "e9465e55",
        "rules: measured caption v1": "1cf1b02c",
        "rules: stability on halves v2": "c6bc1bf5",
    }


def test_the_demos_tempo_answers_agree_with_how_its_pieces_were_made(demo):
    rows = demo.sql(
        "SELECT question, answer, a.name[-2:]::INT, b.name[-2:]::INT FROM benchmark "
        "JOIN tracks a ON a.track_id = track_a JOIN tracks b ON b.track_id = track_b "
        "WHERE type = 'short_answer' AND attribute = 'tempo'"
    )
    assert rows
    for question, answer, a, b in rows:
        assert (answer == "Track A") == ((PIECES[a - 1].bpm > PIECES[b - 1].bpm) == ("faster" in question))


@needs_real_music
@pytest.mark.slow
def test_real_music_keeps_at_least_twenty_pairs(workspace):
    summary = workspace.build(SHARED_MUSIC / "jamendo" / "mp3", SHARED_MUSIC / "assorted")
    assert (summary.tracks, summary.problems, summary.failed) == (17, [], 0)
    assert summary.kept >= 20
    assert summary.rules.keys() > {"declined"}  # the stability check rejects some
