"""Whether two files are encodings of one recording. A codec keeps the waveform, at least under 2 kHz."""

from pathlib import Path

import numpy as np

from mtqa.audio.decode import Samples, load
from mtqa.schemas.base import Record

VERSION = 1
RATE = 4_000
SHIFT_SECONDS = 5  # of silence or padding, that one may have more than the other
WINDOW_SECONDS, WINDOWS = 10, 3
MIN_CORRELATION = 0.7  # docs/pairs.md gives the likeness of re-encoded and of different music


class Likeness(Record):
    correlation: float


def likeness(files: tuple[Path, Path]) -> Likeness:
    """The median, over some stretches of the shorter, of their best correlation with the same place in the other."""
    short, long = sorted((load(file, RATE) for file in files), key=len)
    size = min(WINDOW_SECONDS * RATE, len(short) // 2)
    starts = np.linspace(0, len(short) - size, WINDOWS + 2)[1:-1].astype(int)
    shift = SHIFT_SECONDS * RATE
    peaks = [_max_correlation(short[at : at + size], long[max(at - shift, 0) : at + size + shift]) for at in starts]
    return Likeness(correlation=round(float(np.median(peaks)), 3))


def _max_correlation(part: Samples, within: Samples) -> float:
    """Of the normalised cross-correlation, whatever the gain, the polarity or a shift by part of a sample."""
    size = 1 << (len(within) - 1).bit_length()
    spectrum = np.fft.rfft(within, size) * np.fft.rfft(part, size).conj()
    spectrum[0] = 0
    envelope = 2 * np.abs(np.fft.ifft(spectrum, size))[: len(within) - len(part) + 1]
    energy = np.concatenate([[0], np.cumsum(np.square(within, dtype=np.float64))])
    scale = np.sqrt((energy[len(part) :] - energy[: -len(part)]) * np.sum(np.square(part, dtype=np.float64)))
    return float(np.max(envelope / np.maximum(scale, 1e-3 * scale.max() + 1e-12)))
