"""Changing a real recording moves its measurements, and the offline answers, as physics says."""

import numpy as np
import pyloudnorm
import pytest
from scipy import signal

from mtqa.audio.decode import RATE, load
from mtqa.audio.measure import measure
from mtqa.libraries.walk import audio_files
from mtqa.questions.brief import Brief
from mtqa.rules.question_parser import read_question
from mtqa.rules.writer import WRITER
from tests.support.music import SHARED_MUSIC, needs_real_music

pytestmark = needs_real_music
MAJOR_THIRD = 2 ** (4 / 12)


def filtered(samples, hertz, kind):
    return signal.sosfilt(signal.butter(4, hertz, kind, fs=RATE, output="sos"), samples).astype(np.float32)


def sped_up(samples, ratio):
    return signal.resample_poly(samples, 1000, round(1000 * ratio)).astype(np.float32)


@pytest.fixture(scope="module")
def song():
    return load(next(SHARED_MUSIC.glob("jamendo/mp3/*_saru.mp3")))


def test_gain_moves_only_the_loudness(song):
    before, after = measure(song).whole(), measure(song / 4).whole()
    assert dict(after) == pytest.approx(dict(before) | {"loudness_lufs": before.loudness_lufs - 12.04}, abs=0.11)


def test_speed_moves_the_tempo_the_length_and_the_brightness_by_its_ratio(song):
    dull = filtered(song, 5000, "lowpass")  # so that nothing is pushed past what 16 kHz holds
    before, after = measure(dull), measure(sped_up(dull, MAJOR_THIRD))
    ratios = after.bpm / before.bpm, before.duration / after.duration, after.brightness_hz / before.brightness_hz
    assert ratios == pytest.approx([MAJOR_THIRD] * 3, rel=0.03)


def test_speed_transposes_the_key():
    samples = load(SHARED_MUSIC / "assorted" / "Karissa_Hobbs_-_Lets_Go_Fishin.ogg")
    assert (measure(samples).key, measure(sped_up(samples, 2 ** (2 / 12))).key) == ("Bb major", "C major")


def test_filters_move_the_brightness_and_the_bass_and_leave_the_tempo(song):
    plain, dull, thin = map(measure, (song, filtered(song, 1500, "lowpass"), filtered(song, 300, "highpass")))
    assert dull.brightness_hz < 0.6 * plain.brightness_hz < 0.6 * thin.brightness_hz
    assert thin.bass_share < 0.02 < plain.bass_share < dull.bass_share
    assert max(dull.loudness_lufs, thin.loudness_lufs) < plain.loudness_lufs
    assert {found.bpm and round(found.bpm) for found in (dull, thin)} <= {round(plain.bpm), None}


@pytest.mark.parametrize(
    ("change", "is_higher"),
    [
        (lambda x: filtered(x, 1500, "lowpass") / 4, {"loudness": False, "brightness": False}),
        (lambda x: filtered(x, 300, "highpass") * 4, {"loudness": True, "brightness": True, "bass_weight": False}),
        (lambda x: sped_up(x, MAJOR_THIRD) / 4, {"loudness": False, "tempo": True}),
    ],
    ids=["quieter and duller", "louder and thinner", "quieter and faster"],
)
def test_the_offline_answers_follow_the_change(song, change, is_higher):
    changed, plain, asked_about = measure(change(song)).whole(), measure(song).whole(), set()
    for number in range(40):
        for question in WRITER.call((Brief(str(number)), changed, plain)).questions[:2]:
            [(claim, is_affirmed)] = read_question(question.form, question.question).claims(question.answer)
            if claim.measure in is_higher:
                says_higher = ((claim.track == "Track A") == (claim.relation == "higher_than_other")) == is_affirmed
                assert says_higher == is_higher[claim.measure], question
                asked_about.add(claim.measure)
    assert len(asked_about) >= 2


@pytest.mark.slow
def test_loudness_agrees_with_an_independent_meter_on_every_recording():
    for file in audio_files(SHARED_MUSIC, None):
        samples = load(file)
        expected = pyloudnorm.Meter(RATE).integrated_loudness(samples)
        assert measure(samples).loudness_lufs == pytest.approx(expected, abs=0.5), file
