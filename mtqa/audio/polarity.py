"""This module mixes a recording's channels to mono so that they do not cancel each other.

Channels are opposed when one is largely the negative of another, as after a miswired cable. Their mean is then far
quieter than the music, and lacks whatever lies in the centre, such as the voice.
"""

from collections import defaultdict
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

Block = NDArray[Any]  # samples, with one row for each channel
Signs = NDArray[np.float32]  # 1 or -1 for each channel
Products = NDArray[np.float64]  # for each two channels, the sum of the products of their samples

# Channels are inverted if that multiplies the mix's power by this much. In stereo, the factor for a whole recording is
# a correlation of -0.2, and that for a passage one of -0.6.
MIN_GAIN, MIN_PASSAGE_GAIN = 1.5, 4
MIN_PASSAGE_SECONDS = 3
FADE_SAMPLES = 512  # where the signs change, so that there is no click


class Polarity:
    """This class is given a recording's blocks in order, and then says which channels to invert in each."""

    def __init__(self) -> None:
        self._blocks: list[tuple[Products, float]] = []  # with their lengths in seconds

    def add(self, block: Block, rate: int) -> None:
        products = np.einsum("it,jt->ij", block, block)
        finite = products if np.isfinite(products).all() else np.nan_to_num(products)
        self._blocks.append((finite.astype(float), block.shape[1] / rate))

    def signs(self) -> list[Signs] | None:
        """Return the signs for each block, or None if the plain mean of the channels is right throughout."""
        if all(products.min() >= 0 for products, _ in self._blocks):
            return None
        totals: dict[int, Products] = defaultdict(lambda: np.zeros((1, 1)))  # A file can change its number of channels.
        for products, _ in self._blocks:
            totals[len(products)] = totals[len(products)] + products
        usual = {count: _better(np.ones(count, np.float32), total, MIN_GAIN) for count, total in totals.items()}
        found: list[Signs] = []
        for _, run in groupby(self._blocks, lambda block: _better(usual[len(block[0])], block[0], 1).tobytes()):
            passage, seconds = zip(*run, strict=True)
            signs = usual[len(passage[0])]
            if sum(seconds) >= MIN_PASSAGE_SECONDS:
                signs = _better(signs, np.sum(passage, axis=0), MIN_PASSAGE_GAIN)
            found += [signs] * len(passage)
        return found if any(signs.min() < 0 for signs in found) else None


def _better(signs: Signs, products: Products, min_gain: float) -> Signs:
    """Return the signs that align each channel with the loudest one, if they give a mix of enough more power."""
    aligned = np.where(products[products.diagonal().argmax()] < 0, -1, 1).astype(np.float32)
    return aligned * aligned[0] if aligned @ products @ aligned > min_gain * (signs @ products @ signs) else signs


def mixed(block: Block, signs: Signs, before: Signs) -> NDArray[np.float32]:
    """Return the mean of a block's channels, each multiplied by its sign. `before` has the signs of the last block."""
    mix = signs @ block
    if len(before) == len(signs):
        start = block[:, :FADE_SAMPLES]
        mix[:FADE_SAMPLES] += (before - signs) @ start * np.linspace(1, 0, start.shape[1], dtype=np.float32)
    return np.asarray(mix / len(signs), np.float32)
