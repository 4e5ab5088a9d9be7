"""The rules by which each ear turns its model's output, or a library's labels, into observations."""

import numpy as np
import pytest

from mtqa.audio.windows import load_windows, window_starts
from mtqa.checks.audio import tagger
from mtqa.checks.audio.listening_judge import read_grade
from mtqa.checks.captions import caption_evidence
from mtqa.errors import InputError
from mtqa.providers.classifier import sounds_of_label
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.observations import TagScores
from mtqa.schemas.profile import load_profile
from mtqa.schemas.tracks import Caption
from tests.support.ears import VERSE, labelled, transcribed
from tests.support.music import CODECS, encode, tone

LONG_VERSE = f"{VERSE} while seven herons stood around debating supper"


@pytest.mark.parametrize(
    ("texts", "options", "has_voice", "languages"),
    [
        ((VERSE, VERSE, ""), {}, True, ("en",)),
        ((VERSE, VERSE, ""), {"language": "jw"}, True, ("jv",)),  # Whisper's own code for Javanese
        ((VERSE, VERSE, ""), {"chance": 0.7}, True, ()),
        ((VERSE, VERSE, VERSE), {"score": -1.2}, False, ()),
        (("Thanks for watching, and see you next time", "you", "[Music]"), {}, None, ()),
        ((LONG_VERSE, "you", "[Music]"), {}, True, ("en",)),
        ((VERSE,), {}, True, ("en",)),
        (("(soft piano music plays in the background)",) * 3, {}, False, ()),
        (("one two three four five " * 12,) * 3, {}, False, ()),
        (("川沿いを歩いて海へ向かう船を数えていた",) * 2, {"language": "ja"}, True, ("ja",)),
    ],
)
def test_a_voice_needs_real_words_and_a_language_needs_a_voice(texts, options, has_voice, languages):
    heard = transcribed(*texts, **options)["singing"]
    assert (heard.sounds["vocals"].is_present, heard.languages) == (has_voice, languages)


@pytest.mark.parametrize(
    ("duration", "starts"), [(4, [0]), (40, [5]), (60, [0, 30]), (100, [1.67, 35, 68.33]), (400, [85, 185, 285])]
)
def test_windows_are_spread_over_a_track_and_do_not_overlap(duration, starts):
    assert window_starts(duration, 30, 3) == pytest.approx(starts, abs=0.01)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_window_is_the_audio_at_its_place_in_every_format(tmp_path, suffix):
    file = encode(tmp_path / f"steps{suffix}", np.concatenate([tone(10 * n, 2, 48_000) for n in range(3)]))
    windows = load_windows(file, [0, 2.5, 4.5], 1)
    assert [int(np.abs(np.fft.rfft(window)).argmax()) for window in windows] == pytest.approx([110, 240, 370], abs=1)


@pytest.mark.parametrize(
    ("label", "sounds"),
    [
        ("Violin, fiddle", {"violin"}),
        ("Female singing", {"female vocals"}),
        ("Hip hop music", {"hip-hop"}),
        ("instrument---electricguitar", {"electric guitar"}),
        ("Vehicle horn, car horn, honking", set()),
        ("Bass drum", set()),
        ("Singing bowl", set()),
    ],
)
def test_a_classifiers_label_is_matched_as_a_whole(label, sounds):
    assert sounds_of_label(label) == sounds


def precise(with_piano, without_piano, labelled_with="piano", count=25):
    scores = {f"with {n}": with_piano for n in range(count)} | {f"without {n}": without_piano for n in range(count)}
    verdicts = {i: tagger.verdicts_of(TagScores(scores={"piano": s}), tagger.Tagger()) for i, s in scores.items()}
    labels = {i: labelled(labelled_with if i.startswith("with ") else "flute")["labels"] for i in scores}
    return {is_present for name, is_present in tagger.precise_verdicts(verdicts, labels, 0.85) if name == "piano"}


def test_a_tagger_may_reject_only_where_the_librarys_labels_show_it_precise():
    assert precise(0.9, 0.001) == {True, False}
    assert precise(0.9, 0.001, count=10) == set()  # too few tracks to tell
    assert precise(0.9, 0.9) == {False}  # It hears a piano everywhere, so only its silence would mean something.
    assert precise(0.001, 0.001) == set()
    assert precise(0.9, 0.001, labelled_with="jazz") == set()


@pytest.mark.parametrize(
    ("reply", "grade"),
    [
        ("4", 4),
        ("**Grade: 2/5**", 2),
        ("On a scale of 1 to 5, I give it 5.", 5),
        ("5: Every part is true, in 4/4.", 5),
        ("<think>2 or 3?</think>3", 3),
        ("2 or 3", None),
        ("10", None),
        ("It is true.", None),
    ],
)
def test_a_grade_is_read_only_if_the_reply_gives_exactly_one(reply, grade):
    assert read_grade(reply) == grade


@pytest.mark.parametrize(
    ("measured", "label", "stated", "status"),
    [
        (None, 100, 100, "confirmed"),
        (None, 100, 130, "contradicted"),
        (140, 70, 70, "confirmed"),
        (140, 70, 140, "not_checkable"),
        (100, 130, 100, "doubted"),
        (100, 130, 130, "doubted"),
    ],
)
def test_a_labelled_tempo_decides_unless_a_sure_measurement_says_otherwise(measured, label, stated, status):
    measurement = Measurement(bpm=measured, duration=60, halves=(Measures(), Measures()))
    [found] = caption_evidence(
        Caption(caption=f"It moves at {stated} BPM."), measurement, labelled(bpm=label)
    ).caption.findings
    assert (found.status, found.ear) == (status, "labels")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[checks.whisper]", "The ears are labels, listening_judge, singing, tagger"),
        ("[checks.singin]", r"\[checks\] singin is not a known name\. Did you mean singing\?"),
        ("[checks]\ncorrect_caption = true", "Did you mean correct_captions"),
        ('[checks]\ncorrect_captions = "yes"', "correct_captions must be true or false"),
        ('[checks]\nsinging = "base"', "must be true, false or a table"),
        ('[checks.singing]\nmodle = "x"', r"\[checks\.singing\] modle is not a known name\. Did you mean model\?"),
        ("[checks.tagger]\nabsent_below = 0.9", "absent_below must not be higher than present_above"),
        ("[checks.listening_judge]", r"\[checks\.listening_judge\] model is missing"),
        ('[checks.listening_judge]\nmaker = "random"', "there is no maker 'random'"),
        ('[checks]\nreject_doubted = ["whisper"]', "'whisper', which is not an ear"),
    ],
)
def test_a_mistake_in_the_checks_section_is_named(profile, text, message):
    with pytest.raises(InputError, match=rf"own\.toml: .*{message}"):
        load_profile(str(profile(text)))


def test_a_profile_changes_and_turns_off_the_ears_that_it_extends(profile, tmp_path):
    profile('[checks]\ncorrect_captions = true\n[checks.singing]\nmodel = "./mine"\n[checks.tagger]')
    (child := tmp_path / "sub" / "child.toml").parent.mkdir()
    child.write_text('extends = "../own.toml"\n[checks]\ntagger = false\n[checks.singing]\ndevice = "cpu"')
    checks = load_profile(str(child)).checks
    assert checks.correct_captions
    assert checks.tables == {"singing": {"model": str(tmp_path / "mine"), "device": "cpu"}}
    assert "checks" not in load_profile("verified").model_dump()
