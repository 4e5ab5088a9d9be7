"""The rules that write, judge and check multiple choice, and questions on more than two tracks."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from scipy.signal import resample_poly

from mtqa.audio.decode import RATE, load
from mtqa.checks.check import Evidence, PairCase
from mtqa.checks.run import check_pair
from mtqa.questions.brief import Brief
from mtqa.rules.group_parser import read_answer_claims
from mtqa.rules.group_writer import GROUP_WRITER, Group
from mtqa.rules.judge import JUDGE, case_of
from mtqa.rules.solver import measured_answer
from mtqa.schemas.design import Design
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.question_spec import BUILT_IN_TYPES, LABELS
from mtqa.schemas.questions import Claim, Question
from tests.support.designs import write_profile
from tests.support.music import SHARED_MUSIC, needs_real_music, write_wav
from tests.support.workspaces import Place

# A reader of the questions that shares no table with their writer: the words for the high end, and for the low end.
ENDS = {
    "bpm": ("fast", "slow"),
    "loudness_lufs": ("(high|loud)e\\w+ overall", "(low|quiet)e\\w+ overall"),
    "loudness_range_lu": ("wid|larg", "narrow|small"),
    "brightness_hz": ("brighte|(more|most) prominent treble", "dark|(less|least) prominent treble"),
    "bass_share": ("heavi|(more|most) prominent bass", "lighte|(less|least) prominent bass"),
    "onsets_per_second": ("busi", "spars"),
}
THREE = LABELS[:3]


def ranked(text, tracks):
    """The tracks, from the first end that the text names."""
    found = [(m.start(), field, end) for field in ENDS for end in (0, 1) if (m := re.search(ENDS[field][end], text))]
    _, field, end = min(found)
    return sorted(tracks, key=lambda side: getattr(tracks[side], field), reverse=end == 0)


def steady(**values):
    return Measurement(**values, duration=60, halves=(Measures(**values),) * 2)


def any_track(chance):
    return steady(
        bpm=chance.choice([None, *[chance.uniform(60, 180)] * 5]),
        loudness_lufs=chance.uniform(-40, -6),
        loudness_range_lu=chance.uniform(0, 20),
        brightness_hz=400 * 2 ** chance.uniform(0, 3),
        bass_share=chance.random(),
        onsets_per_second=2 ** chance.uniform(0, 3.3),
    )


def written(kind, size, count, **questions):
    spec, chance = Design(questions={"types": [kind], "tracks": size, **questions}).question_spec, random.Random(size)
    for number in range(count):
        tracks = {side: any_track(chance) for side in spec.labels}
        for question in GROUP_WRITER.call(Group(Brief(str(number)), spec, tracks)).questions:
            yield question, tracks


def checked(question, tracks):
    case = PairCase([question], {side: Evidence(own) for side, own in tracks.items()}, {}, [question.question])
    return check_pair(case).questions[0]


def scores(question, tracks):
    [verdict] = JUDGE.call(case_of([question], list(tracks.values()), [{}] * len(tracks))).verdicts
    return verdict.correctness, verdict.comparative_validity, verdict.reasoning_quality


def asked(text, answer, kind="short_answer", **fields):
    fields = {"attributes": ["tempo"], "reasoning": "", "claims": []} | fields
    return Question(item_id="q", type=kind, question=text, answer=answer, **fields)


@pytest.mark.parametrize("size", [2, 3, 5])
def test_exactly_one_option_is_true_and_it_is_the_answer(size):
    questions = list(written("multiple_choice", size, 60))
    assert len(questions) > 20
    for question, tracks in questions:
        parts = {option: option.split(", and ") for option in question.options}
        true = [option for option, own in parts.items() if all(ranked(part, tracks)[0] == part[:7] for part in own)]
        assert true == [question.answer]
        assert len(set(question.options)) == 4
        assert len(set(map(len, question.options))) == 1


@pytest.mark.parametrize("size", [3, 4])
def test_orderings_choices_of_a_track_and_yes_or_no_agree_with_the_measurements(size):
    for question, tracks in written("ordering", size, 40):
        assert question.answer == ", ".join(ranked(question.question, tracks))
    for question, tracks in written("short_answer", size, 40):
        assert question.answer == ranked(question.question, tracks)[0]
    answers = Counter()
    for question, tracks in written("yes_no", size, 40):
        assert (question.answer == "yes") == (ranked(question.question, tracks)[0] in question.question)
        answers[question.answer] += 1
    assert min(answers["yes"], answers["no"]) > 10


def test_with_one_attribute_the_options_are_orders():
    questions = list(written("multiple_choice", 3, 60, attributes=["loudness"]))
    assert len(questions) > 10
    for question, tracks in questions:
        assert question.answer == ", ".join(ranked(question.question, tracks))
        assert len(set(question.options)) == 4


@pytest.mark.parametrize(
    ("kind", "size"), [(kind, n) for kind in BUILT_IN_TYPES for n in (2, 3, 5) if n > 2 or kind[0] != "o"]
)
def test_a_true_answer_is_confirmed_and_a_wrong_one_is_caught_by_its_words_alone(kind, size):
    questions = list(written(kind, size, 400 if size == 5 and kind[0] == "o" else 20))[:6]
    assert questions
    for question, tracks in questions:
        found = checked(question, tracks)
        assert (found.evidence, found.flags, scores(question, tracks)) == ("confirmed", [], (5, 5, 5))
        if choices := [own for own in question.choices(size) if own != question.answer]:
            wrong = question.model_copy(update={"answer": choices[-1], "claims": [], "reasoning": ""})
            assert checked(wrong, tracks).evidence == "contradicted"
            assert scores(wrong, tracks)[0] < 5
        if choices and (size > 2 or question.options):
            assert measured_answer(question.form, question.question, question.options, tracks) == question.answer


def test_the_odd_one_out_is_far_from_two_that_are_near():
    spec = Design(questions={"types": ["odd_one_out"], "tracks": 3}).question_spec

    def answers(*tempi):
        tracks = {side: Measures(bpm=bpm) for side, bpm in zip(THREE, tempi, strict=True)}
        return [question.answer for question in GROUP_WRITER.call(Group(Brief("g"), spec, tracks)).questions]

    assert [answers(100, 104, 150), answers(100, 70, 104), answers(80, 110, 150)] == [["Track C"], ["Track B"], []]


def test_an_answer_that_holds_in_only_one_half_loses_points():
    tracks = dict(zip(THREE, (steady(bpm=80), steady(bpm=100), steady(bpm=140)), strict=True))
    question = asked("Which track has the fastest tempo?", "Track C", claims=[])
    slowing = tracks["Track C"].model_copy(update={"halves": (Measures(bpm=140), Measures(bpm=90))})
    assert (scores(question, tracks)[0], scores(question, tracks | {"Track C": slowing})[0]) == (5, 3)


@pytest.mark.parametrize(
    ("form", "question", "answer"),
    [
        ("pick_track", "Which track has the second busiest rhythmic texture?", "Track A"),
        ("pick_track", "Which track has the fastest vocals?", "Track A"),
        ("pick_track", "Which track is faster than Track B?", "Track A"),
        ("pick_track", "Which track is faster than one of the other two?", "Track A"),
        ("pick_track", "Which track differs least in tempo?", "Track A"),
        ("yes_no", "Is Track A not the fastest?", "yes"),
        ("yes_no", "Is Track A faster than Track B or Track C?", "yes"),
        ("ordering", "Order the tracks from the slowest chorus to the fastest.", "Track A, Track B, Track C"),
        ("multiple_choice", "Which statement is false?", "Track A has the fastest tempo"),
        ("multiple_choice", "Which statement is true?", "Track A is faster"),
    ],
)
def test_a_question_that_may_mean_something_else_is_not_read(form, question, answer):
    assert read_answer_claims(form, question, answer, THREE) is None


def test_a_second_true_option_contradicts_the_question():
    tracks = dict(zip(THREE, (steady(bpm=80), steady(bpm=100), steady(bpm=140)), strict=True))
    options = [f"{side} has the {end} tempo" for side, end in [(THREE[2], "fastest"), (THREE[0], "slowest")]]
    question = asked("Which is true?", options[0], "multiple_choice", options=[*options, "Track B is loud in part"])
    assert checked(question, tracks).evidence == "contradicted"


def test_in_another_language_listed_claims_are_checked_and_the_other_checks_say_that_they_did_not_run():
    tracks = dict(zip(THREE, (steady(bpm=80), steady(bpm=100), steady(bpm=140)), strict=True))
    fastest = Claim(measure="tempo", track="Track B", relation="higher_than_other", value=None)
    question = asked("Answer: Welcher Track ist am schnellsten?", "Track B", language="German", claims=[fastest])
    found = checked(question, tracks)

    assert [flag.rule for flag in found.flags] == ["contradicted"]
    assert "higher than Track C's" in found.flags[0].reason
    assert len(found.not_run) == 4
    assert all("reads only English, and did not run on German" in note for note in found.not_run)


def test_options_of_unlike_length_are_flagged_whichever_is_right():
    options = ["A slow waltz", "A fast march", "A calm lullaby", "A lively dance with a sudden change of metre"]
    tracks = dict.fromkeys(THREE)
    for answer in options[2:]:
        found = checked(asked("Which?", answer, "multiple_choice", options=options), tracks)
        assert [flag.rule for flag in found.flags] == ["uneven_options"]
    assert checked(asked("Which?", options[0], "multiple_choice", options=options[:3]), tracks).flags == []


@pytest.mark.slow
@needs_real_music
@pytest.mark.parametrize(
    ("attribute", "before", "after"),
    [
        ("tempo", {"culaire": 0.75, "Vibe": 0.735, "Miedo": 1.33}, {"Vibe": 0.735, "Miedo": 1.33, "culaire": 1.34}),
        ("loudness", {"Vibe": 1, "Miedo": 1, "culaire": 1}, {"culaire": 0.125, "Vibe": 1, "Miedo": 1}),
    ],
)
def test_on_real_music_an_ordering_follows_a_change_of_speed_or_gain(tmp_path, attribute, before, after):
    """The tracks go from the lowest, each with its speed or gain. Unchanged, they have 105, 130 and 87 BPM."""
    design = f'[questions]\ntypes = ["ordering"]\ntracks = 3\nattributes = ["{attribute}"]'
    audio = {name: load(next(SHARED_MUSIC.glob(f"[ja]*/**/*{name}*.[mo]??")))[: 100 * RATE] for name in before}

    for folder, factors in {"before": before, "after": after}.items():
        for name, factor in factors.items():
            changed = (
                resample_poly(audio[name], 200, round(200 * factor)) if attribute == "tempo" else audio[name] * factor
            )
            write_wav(tmp_path / folder / f"{name}.wav", np.clip(changed, -1, 1))
        place = Place(tmp_path / f"{folder} workspace")
        place.build(tmp_path / folder, profile=write_profile(tmp_path, design))
        [(question, answer, ids)] = place.sql("SELECT question, answer, track_ids FROM questions")
        names = dict(place.sql("SELECT track_id, name FROM tracks"))
        order = [names[ids[LABELS.index(side)]] for side in answer.split(", ")]
        assert order[:: 1 if re.search("from the (slowest|lowest|quietest)", question) else -1] == list(factors)
