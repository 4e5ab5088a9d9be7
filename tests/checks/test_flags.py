"""One question's claims against the audio, and the shortcuts in its words."""

from pathlib import Path

import pytest

from mtqa.checks.check import Evidence
from mtqa.checks.questions import names, wording
from mtqa.checks.questions.claims import check_question
from mtqa.checks.values import check_caption
from mtqa.rules.question_parser import read_question
from mtqa.rules.statement_parser import read_statements
from mtqa.rules.wording import OTHER_MODE, SAME_MODE, WORDING
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.questions import SIDES, Claim, Draft
from mtqa.schemas.tracks import Track

FASTER = "Is Track A faster than Track B?"


def track(caption="", **values):
    measured, said = Measurement(duration=200, halves=(Measures(), Measures()), **values), read_statements(caption)
    return Evidence(measured, said, check_caption(said, measured))


def draft(question, answer="yes", attribute="tempo", claims=(), reasoning=""):
    kind = "yes_no" if answer in ("yes", "no") else "short_answer" if answer in SIDES else "sentence"
    claims = [Claim(measure=m, track=f"Track {side}", relation=r, value=v) for m, side, r, v in claims]
    return Draft(
        type=kind, attributes=[attribute], question=question, answer=answer, reasoning=reasoning, claims=claims
    )


def checked(question, a, b):
    findings, flags = check_question(question, dict(zip(SIDES, (a, b), strict=True)))
    return [finding.status for finding in findings], sorted({flag.rule for flag in flags})


@pytest.mark.parametrize(
    ("answer", "a", "b", "status", "rules"),
    [
        ("yes", track(bpm=140), track(bpm=100), "confirmed", []),
        ("yes", track(bpm=100), track(bpm=140), "contradicted", ["contradicted"]),
        ("yes", track(bpm=100), track(bpm=100), "contradicted", ["contradicted"]),
        ("no", track(bpm=100), track(bpm=100), "confirmed", []),
        ("yes", track(), track(bpm=140), "not_checkable", []),
        ("yes", track("160 BPM", bpm=80), track(bpm=120), "not_checkable", ["ambiguous"]),
        ("no", track("160 BPM", bpm=80), track(bpm=120), "not_checkable", ["ambiguous"]),
        ("yes", track("160 BPM", bpm=80), track("120 BPM"), "not_checkable", ["ambiguous"]),
        ("yes", track("240 BPM", bpm=120), track(bpm=80), "confirmed", []),  # under either reading
        ("yes", track("150 BPM", bpm=100), track("120 BPM"), "not_checkable", ["caption_contradicted"]),
        ("yes", track("150 BPM", bpm=120), track(bpm=80), "confirmed", []),  # the audio vouches for it
        ("yes", track("Duration: 9 s. In D major.", bpm=120, key="A minor"), track(), "not_checkable", []),
    ],
)
@pytest.mark.parametrize("is_declared", [True, False])
def test_a_comparison_of_tempi_is_checked_whether_or_not_its_writer_declares_it(
    answer, a, b, status, rules, is_declared
):
    claims = [("tempo", "A", "higher_than_other", None)] * (is_declared and answer == "yes")
    assert checked(draft(FASTER, answer, claims=claims), a, b) == ([status], rules)


@pytest.mark.parametrize(
    ("question", "a", "statuses", "rules"),
    [
        (
            draft("Which track is in a major key?", "Track A", "key"),
            track("in C major", key="A minor"),
            ["not_checkable"],
            ["ambiguous"],
        ),
        (
            draft("Which track is in a major key?", "Track A", "key"),
            track("in E major", key="A minor"),
            ["contradicted"],
            ["caption_contradicted", "contradicted"],
        ),
        (draft(SAME_MODE[0], "no", "key"), track("in C major", key="A minor"), ["not_checkable"], ["ambiguous"]),
        (
            draft("Do both tracks share the same key?", "no", "key"),
            track("in C major", key="A minor"),
            ["confirmed"],
            [],
        ),
        (
            draft("Compare them.", "Track A is at 160 BPM, while Track B is in D minor."),
            track(bpm=80),
            ["not_checkable", "confirmed"],
            ["ambiguous"],
        ),
        (draft("Compare them.", "Track A is faster than Track B (140 BPM vs 60 BPM)."), track(bpm=140), [], []),
        (
            draft("Is Track A sadder than Track B?", "yes", "mood", reasoning="Track A is at 60 BPM."),
            track(bpm=120),
            ["not_checkable"],
            [],
        ),
        (
            draft("Is Track A sadder than Track B?", "yes", "mood", reasoning="Track A is at 90 BPM."),
            track(bpm=120),
            ["contradicted"],
            ["contradicted"],
        ),
        (draft("Which track has the darker tone?", "Track A", "mood"), track(brightness_hz=3000), [], []),
        (
            draft("Which track has the darker tone?", "Track A", "brightness"),
            track(brightness_hz=3000),
            ["contradicted"],
            ["contradicted"],
        ),
        (
            draft("Which track has the darker tone?", "Track A", "brightness"),
            track(brightness_hz=1020),
            ["not_checkable"],
            [],
        ),
        (
            draft(
                "Which is it?",
                "Track A",
                "loudness",
                [("loudness", "A", "is", "very loud"), ("duration", "A", "is", "3:20")],
            ),
            track(loudness_lufs=-9),
            ["not_checkable", "confirmed"],
            [],
        ),
    ],
)
def test_keys_values_and_scales_are_checked(question, a, statuses, rules):
    assert checked(question, a, track(bpm=60, key="D minor", brightness_hz=1000)) == (statuses, rules)


HIGHER, DIFFERS = [("tempo", "A", "higher_than_other", None)], [("mode", "A", "differs_from_other", None)]


@pytest.mark.parametrize(
    ("question", "rule"),
    [
        (draft("?", "Track A (150 BPM) is much faster than Track B (80 BPM).", claims=HIGHER), "caption_contradicted"),
        (draft("Is Track A more than 40 BPM faster than Track B?", claims=HIGHER), "caption_contradicted"),
        (draft("Which is in a major key, and so happier?", "Track A", "key", DIFFERS), "caption_contradicted"),
        (draft("Is Track A in a major key and Track B in a minor key?", attribute="key"), "contradicted"),
        (draft("Is Track A at 150 BPM while Track B is at 80 BPM?"), "contradicted"),
        (draft("?", "Track A is slower, while Track B is sadder."), "contradicted"),
        (draft("?", "Track A is a disco-like track at 150 BPM, while Track B is not."), "contradicted"),
        (draft("Which has the faster tempo and a more driving beat?", "Track B", claims=HIGHER), "contradicted"),
        (draft("Are both tracks at about 110 BPM?"), "contradicted"),
    ],
)
def test_a_captions_mistake_never_becomes_a_gold_answer(question, rule):
    a, b = track("150 BPM, in E major", bpm=120, key="A minor"), track("80 BPM", bpm=100, key="D major")
    assert rule in checked(question, a, b)[1]


def test_not_both_is_wrong_only_where_each_holds():
    question = draft("Are both tracks in a minor key?", "no", "key")
    assert checked(question, track(key="A minor"), track(key="D minor"))[1] == ["contradicted"]
    assert checked(question, track(key="A minor"), track(key="D major"))[1] == []


def test_every_offline_wording_is_read_as_it_is_meant():
    for measure, words in WORDING.items():
        for pole, relation in ((words.more, "higher_than_other"), (words.less, "lower_than_other")):
            found = [read_question("yes_no", text.format(x="Track B", y="Track A")) for text in pole.yes_no]
            assert {(a.measure, a.relation, a.subjects) for a in found} == {(measure, relation, ("Track B",))}
            found = [read_question("pick_track", text) for text in pole.which]
            assert {(a.measure, a.relation) for a in found} == {(measure, relation)}
    relations = [read_question("yes_no", text).relation for text in (*SAME_MODE, *OTHER_MODE)]
    assert relations == ["same_as_other"] * 2 + ["differs_from_other"] * 2


@pytest.mark.parametrize(
    "question",
    [
        "Does Track A have faster vocals than Track B?",
        "Is Track A faster and louder than Track B?",
        "Is Track A not faster than Track B?",
        "Is Track A at least 20 BPM faster than Track B?",
        "Do both tracks have a similar tempo?",
        "Does Track A have a longer intro than Track B?",
    ],
)
def test_a_question_that_asks_more_than_a_measurement_is_not_read(question):
    assert read_question("yes_no", question) is None


@pytest.mark.parametrize(
    ("known", "question", "found"),
    [
        ({"name": "rnb_10Days"}, "Is rnb_10Days faster?", "rnb_10Days"),
        ({"title": "Veränderung"}, "Is Veranderung faster than Track B?", "Veränderung"),
        ({"name": "03 - Los Rombos - Fantasma (Live Mix)"}, "Is the los rombos track faster?", "Los Rombos"),
        ({"artist": "doromusis"}, "Is the track by doromusis faster?", "doromusis"),
        ({"name": "rnb_10Days"}, "Is 10Days faster?", "10Days"),
        ({"title": "Latin", "artist": "A Minor"}, "Which has a Latin groove, in A minor?", None),
        ({"title": "夜空"}, "Is 夜空 faster?", "夜空"),
        ({"title": "Slow Dance"}, "Is Slow Dance quieter than Track B?", "Slow Dance"),
        ({"title": "Energy"}, 'Is "energy" the faster one?', "Energy"),
        ({"title": "Energy", "name": "bass"}, "Which track has more energy in the bass?", None),
        ({"title": "Which", "artist": "The Beat"}, "Which track has the beat that is faster?", None),
        ({"title": "Track A", "name": "120"}, "Is Track A at 120 BPM?", None),
        ({"title": "Rain"}, "Is Track A more restrained, like rain?", None),
    ],
)
def test_a_name_is_found_and_an_ordinary_word_is_not(known, question, found):
    own = Track(**{"track_id": "0", "name": "x", "path": Path("x.mp3")} | known)
    assert names.mentioned(question, names.names_of(own)) == found


@pytest.mark.parametrize(
    ("question", "answer", "is_given_away"),
    [
        ("Which track, like Track A, has drums?", "Track A", True),
        ("Which is faster, the energetic Track A (a sprint) or Track B?", "Track A", True),
        ("Does the louder Track A stand out against Track B?", "yes", True),
        ("Given that Track A has drums and Track B none, is it more driving?", "yes", True),
        ("Track A is faster than Track B, isn’t it?", "yes", True),
        ("Explain why Track A is faster than Track B.", "Track A is faster, whereas Track B is not faster.", True),
        ("Which is faster, Track A or Track B?", "Track A", False),
        ("Which is faster, Track A (the first clip) or B?", "Track A", False),
        ("Which track has the faster tempo: Track A or Track B?", "Track A", False),
        ("Is the guitar more prominent in Track A than in Track B?", "no", False),
        (SAME_MODE[1], "yes", False),
        ("Compare Track A and Track B in terms of tempo.", "Track A has a faster tempo, and Track B a slower.", False),
    ],
)
def test_wording_that_gives_the_answer_away_is_flagged(question, answer, is_given_away):
    assert bool(list(wording.give_aways(draft(question, answer)))) == is_given_away


@pytest.mark.parametrize(
    ("one", "another", "rules"),
    [
        (draft(FASTER), draft("Which track is slower?", "Track B", "rhythm"), ["repeats"]),
        (
            draft("Is the piano more prominent in Track A than Track B?", "no", "instrumentation"),
            draft("Which track has the more prominent piano?", "Track B", "production"),
            ["repeats"],
        ),
        (
            draft("Is the piano more prominent in Track A than Track B?", "no", "instrumentation"),
            draft("Which track has more prominent drums?", "Track B", "instrumentation"),
            [],
        ),
        (draft(FASTER), draft("How do they differ in pace?", "They do."), ["overlaps"]),
    ],
)
def test_questions_that_repeat_each_other_are_flagged(one, another, rules):
    assert [(place, flag.rule) for place, flag in wording.repeats([one, another])] == [(1, rule) for rule in rules]
