"""This module estimates tempo and rhythmic density from a recording's levels in frequency bands.

A wrong tempo estimate is off by ×2, ×½ or ×⅔, so even a wide gap between two estimates does not show which track is
faster. The estimator abstains instead: where the pulse is weak, where an unrelated tempo fits nearly as well, and where
a listener could as well tap half or double. The thresholds were set on the development music of
docs/reference/offline.md.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mtqa.audio.decode import Samples
from mtqa.audio.spectra import BAND_HZ, FAST_RATE

Curve = NDArray[np.float64]

MIN_SECONDS = 7.0  # eight beats at the slowest tempo
# The candidate tempi, in BPM, span one octave, so no candidate is half or double another.
CANDIDATES = np.geomspace(73, 146, 480, endpoint=False)
DOUBLE_IS_LIKELY_BELOW = 98.0  # BPM: little music is counted faster than twice this
DOUBLE_IS_POSSIBLE_BELOW = 110.0  # BPM: fast swing and punk are counted at up to twice this
HALF_IS_LIKELY_ABOVE = 116.0  # BPM: little music is counted slower than half of this
MIN_PULSE = 0.16  # mean autocorrelation at 1, 2, 4 and 8 beats
RIVAL_DISTANCE = 0.08  # octaves; nearer peaks are the same tempo, drifting
RIVAL_SHARE = 0.75  # the tempo is unsure if another one gets more than this share of the best score
BACKBEAT_CONTRAST = 0.2  # in a backbeat, the drums correlate this much more two beats apart than one
MAX_BACKBEAT_CORRELATION = 0.2  # of the drums one beat apart
STRONG_BACKBEAT = 0.5  # correlation of the drums two beats apart
ALTERNATING_CORRELATION = -0.25  # of the drums one beat apart, where kick and snare only alternate
# Above this BPM, two sounds that alternate may be a kick on each beat and a hi-hat between the beats.
OFFBEATS_ARE_LIKELY_ABOVE = 87.0
MIN_NOVELTY = 0.6  # standard deviation of the onset curve; the ripple of held notes has less

KICK_BANDS = BAND_HZ < 110
SNARE_BANDS = (BAND_HZ > 900) & (BAND_HZ < 5000)

ONSET_HEIGHT = 2.0  # above the surrounding half second, summed over bands in natural-log units
ONSET_SPACING = 5  # frames; closer attacks are heard as one
MIN_CRISPNESS = 0.3  # share of the onsets that are twice ONSET_HEIGHT; swells and noise have fewer
PAUSE_LEVEL = 0.03  # share of the overall level (−30 dB); pauses and fade-outs under it count as no time


def onset_curve(bands: Samples) -> Curve:
    """Return how sharply the sound rises at each frame. The recording's level does not change the result."""
    level = np.sqrt(np.mean(np.square(bands).sum(axis=1))) + 1e-12
    return np.asarray(_rise(np.log1p(bands / (0.02 * level))).sum(axis=1), dtype=np.float64)


def tempo(bands: Samples, onsets: Curve) -> float | None:
    """Return the tempo in beats per minute, or None if the estimate is unsure."""
    if len(onsets) < MIN_SECONDS * FAST_RATE or onsets.std() < MIN_NOVELTY:
        return None
    novelty = _standardise(onsets)
    autocorrelation = _autocorrelation(novelty)
    periods = 60 * FAST_RATE / CANDIDATES
    pulse = np.mean([_interpolate(autocorrelation, beats * periods) for beats in (1, 2, 4, 8)], axis=0)
    # Autocorrelation also rewards a dotted beat (×⅔); the spectrum does not.
    scores = np.maximum(pulse, 0) * np.sqrt(_periodicity(novelty, CANDIDATES / 60))
    best = int(np.argmax(scores))
    octaves = np.abs(np.log2(CANDIDATES / CANDIDATES[best]))
    rival = scores[np.minimum(octaves, 1 - octaves) > RIVAL_DISTANCE].max()
    if pulse[best] < MIN_PULSE or rival > RIVAL_SHARE * scores[best]:
        return None
    bpm = float(CANDIDATES[best])
    octave = _tapped_octave(bpm, autocorrelation, _drum_autocorrelation(bands))
    return round(bpm * octave, 1) if octave else None


def _tapped_octave(bpm: float, autocorrelation: Curve, drums: Curve) -> int | None:
    """Return 1 if listeners would tap this pulse, 2 if they would tap twice as fast, or None if they could differ."""
    period = 60 * FAST_RATE / bpm
    one, two = _interpolate(autocorrelation, period * np.array([1, 2]))
    between = _interpolate(autocorrelation, period * np.array([1 / 3, 1 / 2, 2 / 3])).max()
    drums_half, drums_one, dotted, drums_two, drums_three, drums_four = _interpolate(
        drums, period * np.array([0.5, 1, 1.5, 2, 3, 4])
    )
    is_faint = one < 0.3 * two
    is_every_second_beat_of_a_waltz = min(dotted, drums_three) > max(drums_one, drums_two, drums_four)
    if is_faint or is_every_second_beat_of_a_waltz:
        return None
    if _is_backbeat(drums_one, drums_two):
        return 1
    if bpm < DOUBLE_IS_POSSIBLE_BELOW and _is_backbeat(drums_half, drums_one) and drums_one > STRONG_BACKBEAT:
        return 2 if bpm < OFFBEATS_ARE_LIKELY_ABOVE and drums_half < ALTERNATING_CORRELATION else None
    if bpm < DOUBLE_IS_LIKELY_BELOW:
        return 1 if between < 0.25 * one else None
    has_half_time_feel = _is_backbeat(drums_two, drums_four) and drums_two < MAX_BACKBEAT_CORRELATION / 2
    # The pulse may be the fastest notes of a slow piece: nothing lies between them, and every second one is stressed.
    is_only_quavers = between < 0.15 * one and one < 0.8 * two
    return None if bpm > HALF_IS_LIKELY_ABOVE and (has_half_time_feel or is_only_quavers) else 1


def _is_backbeat(one_beat_apart: float, two_beats_apart: float) -> bool:
    return bool(one_beat_apart < MAX_BACKBEAT_CORRELATION and two_beats_apart - one_beat_apart > BACKBEAT_CONTRAST)


def _drum_autocorrelation(bands: Samples) -> Curve:
    """Return the autocorrelation of the kick's onsets minus the snare's.

    Where the two drums alternate, it is low at a lag of one beat and high at two.
    """
    kick = _rise(bands[:, KICK_BANDS]).sum(axis=1)
    snare = _rise(np.exp(np.log(bands[:, SNARE_BANDS] + 1e-6).mean(axis=1)))
    return _autocorrelation(_standardise(kick) - _standardise(snare))


def density(bands: Samples, onsets: Curve) -> float | None:
    """Return the note and drum attacks per second of sound, or None if the attacks are too soft to count."""
    level = np.sqrt(_smooth(np.square(bands).sum(axis=1), np.ones(FAST_RATE)))
    seconds = np.count_nonzero(level > PAUSE_LEVEL * np.sqrt(np.mean(level**2))) / FAST_RATE
    around = sliding_window_view(np.pad(onsets, ONSET_SPACING), 2 * ONSET_SPACING + 1).max(axis=1)
    heights = (onsets - _smooth(onsets, np.ones(FAST_RATE // 2)))[onsets == around]
    heights = heights[heights > ONSET_HEIGHT]
    if len(heights) < 4 or not seconds or np.mean(heights > 2 * ONSET_HEIGHT) < MIN_CRISPNESS:
        return None
    return round(float(len(heights) / seconds), 2)


def _rise(levels: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.maximum(levels[2:] - levels[:-2], 0)


def _smooth(curve: NDArray[np.floating], kernel: Curve) -> Curve:
    return np.asarray(np.convolve(curve, kernel / kernel.sum(), "same"), dtype=np.float64)


def _standardise(curve: NDArray[np.floating]) -> Curve:
    """Prepare an onset curve for the search for its beat.

    It is blurred by 50 ms to allow for human timing, freed of slow swells, and scaled to unit variance.
    """
    blurred = _smooth(curve, np.hanning(7))
    blurred -= _smooth(blurred, np.ones(FAST_RATE + 1))
    return blurred / (float(blurred.std()) + 1e-12)


def _autocorrelation(curve: Curve) -> Curve:
    lags = int(MIN_SECONDS * FAST_RATE)
    size = 1 << (len(curve) + lags).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(curve, size)) ** 2)[:lags]
    # Long lags overlap little in a short clip; they are not scaled up beyond double.
    means = sums / np.maximum(len(curve) - np.arange(lags), len(curve) / 2)
    return np.asarray(means / (means[0] + 1e-12))


def _periodicity(curve: Curve, rates: Curve) -> Curve:
    """Return how strongly an onset curve repeats at each rate in Hz, to score those rates as tempi.

    That is its spectrum over windows of ten seconds, summed at half, one, two and four times the rate.
    """
    window, size = min(len(curve), 10 * FAST_RATE), 4096
    frames = sliding_window_view(curve, window)[:: window // 2] * np.hanning(window)
    spectrum = np.abs(np.fft.rfft(frames, size)).mean(axis=0)
    multiples = [_interpolate(spectrum, times * rates * size / FAST_RATE) for times in (0.5, 1, 2, 4)]
    return np.asarray(np.sum(multiples, axis=0))


def _interpolate(curve: Curve, positions: Curve) -> Curve:
    return np.asarray(np.interp(positions, np.arange(len(curve)), curve))
