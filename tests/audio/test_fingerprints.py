"""Fingerprints spare most comparisons of audio, and hide no copy from them."""

import random
from itertools import combinations

import duckdb
import numpy as np
import pytest

from mtqa.audio import likeness, spectra
from mtqa.audio.decode import RATE, load
from mtqa.audio.fingerprint import fingerprint, may_match, unpack
from tests.support.music import SHARED_MUSIC, captioned_library, needs_real_music, tone, write_wav


def peaks(samples):
    return unpack(fingerprint(spectra.slow_frames(samples.astype(np.float32))))


def notes(seed, seconds):
    chance, time = np.random.default_rng(seed), np.arange(RATE // 4) / RATE
    return (
        0.3 * (np.sin(2 * np.pi * chance.uniform(60, 1900, (round(4 * seconds), 1)) * time) * np.exp(-9 * time)).ravel()
    )


@pytest.mark.parametrize(("seconds", "padding"), [(3, 0.05), (30, 1.234), (200, 4.95)])
@pytest.mark.parametrize("kind", ["notes", "noise"])
def test_a_quieter_inverted_and_later_copy_may_match_and_other_audio_may_not(kind, seconds, padding):
    def audio(seed):
        return notes(seed, seconds) if kind == "notes" else np.random.default_rng(seed).normal(0, 0.1, seconds * RATE)

    silence = np.zeros(round(padding * RATE))
    original = peaks(audio(0))
    for copy in (np.concatenate([silence, -0.01 * audio(0)]), np.concatenate([audio(0), silence])):
        assert may_match(original, peaks(copy))
        assert may_match(peaks(copy), original)
    assert not may_match(original, peaks(audio(1)))


def test_a_copy_with_one_other_or_silent_passage_may_match():
    original, edited, paused = notes(0, 120), notes(0, 120), notes(0, 120)
    edited[50 * RATE : 70 * RATE], paused[45 * RATE : 75 * RATE] = notes(1, 20), 0
    assert may_match(peaks(original), peaks(edited))
    assert may_match(peaks(paused), peaks(paused))


def test_a_fingerprint_does_not_grow_with_the_track():
    sizes = [len(fingerprint(spectra.slow_frames(tone(0, seconds))).rows) for seconds in (200, 600)]
    assert sizes[0] == sizes[1] < 20_000


@pytest.mark.slow
@needs_real_music
def test_on_real_clips_whatever_correlates_may_match_and_little_else(tmp_path):
    songs, chance = [load(file) for file in sorted((SHARED_MUSIC / "jamendo").rglob("*.mp3"))], random.Random(0)
    clips = [song[(start := chance.randrange(20, 90) * RATE) : start + 11 * RATE] for song in songs * 3]
    clips = [0.1 * clip / clip.std() for clip in clips]
    found = 0
    for clip, other in zip(clips, [*clips[1:], clips[0]], strict=True):
        shift = chance.randrange(RATE)
        two = clip[: 10 * RATE], (clip + chance.uniform(0.6, 1.1) * other)[shift : shift + 10 * RATE]
        files = tuple(write_wav(tmp_path / f"{number}.wav", own) for number, own in enumerate(two))
        if likeness.likeness(files).correlation >= likeness.MIN_CORRELATION:
            found += 1
            assert may_match(*map(peaks, two))
    assert found > 15
    assert sum(may_match(*two) for two in combinations(map(peaks, clips[:10]), 2)) <= 4  # of 45


@pytest.mark.slow
def test_different_tracks_are_decoded_only_once_and_those_of_an_older_release_once_more(
    workspace, tmp_path, monkeypatch
):
    def results():
        return dict(workspace.sql("SELECT stage, count(*) FROM results GROUP BY 1"))

    monkeypatch.setattr("mtqa.pairing.duplicates.MIN_SECONDS_FOR_WORKERS", 10)
    library = captioned_library(tmp_path, 8)
    workspace.build(library, dry_run=True)
    assert (results()["fingerprint v1"], results().get("likeness v1")) == (8, None)
    assert results()["screening by fingerprint v1"] > 4

    with duckdb.connect(workspace.root / "mtqa.duckdb") as store:
        store.execute("DELETE FROM results WHERE stage LIKE '%fingerprint%'")
    workspace.build(library)
    assert 4 < results()["fingerprint v1"] <= 8  # A track that is like none of its partners needs none.
    assert "likeness v1" not in results()
