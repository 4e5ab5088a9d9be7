"""This module measures the power from which ITU-R BS.1770 computes loudness, over all channels at their own rate."""

import math
from collections.abc import Iterable

import numpy as np
from av.audio.frame import AudioFrame
from numpy.typing import NDArray

from mtqa.audio.decode import RATE
from mtqa.audio.filters import Chain, Filters
from mtqa.audio.spectra import SLOW_RATE

# The standard gives its two filters' coefficients for 48 kHz. These are the same filters, in terms that fit any rate.
SHELF_HZ, SHELF_DB, SHELF_Q = 1681.97445, 3.99984385, 0.70717524
HIGH_PASS_HZ, HIGH_PASS_Q = 38.1354709, 0.50032704
CHANNEL_WEIGHTS = {"LFE": 0, "LFE2": 0, "SL": 1.41, "SR": 1.41, "BL": 1.41, "BR": 1.41}  # The others have 1.
STEPS_PER_BLOCK = 10
MAX_UNNAMED_CHANNELS = 8


class Meter:
    """This class is given a recording's blocks in order, and collects its K-weighted power for each 100 ms."""

    def __init__(self) -> None:
        self._filters = Filters(_k_weighting)
        self._powers: list[NDArray[np.floating]] = []
        self._is_needed = False

    def add(self, block: AudioFrame) -> None:
        self._is_needed |= block.layout.nb_channels > 1 or block.sample_rate > RATE
        if self._is_needed:
            self._collect(self._filters.push(block))

    def powers(self) -> NDArray[np.floating] | None:
        """Return the powers, or None if the recording is mono at 16 kHz or less, so that its mix lacks nothing."""
        self._collect(self._filters.finish())
        return np.concatenate(self._powers) if self._powers else None

    def _collect(self, weighted: Iterable[AudioFrame]) -> None:
        for block in weighted:
            samples, step = block.to_ndarray(), _step(block)
            steps = samples[:, : block.samples // step * step].reshape(len(samples), -1, step)
            weights = np.array([CHANNEL_WEIGHTS.get(channel.name, 1) for channel in block.layout.channels])
            self._powers.append(weights @ np.einsum("cst,cst->cs", steps, steps) / step)


def _step(block: AudioFrame) -> int:
    return max(round(block.sample_rate / SLOW_RATE), 1)


def _k_weighting(block: AudioFrame) -> Chain:
    """Return the standard's high shelf and high pass for a block's sample rate, by the bilinear transform."""
    k, gain = math.tan(math.pi * HIGH_PASS_HZ / block.sample_rate), 10 ** (SHELF_DB / 20)
    poles = _quadratic(1, k / HIGH_PASS_Q, k)
    chain = [*_naming(block), _biquad([poles[0], -2 * poles[0], poles[0]], poles)]
    if block.sample_rate > 2 * SHELF_HZ:
        k = math.tan(math.pi * SHELF_HZ / block.sample_rate)
        chain.append(_biquad(_quadratic(gain, math.sqrt(gain) * k / SHELF_Q, k), _quadratic(1, k / SHELF_Q, k)))
    return [*chain, ("asetnsamples", f"n={STEPS_PER_BLOCK * _step(block)}:p=0")]


def _naming(block: AudioFrame) -> Chain:
    """Return a filter that names the channels if the file does not, since FFmpeg's biquad skips unnamed ones.

    Up to 7.1, they get the usual layout for their number. Of more, which hardly any music has, the first eight count.
    """
    if not block.layout.name.endswith("channels"):
        return []
    count = min(block.layout.nb_channels, MAX_UNNAMED_CHANNELS)
    return [("pan", "|".join([f"{count}c", *(f"c{number}=c{number}" for number in range(count))]))]


def _quadratic(high: float, middle: float, k: float) -> list[float]:
    return [high + middle + k * k, 2 * (k * k - high), high - middle + k * k]


def _biquad(zeros: list[float], poles: list[float]) -> tuple[str, str]:
    named = zip(("b0", "b1", "b2", "a0", "a1", "a2"), (*zeros, *poles), strict=True)
    return "biquad", ":".join(f"{name}={value / poles[0]}" for name, value in named)
