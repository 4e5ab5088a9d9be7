"""This module measures loudness, dynamics, brightness and bass weight from a recording's short-time spectrum."""

import numpy as np
from numpy.typing import NDArray

from mtqa.audio.spectra import SLOW_RATE, SlowFrames

SILENCE_LUFS = -70  # the absolute gate of ITU-R BS.1770
MIN_SECONDS_FOR_RANGE = 8
# EBU Tech 3342 takes the 10th and 95th percentiles. The lower is raised, so that a single fade does not count.
RANGE_PERCENTILES = (15, 95)


def loudness(frames: SlowFrames) -> float | None:
    """Return the gated loudness in LUFS, following ITU-R BS.1770, or None for silence."""
    return gated_loudness(frames.weighted_power, seconds=0.3)  # three frames span about the standard's 400 ms


def gated_loudness(powers: NDArray[np.floating], seconds: float = 0.4) -> float | None:
    """Return the loudness in LUFS, or None for silence, given the K-weighted power for each 100 ms."""
    blocks = _gated_blocks(powers, seconds, below_mean_db=10) if len(powers) else powers
    return round(float(_lufs(blocks.mean())), 1) if len(blocks) else None


def loudness_range(frames: SlowFrames) -> float | None:
    """Return the distance in LU between the quiet and the loud three-second blocks, or None for too little sound."""
    blocks = _gated_blocks(frames.weighted_power, seconds=3, below_mean_db=20)
    if len(frames.power) < MIN_SECONDS_FOR_RANGE * SLOW_RATE or len(blocks) < SLOW_RATE:
        return None
    quiet, loud = np.percentile(_lufs(blocks), RANGE_PERCENTILES)
    return round(float(loud - quiet), 1)


def brightness(frames: SlowFrames) -> float:
    """Return the mean spectral centroid in Hz. Frames are weighted by amplitude, since quiet ones are mostly hiss."""
    return round(float(np.average(frames.centroid_hz, weights=np.sqrt(frames.power))))


def bass_share(frames: SlowFrames) -> float:
    """Return the share of the energy, from 0 to 1, that lies in the bass, below `spectra.BASS_HZ`."""
    return round(float(frames.bass_power.sum() / frames.power.sum()), 3)


def _gated_blocks(powers: NDArray[np.floating], seconds: float, below_mean_db: float) -> NDArray[np.floating]:
    """Return the K-weighted power of each block of `seconds`, except those that are silent or far below the mean."""
    width = min(round(seconds * SLOW_RATE), len(powers))
    blocks = np.convolve(powers, np.full(width, 1 / width), "valid")
    blocks = blocks[_lufs(blocks) > SILENCE_LUFS]
    return blocks[blocks > blocks.mean() * 10 ** (-below_mean_db / 10)] if len(blocks) else blocks


def _lufs(power: NDArray[np.floating] | np.floating) -> NDArray[np.floating]:
    return np.asarray(-0.691 + 10 * np.log10(power + 1e-20))
