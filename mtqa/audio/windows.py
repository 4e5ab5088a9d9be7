"""This module decodes short stretches of a track, so that time and memory do not grow with the track's length."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import Flags, InputContainer

from mtqa.audio.decode import NO_AUDIO, RATE, Samples, frames, open_audio
from mtqa.audio.mix import mix_down
from mtqa.errors import AudioError

RESAMPLER_SECONDS = 0.1
EXACT_SEEK_SECONDS = 600  # An exact seek in an MP3 reads all that comes before, so later places are estimated.


def window_starts(duration: float, seconds: float, count: int) -> list[float]:
    """Return the starts of up to `count` windows of `seconds` that are spread over a track and do not overlap.

    In a long track, three windows are centred at 25%, 50% and 75%, which keeps them out of the intro and the outro.
    """
    if duration >= (count + 1) * seconds:
        return [duration * (number + 1) / (count + 1) - seconds / 2 for number in range(count)]
    count = min(count, max(round(duration / seconds), 1))
    part = duration / count
    return [number * part + max(part - seconds, 0) / 2 for number in range(count)]


def load_windows(path: Path, starts: Sequence[float], seconds: float, rate: int = RATE) -> list[Samples]:
    """Decode `seconds` of mono audio from each start. A window's place is approximate, and it ends with the file."""
    mixes = (mix_down(partial(_window, path, start, seconds), rate).samples for start in starts)
    if not (windows := [samples[: round(seconds * rate)] for samples in mixes if len(samples)]):
        raise AudioError(NO_AUDIO)
    return windows


@contextmanager
def _window(path: Path, start: float, seconds: float) -> Iterator[Iterator[AudioFrame]]:
    """Give the `with` block the frames of a window, and enough more for the resampler to finish its last samples."""

    def enough(found: Iterator[AudioFrame]) -> Iterator[AudioFrame]:
        missing = seconds + RESAMPLER_SECONDS
        for frame in found:
            yield frame
            if (missing := missing - frame.samples / frame.sample_rate) <= 0:
                return

    with open_audio(path) as (container, stream):
        yield enough(_frames_from(container, stream, start))


def _frames_from(container: InputContainer, stream: AudioStream, start: float) -> Iterator[AudioFrame]:
    """Yield a stream's frames from `start` seconds on. A seek may land well before that, so the rest are dropped."""
    begin = (container.start_time or 0) / av.time_base + start
    if start > EXACT_SEEK_SECONDS:
        container.flags |= Flags.fast_seek.value
    if start:
        container.seek(round(begin * av.time_base))
    for frame in frames(container, stream):
        if frame.time is None or frame.time + frame.samples / frame.sample_rate > begin:
            yield frame
