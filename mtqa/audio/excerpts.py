"""This module cuts clips from a track, or from a mix of a song's stems."""

from collections.abc import Sequence
from pathlib import Path

from mtqa.audio.decode import RATE, Samples, as_wav, load
from mtqa.schemas.excerpts import Excerpt


def load_sum(files: Sequence[Path]) -> Samples:
    """Decode the files and mix them by adding their samples. The result is as long as the longest file."""
    total = load(files[0])
    for file in files[1:]:
        shorter, total = sorted((total, load(file)), key=len)
        total[: len(shorter)] += shorter
    return total


def write_clips(job: tuple[list[Path], dict[Path, Excerpt]]) -> None:
    """Mix the source files, and write each requested time span of the mix to its own WAV file.

    The sources are decoded only once.
    """
    sources, clips = job
    samples = load_sum(sources)
    for file, excerpt in clips.items():
        start = round(excerpt.start * RATE)
        clip = samples[start : start + round((excerpt.end - excerpt.start) * RATE)]
        (partial := file.with_suffix(".partial")).write_bytes(as_wav(clip * 10 ** (excerpt.gain_db / 20)))
        partial.replace(file)
