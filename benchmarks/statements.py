"""How many planted errors in captions are caught, and how many true statements are flagged.

    python -m benchmarks.statements FOLDER...

Beside a FOLDER, FOLDER.json may map its files' names to their true tempi or keys. True lengths come from the headers.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av

from mtqa.audio.key import MODES, TONICS
from mtqa.audio.measure import measure_file
from mtqa.checks.values import UNSURE, check_caption
from mtqa.libraries.folder import audio_files
from mtqa.rules.statement_parser import read_statements

ROUNDS = 20
SPELLINGS = {
    "tempo": ("It moves at a measured ≈\u202f{:.1f}\u202fBPM in 4/4.", "Tempo: {:.0f}", "A {:.0f}\u2011bpm groove."),
    "key": ("It is rooted in {}, over C and Eb major chords.", "Key: {}", "The harmony is centered in {}."),
    "duration": ("The duration of the piece is {:.2f} seconds.", "It lasts {:.0f} s, after a 10-second intro."),
}
Counts = Counter[tuple[str, bool, str]]  # by measure, whether the statement is true, and its status or "unsure"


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


def truths(folder: Path) -> Iterator[tuple[Path, dict[str, float | str]]]:
    listed = folder.with_suffix(".json")
    known = json.loads(listed.read_text()) if listed.exists() else {}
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
                counts[
                    name, is_true, "unread" if not finding else "unsure" if finding.why == UNSURE else finding.status
                ] += 1
    return counts


def shares(counts: Counts, measure: str, is_true: bool) -> tuple[float, float, float]:
    """Contradicted and not checkable, of those that are measured with confidence; and unsure, of all."""
    own = Counter({status: n for (name, truth, status), n in counts.items() if (name, truth) == (measure, is_true)})
    sure = own.total() - own["unsure"]
    return own["contradicted"] / sure, own["not_checkable"] / sure, own["unsure"] / own.total()


if __name__ == "__main__":
    counts = sum(map(count, map(Path, sys.argv[1:])), Counter())
    print("| Value | Files | Unsure | Errors caught | Errors not checkable | True, flagged | True, not checkable |")
    for measure in sorted({name for name, *_ in counts}):
        files = sum(n for (name, *_), n in counts.items() if name == measure) // (2 * ROUNDS)
        caught, excused, unsure = shares(counts, measure, False)
        cells = (f"{share:.1%}" for share in (unsure, caught, excused, *shares(counts, measure, True)[:2]))
        print(f"| {measure} | {files} | {' | '.join(cells)} |")
