"""A library of any size for the benchmarks: real captions, and synthetic clips that are all equally long."""

import csv
import json
import random
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from mtqa.audio.decode import as_wav

CAPTIONS = Path("../shared/captions")
RATE = 8_000
CLIP_SECONDS = 3.01  # A track needs three.


def read_lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def made_audio(number: int, seconds: float) -> bytes:
    """Notes and loudness of its own for each number, so that hardly any two tracks count as one recording."""
    chance, note = np.random.default_rng(number), np.arange(RATE // 2) / RATE
    notes = np.sin(2 * np.pi * chance.uniform(110, 880, (16, 1)) * note) * np.exp(-6 * note)
    count = int(2 * seconds) + 1
    samples = notes[chance.integers(16, size=count)] * chance.uniform(0.1, 0.6, (count, 1))
    return as_wav(samples.ravel()[: round(seconds * RATE)].astype(np.float32), RATE)


def tags_and_captions(source: Path, count: int) -> Iterator[tuple[str, str]]:
    """Yield the real captions, and after them different ones that join the halves of two. Each has its first's tag."""
    rows, chance, made = read_lines(source / "captions.jsonl"), random.Random(0), set[str]()
    for number, first in enumerate(cycle(rows)):
        if len(made) == count:
            return
        second = first if number < len(rows) else chance.choice(rows)
        start, end = first["caption"].splitlines(), second["caption"].splitlines()
        caption = "\n".join(start[: (len(start) + 1) // 2] + end[(len(end) + 1) // 2 :])
        if caption not in made:
            made.add(caption)
            yield first["id"].partition("_")[0], caption


def write_library(source: Path, folder: Path, tracks: int) -> None:
    """Write the clips, and last the manifest `library.csv`."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    with (partial := folder / "library.part").open("w", newline="", encoding="utf-8") as out:
        table = csv.writer(out)
        table.writerow(["path", "genre", "artist", "caption"])
        for number, (tag, caption) in enumerate(tags_and_captions(source, tracks)):
            (folder / f"audio/{number}.wav").write_bytes(made_audio(number, CLIP_SECONDS))
            table.writerow([f"audio/{number}.wav", tag, f"artist {number // 8}", caption])
    partial.rename(folder / "library.csv")
