"""This module tells whether two files are encodings of one recording.

It compares their waveforms, which a codec preserves at least below 2 kHz.
"""

from pathlib import Path

import numpy as np

from mtqa.audio.decode import Samples, load
from mtqa.schemas.base import Record

VERSION = 1
RATE = 4_000
SHIFT_SECONDS = 5  # how much more silence or padding one file may have than the other
WINDOW_SECONDS, WINDOWS = 10, 3
# Files that correlate this well are one recording. docs/guides/pairs.md gives the values for re-encoded and
# for different music.
MIN_CORRELATION = 0.7


class Likeness(Record):
    """This record holds how well two files' waveforms correlate, from 0 to about 1."""

    correlation: float


def likeness(files: tuple[Path, Path]) -> Likeness:
    """Measure how alike two files' waveforms are, from 0 for unrelated audio to about 1 for the same recording.

    The result is the median correlation of a few windows of the shorter file with the same places in the other.
    """
    short, long = sorted((load(file, RATE) for file in files), key=len)
    size = min(WINDOW_SECONDS * RATE, len(short) // 2)
    starts = np.linspace(0, len(short) - size, WINDOWS + 2)[1:-1].astype(int)
    shift = SHIFT_SECONDS * RATE
    peaks = [_max_correlation(short[at : at + size], long[max(at - shift, 0) : at + size + shift]) for at in starts]
    return Likeness(correlation=round(float(np.median(peaks)), 3))


def _max_correlation(part: Samples, within: Samples) -> float:
    """Return how well the samples `part` match their best place in the longer `within`, from 0 to about 1.

    This is the peak of the normalised cross-correlation. Gain, polarity and a shift by a fraction of a sample do not
    change it.
    """
    size = 1 << (len(within) - 1).bit_length()
    spectrum = np.fft.rfft(within, size) * np.fft.rfft(part, size).conj()
    spectrum[0] = 0
    envelope = 2 * np.abs(np.fft.ifft(spectrum, size))[: len(within) - len(part) + 1]
    energy = np.concatenate([[0], np.cumsum(np.square(within, dtype=np.float64))])
    scale = np.sqrt((energy[len(part) :] - energy[: -len(part)]) * np.sum(np.square(part, dtype=np.float64)))
    return float(np.max(envelope / np.maximum(scale, 1e-3 * scale.max() + 1e-12)))
