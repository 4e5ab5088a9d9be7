"""How often the tempo is given, and how often two given tempi are in the wrong order.

    python benchmarks/tempo.py FOLDER...

Beside each FOLDER, FOLDER.json maps its files' names to their true tempi.
"""

import itertools
import json
import sys
from pathlib import Path

from mtqa.audio.measure import measure_file

CLEAR_RATIO = 1.15
TOLERANCE = 0.04


def main(folder: Path) -> None:
    truth = json.loads(folder.with_suffix(".json").read_text())
    given = {name: bpm for name in truth if (bpm := measure_file(folder / name).bpm)}
    right = sum(abs(bpm / truth[name] - 1) <= TOLERANCE for name, bpm in given.items())
    pairs = [(a, b) for a, b in itertools.permutations(given, 2) if truth[a] > CLEAR_RATIO * truth[b]]
    wrong = sum(given[a] <= given[b] for a, b in pairs)
    print(
        f"{folder.name}: {len(given)} of {len(truth)} get a tempo, {right} of them within {TOLERANCE:.0%}; "
        f"{wrong} of {len(pairs)} pairs in the wrong order"
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(Path(name))
