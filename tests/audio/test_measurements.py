"""The measurements, against known values."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pyloudnorm
import pytest

from mtqa.audio.decode import RATE
from mtqa.audio.measure import measure, measure_file
from mtqa.audio.synthesis import Piece, render
from mtqa.demo_library.pieces import PIECES
from tests.support.music import SHARED_MUSIC, needs_real_music, tone

PLAIN = Piece(120, "C major", "reedy", 2, 0, -22, 0)
NOISE = np.random.default_rng(0).normal(0, 0.1, 20 * RATE).astype(np.float32)


@pytest.fixture(scope="module")
def measured(demo):
    return {
        piece: measure_file(file) for piece, file in zip(PIECES, sorted(demo.root.glob("library/*.wav")), strict=True)
    }


def test_the_demos_tempi_and_keys_are_right_or_unsure_and_mostly_right(measured):
    tempi = {piece: found.bpm for piece, found in measured.items() if found.bpm}
    keys = {piece: found.key for piece, found in measured.items() if found.key}
    assert tempi == {piece: pytest.approx(piece.bpm, rel=0.01) for piece in tempi}
    assert keys == {piece: piece.key for piece in keys}
    assert min(len(tempi), len(keys)) >= 14


def test_the_demos_note_rates_and_swells_are_found(measured):
    for piece, found in measured.items():
        assert found.onsets_per_second == pytest.approx(piece.bpm / 60 * piece.notes_per_beat, rel=0.07)
        assert found.loudness_range_lu == pytest.approx(piece.swell_db, abs=2.5)


@pytest.mark.parametrize("piece", PIECES[::3])
def test_loudness_agrees_with_pyloudnorm(piece):
    samples = render(piece)
    assert measure(samples).loudness_lufs == pytest.approx(pyloudnorm.Meter(RATE).integrated_loudness(samples), abs=0.4)


def test_brightness_and_bass_weight_follow_the_timbre_and_the_mix():
    timbres = [measure(render(replace(PLAIN, timbre=timbre))) for timbre in ("mellow", "hollow", "reedy", "buzzy")]
    mixes = [measure(render(replace(PLAIN, bass_db=bass))) for bass in (-12, -4, 4)]
    assert all(a.brightness_hz < b.brightness_hz for a, b in itertools.pairwise(timbres))
    assert all(a.bass_share + 0.15 < b.bass_share for a, b in itertools.pairwise(mixes))

    time = np.arange(5 * RATE) / RATE
    two_tones = measure(
        (0.2 * np.sin(2 * np.pi * 80 * time) + 0.2 * np.sin(2 * np.pi * 2000 * time)).astype(np.float32)
    )
    assert (two_tones.bass_share, two_tones.brightness_hz) == pytest.approx((0.5, 1040), rel=0.03)


def test_only_loudness_depends_on_the_level():
    loud, quiet = measure(render(PLAIN)).whole(), measure(render(PLAIN) / 10).whole()
    assert dict(quiet) == pytest.approx(dict(loud) | {"loudness_lufs": loud.loudness_lufs - 20}, abs=0.11)


@pytest.mark.parametrize("samples", [NOISE, tone(10, 20), render(PLAIN)[: 4 * RATE]], ids=["noise", "drone", "snippet"])
def test_without_a_beat_or_a_scale_or_enough_time_it_is_unsure(samples):
    found = measure(samples)
    assert (found.bpm, found.key) == (None, None)


def test_a_sound_without_attacks_has_no_rhythmic_density():
    assert measure(NOISE).onsets_per_second is measure(tone(10, 20)).onsets_per_second is None


@pytest.mark.parametrize("bpm", [58, 66, 70, 152, 168, 184, 200])
@pytest.mark.parametrize("notes_per_beat", [1, 2])
def test_very_slow_and_very_fast_pieces_never_get_half_or_double_their_tempo(bpm, notes_per_beat):
    found = measure(render(replace(PLAIN, bpm=bpm, notes_per_beat=notes_per_beat))).bpm
    may_be_unsure = bpm not in (152, 168)
    assert (found is None and may_be_unsure) or found == pytest.approx(bpm, rel=0.02)


def test_each_half_is_measured_on_its_own():
    first, second = render(replace(PLAIN, bpm=104)), render(replace(PLAIN, bpm=136, key="F# minor", level_db=-32))
    halves = measure(np.concatenate([first[: 24 * RATE], second[: 24 * RATE]])).halves
    assert [(round(half.bpm), half.key) for half in halves] == [(104, "C major"), (136, "F# minor")]
    assert halves[0].loudness_lufs - halves[1].loudness_lufs == pytest.approx(10, abs=1)


@pytest.mark.slow
@needs_real_music
def test_real_tempi_are_in_the_right_order():
    truth = json.loads((SHARED_MUSIC / "tempo.json").read_text())
    given = {name: bpm for name in truth if (bpm := measure_file(SHARED_MUSIC / "tempo" / name).bpm)}
    pairs = [(a, b) for a, b in itertools.permutations(given, 2) if truth[a] > 1.15 * truth[b]]
    assert len(given) >= len(truth) / 3
    assert sum(given[a] <= given[b] for a, b in pairs) <= 0.05 * len(pairs)
