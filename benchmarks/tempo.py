"""How often the tempo is given, and how often two given tempi are in the wrong order.

    python -m benchmarks.tempo [--fast] FOLDER...

Beside each FOLDER, FOLDER.json maps its files' names to their true tempi, or FOLDER/labels.csv lists them. With --fast,
each piece is resampled to very fast tempi instead, and the sure but wrong estimates are counted.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from benchmarks.statements import known_values
from mtqa.audio.decode import load
from mtqa.audio.measure import measure, measure_file

CLEAR_RATIO = 1.15
TOLERANCE = 0.04
FAST_BPM = (160, 190, 220, 250, 280)
MAX_SPEED = 2.1  # times a piece's own speed


def main(folder: Path) -> None:
    truth = {name: float(bpm) for name, bpm in known_values(folder).items()}
    given = {name: bpm for name in truth if (bpm := measure_file(folder / name).bpm)}
    right = sum(abs(bpm / truth[name] - 1) <= TOLERANCE for name, bpm in given.items())
    pairs = [(a, b) for a, b in itertools.permutations(given, 2) if truth[a] > CLEAR_RATIO * truth[b]]
    wrong = sum(given[a] <= given[b] for a, b in pairs)
    print(
        f"{folder.name}: {len(given)} of {len(truth)} get a tempo, {right} of them within {TOLERANCE:.0%}; "
        f"{wrong} of {len(pairs)} pairs in the wrong order"
    )


def fast(folder: Path) -> None:
    """Print how many sped-up copies of a folder's pieces get the right tempo, no tempo and a wrong tempo."""
    ratios = []
    for name, value in known_values(folder).items():
        samples, own = load(folder / name), float(value)
        for bpm in (bpm for bpm in FAST_BPM if own < bpm <= MAX_SPEED * own):
            found = measure(resample_poly(samples, round(own), bpm).astype(np.float32)).bpm
            ratios.append(found and found / bpm)
    right, unsure = sum(abs(ratio - 1) <= TOLERANCE for ratio in ratios if ratio), ratios.count(None)
    wrong = len(ratios) - right - unsure
    print(f"{folder.name}: of {len(ratios)} copies, {right} are right, {unsure} unsure and {wrong} wrong")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        if name != "--fast":
            (fast if "--fast" in sys.argv else main)(Path(name))
