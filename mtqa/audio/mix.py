"""This module turns a recording's decoded frames into the mono samples that are measured and that models hear."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from av.audio.frame import AudioFrame
from numpy.typing import NDArray

from mtqa.audio import polarity
from mtqa.audio.filters import Chain, Filters

BLOCK = 1 << 16  # samples handed from FFmpeg to Python at a time


class Mix(NamedTuple):
    """This holds a recording as mono samples, and whether some of its channels were inverted to make them."""

    samples: NDArray[np.float32]
    has_opposed_channels: bool


def mix_down(
    decode: Callable[[], AbstractContextManager[Iterable[AudioFrame]]],
    rate: int,
    on_block: Callable[[AudioFrame], None] = lambda _: None,
) -> Mix:
    """Return the mean of a recording's channels at `rate`, with any opposed channel inverted.

    `decode` gives the recording's frames, and is called a second time only if channels are opposed. `on_block` is given
    each block of the channels, as floats at their own rate.
    """
    found = polarity.Polarity()

    def observed(blocks: Iterable[AudioFrame]) -> Iterator[AudioFrame]:
        for block in blocks:
            found.add(block.to_ndarray(), block.sample_rate)
            on_block(block)
            yield block

    with decode() as frames:
        samples = _mean_of_channels(observed(_blocks(frames)), rate)
    if not (signs := found.signs()):
        return Mix(samples, False)
    del samples
    with decode() as frames:
        return Mix(_mean_of_channels(_aligned(_blocks(frames), signs), rate), True)


def _blocks(frames: Iterable[AudioFrame]) -> Iterator[AudioFrame]:
    """Join frames into larger blocks, because each later step has a cost for each block, however small."""
    return Filters(lambda _: [("asetnsamples", f"n={BLOCK // 4}:p=0"), ("aformat", "sample_fmts=fltp")]).run(frames)


def _aligned(blocks: Iterable[AudioFrame], signs: list[polarity.Signs]) -> Iterator[AudioFrame]:
    for block, own, before in zip(blocks, signs, [signs[0], *signs], strict=False):
        mono = AudioFrame.from_ndarray(polarity.mixed(block.to_ndarray(), own, before)[None], "fltp", "mono")
        mono.sample_rate = block.sample_rate
        yield mono


def _mean_of_channels(blocks: Iterable[AudioFrame], rate: int) -> NDArray[np.float32]:
    def chain(block: AudioFrame) -> Chain:
        channels = block.layout.nb_channels
        mean = "+".join(f"{1 / channels}*c{channel}" for channel in range(channels))
        return [
            ("pan", f"mono|c0={mean}"),  # FFmpeg's own mono downmix is 3 dB louder than the mean.
            ("aformat", f"sample_fmts=flt:sample_rates={rate}"),
            ("asetnsamples", f"n={BLOCK}:p=0"),
        ]

    buffer = bytearray()  # It grows in place, so that a long track is held once and not twice.
    for mono in Filters(chain).run(blocks):
        buffer += mono.to_ndarray().data
    return np.frombuffer(buffer, dtype=np.float32)
