"""This module tells from two small fingerprints, without decoding, that two files are different recordings.

A fingerprint has the level and phase of the strongest frequencies in each 100 ms, for the parts of a track that
`likeness` would compare. They hold much of the energy, so they give an estimate of the waveforms' correlation.
"""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtqa.audio import spectra
from mtqa.audio.decode import load
from mtqa.audio.likeness import SHIFT_SECONDS, WINDOW_SECONDS, WINDOWS
from mtqa.schemas.base import Record

FINGERPRINTER = "fingerprint v1"  # the cache name; raise it whenever a fingerprint or a comparison of two can change
# Files whose estimate is lower are different recordings. `python -m benchmarks.twins` tests that on real music.
MIN_ESTIMATE = 0.25
WINDOW, SHIFT = WINDOW_SECONDS * spectra.SLOW_RATE, SHIFT_SECONDS * spectra.SLOW_RATE  # in frames
LEVELS, PHASES, STEPS_PER_OCTAVE = 16, 8, 3  # A level is stored in steps of 2 dB below its frame's highest.
QUIETEST = 2.0**-40  # A frame's highest magnitude is stored in such steps above this.


class Fingerprint(Record):
    """This holds a track's number of frames, and in base64 a row of 16-bit numbers for each frame that is kept.

    The first is the frame's level. Each other has a bin's number in 9 bits, its level in 4 and its phase in 3.
    """

    frames: int
    rows: str


class Peaks(NamedTuple):
    """This is an unpacked fingerprint, with one row for each frame of the track."""

    bins: NDArray[np.int16]
    values: NDArray[np.complex64]
    energies: NDArray[np.float64]  # the sum over all earlier frames, with one more row for the end


def fingerprint_file(path: Path) -> Fingerprint:
    return fingerprint(spectra.slow_frames(load(path)))


def fingerprint(frames: spectra.SlowFrames) -> Fingerprint:
    """Return the fingerprint of a recording, given its short-time spectrum."""
    kept = _compared_frames(len(frames.power))
    values = frames.strongest_values[kept]
    steps = np.round(STEPS_PER_OCTAVE * np.log2(np.maximum(np.abs(values) / QUIETEST, 1))).astype(int)
    levels = np.minimum(steps[:, :1] - steps, LEVELS - 1)
    phases = np.round(np.angle(values) * (PHASES / (2 * np.pi))).astype(int) % PHASES
    rows = np.hstack([steps[:, :1], (frames.strongest_bins[kept] * LEVELS + levels) * PHASES + phases]).astype("<u2")
    return Fingerprint(frames=len(frames.power), rows=base64.b64encode(rows.tobytes()).decode())


def unpack(own: Fingerprint) -> Peaks:
    rows = np.zeros((own.frames, 1 + spectra.STRONGEST), np.uint16)
    rows[_compared_frames(own.frames)] = np.frombuffer(base64.b64decode(own.rows), "<u2").reshape(-1, rows.shape[1])
    bins, codes = np.divmod(rows[:, 1:], LEVELS * PHASES)
    values = _VALUES[codes] * (QUIETEST * 2 ** (rows[:, :1] / STEPS_PER_OCTAVE))
    energies = np.concatenate([[0], np.cumsum(np.square(np.abs(values)).sum(axis=1))])
    return Peaks(bins.astype(np.int16), values.astype(np.complex64), energies)


def may_match(one: Peaks, another: Peaks) -> bool:
    """Return whether two tracks may be one recording, which takes most of their windows to be alike."""
    misses = 0
    for estimate in estimates(one, another):
        misses += estimate < MIN_ESTIMATE
        if misses > WINDOWS // 2:
            return False
    return True


def estimates(one: Peaks, another: Peaks) -> Iterator[float]:
    """Estimate the correlation in each window, and with the shifts, in which `likeness` would compare the waveforms."""
    short, long = (one, another) if len(one.bins) <= len(another.bins) else (another, one)
    size, starts = _windows(len(short.bins))
    return (_best_match(short, at, size, long) for at in starts)


def _best_match(short: Peaks, at: int, size: int, long: Peaks) -> float:
    """Return how well a window of one track matches its best place in the other.

    The products are added up over time within each bin, and only then over the bins as magnitudes. A shift by less than
    a frame turns each bin's phase by a constant angle, and so hardly changes the result.
    """
    first, end = max(at - SHIFT, 0), min(at + size + SHIFT, len(long.bins))
    part, within, places = slice(at, at + size), slice(first, end), end - first - size + 1
    bins = short.bins[part].ravel()
    own, other = np.divmod(
        np.flatnonzero(bins[:, None] == long.bins[within].ravel()), (end - first) * spectra.STRONGEST
    )
    shifts = other // spectra.STRONGEST - own // spectra.STRONGEST
    fits = (shifts >= 0) & (shifts < places)
    own, other, shifts = own[fits], other[fits], shifts[fits]
    products = short.values[part].ravel()[own].conj() * long.values[within].ravel()[other]
    cells = shifts * spectra.STRONGEST_BELOW_BIN + bins[own]
    real, imaginary = np.bincount(cells, products.real), np.bincount(cells, products.imag)
    filled = np.flatnonzero((real != 0) | (imaginary != 0))
    sums = np.bincount(filled // spectra.STRONGEST_BELOW_BIN, np.hypot(real[filled], imaginary[filled]), places)
    energies = long.energies[first + size : end + 1] - long.energies[first : first + places]
    scale = np.sqrt(energies * (short.energies[at + size] - short.energies[at]))
    return float(np.max(sums / np.maximum(scale, 1e-3 * scale.max() + 1e-20)))


def _windows(frames: int) -> tuple[int, list[int]]:
    size = min(WINDOW, frames // 2)
    return size, [(frames - size) * number // (WINDOWS + 1) for number in range(1, WINDOWS + 1)]


def _compared_frames(frames: int) -> NDArray[np.bool_]:
    """Return which of a track's frames may be compared. The windows of a shorter track begin up to a shift earlier."""
    size, starts = _windows(frames)
    kept = np.zeros(frames, np.bool_)
    for at in starts:
        kept[max(at - 2 * SHIFT, 0) : at + size + SHIFT] = True
    return kept


_VALUES = np.outer(
    2 ** (-np.arange(LEVELS) / STEPS_PER_OCTAVE), np.exp(2j * np.pi * np.arange(PHASES) / PHASES)
).ravel()
