"""This module estimates tempo and rhythmic density from a recording's levels in frequency bands.

A wrong tempo estimate is off by ×2, ×½ or ×⅔, so even a wide gap between two estimates does not show which track is
faster. The estimator abstains instead: where the pulse is weak, where an unrelated tempo fits nearly as well, and where
a listener could as well tap half or double. If the pulse is clear, it then lists the tempi that remain possible. The
thresholds were set on the development music of docs/reference/offline.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mtqa.audio.decode import Samples
from mtqa.audio.metre import Curve, Pulse, has_triplets, possible_tempi, tapped_octave
from mtqa.audio.spectra import BAND_HZ, FAST_RATE

MIN_SECONDS = 7.0  # eight beats at the slowest tempo
# The candidate tempi, in BPM, span one octave, so no candidate is half or double another.
CANDIDATES = np.geomspace(73, 146, 480, endpoint=False)
MIN_PULSE = 0.16  # mean autocorrelation at 1, 2, 4 and 8 beats
RIVAL_DISTANCE = 0.08  # octaves; nearer peaks are the same tempo, drifting
RIVAL_SHARE = 0.75  # the tempo is unsure if another one gets more than this share of the best score
POSSIBLE_RIVAL_SHARE = 0.5  # another tempo that gets more than this share is listed as possible too
SAME_TEMPO = 0.05  # octaves, or 3.5%
MIN_NOVELTY = 0.6  # standard deviation of the onset curve; the ripple of held notes has less

KICK_BANDS = BAND_HZ < 110
SNARE_BANDS = (BAND_HZ > 900) & (BAND_HZ < 5000)
SNARE_BODY_BANDS = (BAND_HZ > 200) & (BAND_HZ < 1000)

ONSET_HEIGHT = 2.0  # above the surrounding half second, summed over bands in natural-log units
ONSET_SPACING = 5  # frames; closer attacks are heard as one
MIN_CRISPNESS = 0.3  # share of the onsets that are twice ONSET_HEIGHT; swells and noise have fewer
PAUSE_LEVEL = 0.03  # share of the overall level (−30 dB); pauses and fade-outs under it count as no time


@dataclass(frozen=True)
class Tempo:
    """This class holds a sure tempo, or else the tempi of which one is very likely right, or neither."""

    bpm: float | None = None
    possible: tuple[float, ...] = ()


def onset_curve(bands: Samples) -> Curve:
    """Return how sharply the sound rises at each frame. The recording's level does not change the result."""
    level = np.sqrt(np.mean(np.square(bands).sum(axis=1))) + 1e-12
    return np.asarray(_rise(np.log1p(bands / (0.02 * level))).sum(axis=1), dtype=np.float64)


def tempo(bands: Samples, onsets: Curve) -> Tempo:
    """Estimate the tempo in beats per minute."""
    if len(onsets) < MIN_SECONDS * FAST_RATE or onsets.std() < MIN_NOVELTY:
        return Tempo()
    novelty = _standardise(onsets)
    autocorrelation = _autocorrelation(novelty)
    periods = 60 * FAST_RATE / CANDIDATES
    strengths = np.mean([_interpolate(autocorrelation, beats * periods) for beats in (1, 2, 4, 8)], axis=0)
    # Autocorrelation also rewards a dotted beat (×⅔); the spectrum does not.
    scores = np.maximum(strengths, 0) * np.sqrt(_periodicity(novelty, CANDIDATES / 60))
    best = int(np.argmax(scores))
    if strengths[best] < MIN_PULSE:
        return Tempo()
    octaves = np.abs(np.log2(CANDIDATES / CANDIDATES[best]))
    rival = int(np.argmax(scores * (np.minimum(octaves, 1 - octaves) > RIVAL_DISTANCE)))
    pulse = Pulse(float(CANDIDATES[best]), autocorrelation, *_drum_autocorrelations(bands))
    return _choose(pulse, float(CANDIDATES[rival]), float(scores[rival] / scores[best]))


def _choose(pulse: Pulse, rival_bpm: float, rival_share: float) -> Tempo:
    """Turn a pulse into a tempo, given the next best tempo and its share of the pulse's score."""
    has_rival = rival_share > POSSIBLE_RIVAL_SHARE
    is_half_as_fast_again = any(_is_same(rival_bpm, pulse.bpm * times) for times in (3 / 4, 3 / 2))
    is_two_thirds = any(_is_same(rival_bpm, pulse.bpm * times) for times in (2 / 3, 4 / 3))
    # What sounds like triplets may be the quavers of a faster beat, accented in threes.
    may_be_dotted = has_rival and is_half_as_fast_again and has_triplets(pulse)
    if rival_share <= RIVAL_SHARE and not may_be_dotted and (octave := tapped_octave(pulse)):
        return Tempo(round(pulse.bpm * octave, 1))
    if not has_rival:
        return Tempo(possible=_distinct(possible_tempi(pulse)))
    if is_half_as_fast_again or is_two_thirds:
        return Tempo(possible=_distinct(possible_tempi(pulse) + possible_tempi(replace(pulse, bpm=rival_bpm))))
    return Tempo()  # the rival is not the same notes in another grouping, so the tempo may change


def possible_throughout(whole: Tempo, parts: Sequence[Tempo]) -> tuple[float, ...]:
    """Return a track's possible tempi, or none if a part of it has a pulse that fits none of them."""
    for part in parts:
        own = (part.bpm,) if part.bpm else part.possible
        if own and not any(_is_same(one, other) for one, other in product(own, whole.possible)):
            return ()
    return whole.possible


def _is_same(one: float, other: float) -> bool:
    return bool(abs(np.log2(one / other)) < SAME_TEMPO)


def _distinct(tempi: Sequence[float]) -> tuple[float, ...]:
    """Return the tempi in rising order, without those that nearly repeat an earlier one."""
    firsts = (bpm for place, bpm in enumerate(tempi) if not any(_is_same(bpm, other) for other in tempi[:place]))
    return tuple(sorted(round(bpm, 1) for bpm in firsts))


def _drum_autocorrelations(bands: Samples) -> list[Curve]:
    """Return the autocorrelation of the kick's onsets minus the snare's, for the snare's rattle and for its body.

    Where the two drums alternate, it is low at a lag of one beat and high at two.
    """
    kick = _standardise(_rise(bands[:, KICK_BANDS]).sum(axis=1))
    snares = (np.exp(np.log(bands[:, some] + 1e-6).mean(axis=1)) for some in (SNARE_BANDS, SNARE_BODY_BANDS))
    return [_autocorrelation(kick - _standardise(_rise(snare))) for snare in snares]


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
