"""How many planted errors in captions are caught, and how many true statements are flagged.

    python -m benchmarks.statements FOLDER...

Beside a FOLDER, FOLDER.json may map its files' names to their true tempi or keys. Or FOLDER/labels.csv may give
the tempi, in the columns `path` and `bpm`. True lengths come from the headers.
"""

import csv
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av

from mtqa.audio.key import MODES, TONICS
from mtqa.audio.measure import measure_file
from mtqa.checks.values import check_caption
from mtqa.libraries.walk import audio_files
from mtqa.rules.statement_parser import read_statements

ROUNDS = 20
SPELLINGS = {
    "tempo": ("It moves at a measured ≈\u202f{:.1f}\u202fBPM in 4/4.", "Tempo: {:.0f}", "A {:.0f}\u2011bpm groove."),
    "key": ("It is rooted in {}, over C and Eb major chords.", "Key: {}", "The harmony is centered in {}."),
    "duration": ("The duration of the piece is {:.2f} seconds.", "It lasts {:.0f} s, after a 10-second intro."),
}
Counts = Counter[tuple[str, bool, str]]  # by measure, whether the statement is true, and its status


def wrong(measure: str, truth: float | str, chance: random.Random) -> float | str:
    """Any other key; a tempo or a length that is 10% to 50% more, or less by the same ratio."""
    if isinstance(truth, str):
        return chance.choice([key for tonic in TONICS for mode in MODES if (key := f"{tonic} {mode}") != truth])
    return truth * chance.uniform(1.1, 1.5) ** chance.choice((-1, 1))


def spelt(measure: str, value: float | str, chance: random.Random) -> str:
    if isinstance(value, str):
        flat, sharp = chance.choice((("♭", "♯"), (" flat", " sharp"), ("b", "#")))
        value = value[0] + value[1:].replace("b", flat).replace("#", sharp)
    return chance.choice(SPELLINGS[measure]).format(value)


def known_values(folder: Path) -> dict[str, float | str]:
    """Return the true tempo or key of a folder's files, by file name."""
    listed, labels = folder.with_suffix(".json"), folder / "labels.csv"
    if listed.exists():
        return dict(json.loads(listed.read_text()))
    rows = csv.DictReader(labels.read_text(encoding="utf-8").splitlines() if labels.exists() else [])
    return {row["path"]: float(row["bpm"]) for row in rows if row.get("bpm")}


def truths(folder: Path) -> Iterator[tuple[Path, dict[str, float | str]]]:
    known = known_values(folder)
    for file in audio_files(folder, None):
        with av.open(str(file)) as container:
            truth: dict[str, float | str] = {"duration": (container.duration or 0) / av.time_base}
        value = known.get(file.name)
        yield file, truth | ({"key" if isinstance(value, str) else "tempo": value} if value else {})


def count(folder: Path) -> Counts:
    counts: Counts = Counter()
    for file, truth in truths(folder):
        measured, chance = measure_file(file), random.Random(file.name)
        for is_true in (True, False) * ROUNDS:
            values = {name: value if is_true else wrong(name, value, chance) for name, value in truth.items()}
            caption = "\n".join(spelt(name, value, chance) for name, value in values.items())
            found = {finding.measure: finding for finding in check_caption(read_statements(caption), measured).findings}
            for name in values:
                finding = found.get(name)  # type: ignore[call-overload]
                counts[name, is_true, finding.status if finding else "unread"] += 1
    return counts


def shares(counts: Counts, measure: str, is_true: bool) -> tuple[float, float, float]:
    """Return the shares of the statements that are contradicted, not checkable and confirmed, over all files."""
    own = Counter({status: n for (name, truth, status), n in counts.items() if (name, truth) == (measure, is_true)})
    return own["contradicted"] / own.total(), own["not_checkable"] / own.total(), own["confirmed"] / own.total()


if __name__ == "__main__":
    counts = sum(map(count, map(Path, sys.argv[1:])), Counter())
    print("| Value | Files | Errors caught | Errors not checkable | True, flagged | True, not checkable | Confirmed |")
    for measure in sorted({name for name, *_ in counts}):
        files = sum(n for (name, *_), n in counts.items() if name == measure) // (2 * ROUNDS)
        cells = (f"{share:.1%}" for share in (*shares(counts, measure, False)[:2], *shares(counts, measure, True)))
        print(f"| {measure} | {files} | {' | '.join(cells)} |")
