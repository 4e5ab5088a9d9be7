"""This module computes the two short-time spectra that all measurements are made from.

"Fast" frames are short, for timing, and "slow" frames are long, for pitch and level. Each frame is reduced to a few
numbers as soon as it is computed, to keep memory small.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mtqa.audio.decode import RATE, Samples

Spectra = NDArray[np.complexfloating]

FAST_WINDOW, FAST_HOP = 512, 160  # 32 ms every 10 ms: for timing
SLOW_WINDOW, SLOW_HOP = 4096, 1600  # 256 ms every 100 ms: for pitch and level
FAST_RATE, SLOW_RATE = RATE // FAST_HOP, RATE // SLOW_HOP  # frames per second
FREQUENCIES = np.fft.rfftfreq(SLOW_WINDOW, 1 / RATE)
SAMPLES_PER_BLOCK = 1 << 18  # of windowed frames, so that a block stays in the processor's cache

# Edges of the bands in which onsets are found, in bins of the fast spectrum: about four to the octave.
BAND_EDGES = np.unique(np.round(np.geomspace(1, FAST_WINDOW // 2, 36)).astype(int))
BAND_HZ = BAND_EDGES[:-1] * RATE / FAST_WINDOW

LOWEST_HEARD_HZ = 20
BASS_HZ = 150
PITCH_HZ = (50, 2000)
PITCH_STEPS = 60  # per octave, from C: five per semitone, so that the tuning can be found afterwards
MIDDLE_C_HZ = 261.626
STRONGEST, STRONGEST_BELOW_BIN = 8, 512  # A fingerprint has this many bins of each frame, from those below 2 kHz.


@cache
def _taper(window: int) -> Samples:
    taper = np.hanning(window + 1)[:-1]
    return np.asarray(taper * np.sqrt(2 / (window * np.sum(taper**2))), np.float32)


def magnitudes(samples: Samples, window: int, hop: int) -> Iterator[Samples]:
    """Yield blocks of Hann-windowed magnitude spectra, scaled so that a frame's squares sum to its mean power."""
    return map(np.abs, _spectra(samples, window, hop))


def _spectra(samples: Samples, window: int, hop: int) -> Iterator[Spectra]:
    frames = sliding_window_view(samples, window)[::hop]
    step = SAMPLES_PER_BLOCK // window
    for start in range(0, len(frames), step):
        yield np.fft.rfft(frames[start : start + step] * _taper(window))


def band_levels(samples: Samples) -> Samples:
    """Return the amplitude in each of the frequency bands in which onsets are found, with one row per 10 ms."""
    blocks = [
        np.sqrt(np.add.reduceat(np.square(block[:, : BAND_EDGES[-1]]), BAND_EDGES[:-1], axis=1))
        for block in magnitudes(samples, FAST_WINDOW, FAST_HOP)
    ]
    return np.concatenate(blocks)


@dataclass(frozen=True)
class SlowFrames:
    """This class holds a recording's power, spectral centroid and pitches, in arrays with one row per 100 ms."""

    power: Samples
    weighted_power: Samples  # K-weighted, as for loudness
    bass_power: Samples
    centroid_hz: Samples
    pitches: Samples  # spectral peaks by pitch: see PITCH_STEPS
    strongest_bins: NDArray[np.intp]  # see STRONGEST
    strongest_values: Spectra

    def part(self, start: int, stop: int) -> "SlowFrames":
        """Return the frames from `start` up to `stop`."""
        return SlowFrames(*(column[start:stop] for column in vars(self).values()))


def slow_frames(samples: Samples) -> SlowFrames:
    blocks = [_reduce(block) for block in _spectra(samples, SLOW_WINDOW, SLOW_HOP)]
    return SlowFrames(*(np.concatenate(column) for column in zip(*blocks, strict=True)))


def _reduce(spectra: Spectra) -> tuple[NDArray[Any], ...]:
    magnitude = np.abs(spectra)
    magnitude[:, FREQUENCIES < LOWEST_HEARD_HZ] = 0
    power = np.square(magnitude)
    centroid = (magnitude * _FREQUENCIES).sum(axis=1) / (magnitude.sum(axis=1) + 1e-12)
    bass = power[:, FREQUENCIES < BASS_HZ].sum(axis=1)
    weighted = (power * _K_WEIGHTS).sum(axis=1)
    bins = _strongest_bins(magnitude)
    values = np.take_along_axis(spectra, bins, axis=1)
    return power.sum(axis=1), weighted, bass, centroid, _pitches(magnitude), bins, values


def _strongest_bins(magnitude: Samples) -> NDArray[np.intp]:
    """Return each frame's strongest bins, from the strongest on. For so few, this is faster than a partition."""
    left, frames = magnitude[:, :STRONGEST_BELOW_BIN].copy(), np.arange(len(magnitude))
    bins = np.empty((len(left), STRONGEST), np.intp)
    for rank in range(STRONGEST):
        bins[:, rank] = left.argmax(axis=1)
        left[frames, bins[:, rank]] = -1
    return bins


def _pitches(magnitude: Samples) -> Samples:
    """Return each frame's tonal peaks, folded into one octave for the bass and one for the rest."""
    low, high = np.searchsorted(FREQUENCIES, PITCH_HZ)
    centre = magnitude[:, low:high]
    left, right = magnitude[:, low - 1 : high - 1], magnitude[:, low + 1 : high + 1]
    # A held note stands clear of the bins beyond the window's main lobe; a drum or noise does not.
    floor = magnitude[:, low - 3 : high - 3] + magnitude[:, low + 3 : high + 3]
    frame, place = np.nonzero((centre > left) & (centre >= right) & (centre > 2 * floor))
    before, peak, after = (np.log(part[frame, place] + 1e-12) for part in (left, centre, right))
    hertz = (low + place + 0.5 * (before - after) / (before - 2 * peak + after - 1e-9)) * RATE / SLOW_WINDOW
    step = np.round(PITCH_STEPS * np.log2(hertz / MIDDLE_C_HZ)).astype(int) % PITCH_STEPS
    cell = (2 * frame + (hertz > BASS_HZ)) * PITCH_STEPS + step
    sums = np.bincount(cell, np.sqrt(centre[frame, place]), len(magnitude) * 2 * PITCH_STEPS)
    return sums.reshape(-1, 2, PITCH_STEPS).astype(np.float32)


def _k_weights() -> Samples:
    """Return the K-weighting for loudness, as a power gain at each frequency of the spectrum.

    It combines the two filters of ITU-R BS.1770, whose coefficients are given for 48 kHz.
    """
    delay = np.exp(-2j * np.pi * FREQUENCIES / 48_000)
    shelf = np.polyval([1.19839281085285, -2.69169618940638, 1.53512485958697], delay) / np.polyval(
        [0.73248077421585, -1.69065929318241, 1], delay
    )
    high_pass = np.polyval([1, -2, 1], delay) / np.polyval([0.99007225036621, -1.99004745483398, 1], delay)
    return np.asarray(np.abs(shelf * high_pass) ** 2, dtype=np.float32)


_FREQUENCIES = FREQUENCIES.astype(np.float32)
_K_WEIGHTS = _k_weights()
