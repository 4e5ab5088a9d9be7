"""Very fast pieces come out right or unsure, and an unsure tempo or key is among the possible ones."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from mtqa.audio import rhythm, spectra
from mtqa.audio.decode import RATE, load
from mtqa.audio.measure import measure
from mtqa.audio.synthesis import Piece, render, render_parts
from tests.support.music import SHARED_MUSIC, needs_real_music, tone

PLAIN = Piece(120, "C major", "reedy", 2, 0, -22, 0)
QUAVERS, RIDE = np.arange(0, 4, 0.5), (0, 1, 5 / 3, 2, 3, 11 / 3)
# Each pattern gives the beats of a bar on which the kick, the snare and the hi-hat fall.
PATTERNS = {
    "punk": ((0, 2, 2.5), (1, 3), QUAVERS),
    "d-beat": ((0, 1.5, 2.5), (1, 3), range(4)),
    "drum and bass": ((0, 2.5), (1, 3), QUAVERS),
    "blast beat": (range(4), QUAVERS[1::2], range(4)),
    "swing": (range(4), (), RIDE),
    "house": (range(4), (1, 3), QUAVERS[1::2]),
}


def drummed_tempo(pattern, bpm, beats_per_bar=4):
    """Return the estimate for ten seconds of a drum pattern."""
    time = np.arange(RATE // 5) / RATE
    noise = np.random.default_rng(0).uniform(-1, 1, len(time) + 1)
    kick = np.sin(2 * np.pi * (50 * time + 2 * (1 - np.exp(-40 * time)))) * np.exp(-22 * time)
    snare = 0.4 * (noise[1:] + noise[:-1]) * np.exp(-28 * time)
    hat = 0.2 * np.diff(noise) * np.exp(-80 * time)
    mix = np.zeros(14 * RATE, np.float32)
    for sound, beats in zip((kick, snare, hat), pattern, strict=True):
        for beat in (beats_per_bar * bar + beat for bar in range(bpm // (6 * beats_per_bar) + 1) for beat in beats):
            start = round(beat * 60 / bpm * RATE)
            mix[start : start + len(sound)] += sound
    bands = spectra.band_levels(mix[: 10 * RATE])
    return rhythm.tempo(bands, rhythm.onset_curve(bands))


def allows(found, possible, bpm):
    """Return whether the sure tempo is `bpm`, or, if there is none, whether a possible tempo is."""
    return pytest.approx(bpm, rel=0.03) in ([found] if found else possible)


def sped_up(samples, ratio):
    return signal.resample_poly(samples, 100, round(100 * ratio)).astype(np.float32)


@pytest.mark.parametrize("bpm", [170, 205, 240, 290])
@pytest.mark.parametrize("style", ["punk", "d-beat", "drum and bass", "blast beat", "swing"])
def test_fast_drums_get_their_own_tempo_or_have_it_among_the_possible_ones(style, bpm):
    found = drummed_tempo(PATTERNS[style], bpm)
    assert allows(found.bpm, found.possible, bpm)


@pytest.mark.parametrize("style", ["house", "punk", "drum and bass"])
def test_the_same_drums_at_a_moderate_tempo_are_sure(style):
    assert drummed_tempo(PATTERNS[style], 124) == rhythm.Tempo(pytest.approx(124, rel=0.01))


def test_fast_quavers_that_are_accented_in_threes_do_not_get_two_thirds_of_their_tempo():
    found = drummed_tempo(((0, 1.5, 2), (1.5,), QUAVERS[:6]), 160, beats_per_bar=3)
    assert allows(found.bpm, found.possible, 160)


@pytest.mark.slow
@pytest.mark.parametrize("bpm", [220, 260, 300])
@pytest.mark.parametrize(("timbre", "notes_per_beat"), [("mellow", 1), ("buzzy", 2), ("reedy", 3), ("hollow", 4)])
def test_a_very_fast_band_is_unsure_between_its_tempo_and_the_half(bpm, timbre, notes_per_beat):
    found = measure(render(replace(PLAIN, bpm=bpm, timbre=timbre, notes_per_beat=notes_per_beat)))
    assert found.bpm is None
    assert allows(None, found.possible_bpm, bpm)
    assert allows(None, found.possible_bpm, bpm / 2)


def test_a_sure_measurement_and_a_sound_with_no_beat_or_scale_store_no_possible_values():
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * RATE).astype(np.float32)
    for samples in (render(PLAIN)[: 10 * RATE], noise):
        assert "possible" not in measure(samples).model_dump_json()
    assert measure(tone(10, 10)).possible_bpm == ()


def test_no_tempo_is_ruled_out_if_a_half_has_another_pulse():
    whole = rhythm.Tempo(possible=(45, 90, 180))
    assert rhythm.possible_throughout(whole, [rhythm.Tempo(181), rhythm.Tempo()]) == (45, 90, 180)
    assert rhythm.possible_throughout(whole, [whole, rhythm.Tempo(possible=(55, 110, 220))]) == ()


def test_chords_that_suit_a_key_and_its_relative_leave_both_possible_and_rule_out_distant_keys():
    found = measure(0.2 * sum(render_parts(PLAIN, 24, (5, 5, 0, 4), seed=1).values()).astype(np.float32))
    assert found.key is None
    assert {"C major", "A minor"} <= set(found.possible_keys)
    assert not {"D major", "Eb major", "F# minor", "B minor"} & set(found.possible_keys)


@pytest.mark.slow
@needs_real_music
@pytest.mark.parametrize(
    ("file", "bpm", "ratio"),
    [
        ("labelled/instrumental/George Street Shuffle - Kevin MacLeod.ogg", 153, 1.5),
        ("labelled/instrumental/Backbay Lounge - Kevin MacLeod.ogg", 120, 2),
        ("music/tempo/chaos_god.ogg", 170, 1.3),
        ("music/tempo/internal_degeneration.ogg", 190, 1.2),
    ],
)
def test_real_swing_and_metal_that_are_sped_up_do_not_get_half_their_tempo(file, bpm, ratio):
    found = measure(sped_up(load(SHARED_MUSIC.parent / file), ratio))
    assert allows(found.bpm, found.possible_bpm, bpm * ratio)
