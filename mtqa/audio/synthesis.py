"""This module synthesises a small band: drums, bass, chords and a melody play four chords in a given key and tempo."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mtqa.audio.decode import RATE, Samples
from mtqa.audio.key import TONICS

Wave = NDArray[np.float64]
Sound = tuple[float, Wave]  # the beat on which a sound starts, and its samples
Timbre = Literal["mellow", "hollow", "reedy", "buzzy"]

SECONDS = 24  # the minimum length; a piece goes on to the end of its phrase
SCALES = {"major": (0, 2, 4, 5, 7, 9, 11), "minor": (0, 2, 3, 5, 7, 8, 10)}
PROGRESSION = (0, 3, 4, 0)  # the scale degree of each half bar's chord
# Each timbre gives the step between harmonics, how fast they fall, and the level of the hi-hat that goes with them.
TIMBRES = {"mellow": (1, 2.6, 0.02), "hollow": (2, 1.7, 0.06), "reedy": (1, 1.3, 0.16), "buzzy": (1, 0.7, 0.4)}


@dataclass(frozen=True)
class Piece:
    """This class holds the settings of one synthetic piece."""

    bpm: int
    key: str
    timbre: Timbre
    notes_per_beat: int  # of the melody and the hi-hat
    bass_db: float
    level_db: float  # RMS, relative to full scale
    swell_db: float  # between the quiet and the loud phrases


def render(piece: Piece) -> Samples:
    """Synthesise a piece. The same piece always gives the same samples."""
    beats = 16 * int(np.ceil(SECONDS / (60 / piece.bpm) / 16))
    mix = _mix_sounds(piece, beats, (sound for _, sound in _sounds(piece, beats, PROGRESSION, piece.bpm)))
    # The level swells twice, so that each half has the dynamics of the whole.
    wave = np.clip(2 * np.cos(np.linspace(0, 4 * np.pi, len(mix))), -1, 1)
    mix *= 10 ** (-piece.swell_db * wave / 40)
    mix *= 10 ** (piece.level_db / 20) / np.sqrt(np.mean(mix**2))
    return np.tanh(mix).astype(np.float32)


def render_parts(piece: Piece, beats: int, chords: Sequence[int], seed: int) -> dict[str, Wave]:
    """Synthesise each instrument of a piece separately, and return the samples by instrument name."""
    sounds = list(_sounds(piece, beats, chords, seed))
    players = {player for player, _ in sounds}
    return {name: _mix_sounds(piece, beats, (sound for player, sound in sounds if player == name)) for name in players}


def _mix_sounds(piece: Piece, beats: int, sounds: Iterable[Sound]) -> Wave:
    beat = 60 / piece.bpm
    mix = np.zeros(int((beats + 2) * beat * RATE))
    for at_beat, sound in sounds:
        start = round(at_beat * beat * RATE)
        mix[start : start + len(sound)] += sound
    return mix[: round(beats * beat * RATE)]


def _sounds(piece: Piece, beats: int, chords: Sequence[int], seed: int) -> Iterator[tuple[str, Sound]]:
    """Yield every note and drum hit of a piece, each with the name of its instrument."""
    random = np.random.default_rng(seed)
    tonic, mode = piece.key.split()
    scale, root = SCALES[mode], 48 + TONICS.index(tonic)
    beat, low = 60 / piece.bpm, 10 ** (piece.bass_db / 20)

    def note(degree: int, octave: int, length: float, timbre: Timbre) -> Wave:
        return _tone(root + 12 * (octave + degree // 7) + scale[degree % 7], length * beat, timbre)

    for number in range(beats):
        chord = chords[number // 2 % len(chords)]
        yield "drums", (number, 0.9 * _snare(random, piece.timbre) if number % 2 else 1.2 * low * _kick())
        yield "bass", (number, 0.45 * low * note(chord, -1 if root + scale[chord] < 60 else -2, 0.9, "mellow"))
        if number % 2 == 0:
            for step in (0, 2, 4):
                yield "chords", (number, 0.2 * note(chord + step, 1, 1.9, piece.timbre))
        for part in range(piece.notes_per_beat):
            at = number + part / piece.notes_per_beat
            step = int(random.choice((0, 2, 4) if part % 2 == 0 else (0, 1, 2, 3, 4)))
            yield "melody", (at, 0.25 * note(chord + step, 2, 0.85 / piece.notes_per_beat, piece.timbre))
            yield "hats", (at, TIMBRES[piece.timbre][2] * _hat(random))


def _sample_times(seconds: float) -> Wave:
    return np.arange(int(seconds * RATE)) / RATE


def _tone(midi_note: int, seconds: float, timbre: Timbre) -> Wave:
    time, hertz = _sample_times(seconds), 440 * 2 ** ((midi_note - 69) / 12)
    step, fall, _ = TIMBRES[timbre]
    harmonics = np.arange(1, min(0.45 * RATE / hertz, 12), step)
    weights = harmonics**-fall
    phases = (2 * np.pi * hertz * np.outer(harmonics, time)).astype(np.float32)
    envelope = np.minimum(time / 0.005, 1) * np.exp(-1.5 * time / seconds) * np.minimum((seconds - time) / 0.03, 1)
    return np.asarray(weights @ np.sin(phases) / np.linalg.norm(weights) * envelope)


def _kick() -> Wave:
    time = _sample_times(0.2)
    return np.asarray(np.sin(2 * np.pi * (50 * time + 2 * (1 - np.exp(-40 * time)))) * np.exp(-22 * time))


def _snare(random: np.random.Generator, timbre: Timbre) -> Wave:
    time = _sample_times(0.2)
    muffle = np.hanning(2 + round(2 * TIMBRES[timbre][1]))
    noise = np.convolve(random.uniform(-1, 1, len(time)), muffle / muffle.sum(), "same")
    return np.asarray((noise + 0.3 * np.sin(2 * np.pi * 220 * time)) * np.exp(-28 * time))


def _hat(random: np.random.Generator) -> Wave:
    time = _sample_times(0.06)
    return np.asarray(np.diff(random.uniform(-1, 1, len(time) + 1)) * np.exp(-80 * time))
