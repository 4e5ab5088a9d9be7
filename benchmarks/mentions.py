"""How many of the statements that are read from real captions are what the captions say.

    python -m benchmarks.mentions CAPTIONS.jsonl

Each line of CAPTIONS.jsonl has an id and a caption. The 200 captions whose ids have the lowest SHA-256 were held out
while the reader was written. mention_labels.tsv has a row for each of them: its id, the statements that are right, and
those that are wrong. A minus sign marks an absence. They are model-labelled, from the captions and not from the audio.

The labels cover what the reader found when it first saw these captions, which gives the held-out figure. It has since
been corrected where it was wrong on them, so the figure for now only shows whether a change has made it worse.
A statement with no label is printed in its context, and the exit status is then 1.
"""

import csv
import hashlib
import json
import sys
import time
from collections import Counter
from pathlib import Path

from mtqa.rules.mentions import Mention, read_mentions
from mtqa.schemas.sounds import SOUNDS

HELD_OUT = 200
LABELS = Path(__file__).with_name("mention_labels.tsv")
MEASURES = ("voice", "language", "instrument")
CONTEXT = 60  # characters on each side


def held_out(path: Path) -> dict[str, str]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    rows.sort(key=lambda row: hashlib.sha256(row["id"].encode()).hexdigest())
    return {row["id"]: row["caption"] for row in rows[:HELD_OUT]}


def statements(caption: str) -> dict[str, Mention]:
    """The first mention of each distinct statement, under its name in the labels."""
    mentions = (mention for mention in reversed(read_mentions(caption)) if mention.measure in MEASURES)
    return {("" if mention.is_present else "-") + mention.value: mention for mention in mentions}


def labels() -> dict[tuple[str, str], str]:
    """Either "right" or "wrong", by caption and statement."""
    with LABELS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", restval=""))
    cells = ((row["id"], label, row[label]) for row in rows for label in ("right", "wrong"))
    return {(caption_id, name): label for caption_id, label, cell in cells if cell for name in cell.split(",")}


def table_rows(name: str) -> tuple[str, ...]:
    """The rows of the table that a statement counts in."""
    sound = SOUNDS.get(name.removeprefix("-"))
    return (sound.kind if sound else "language", "all", *(["absences"] if name.startswith("-") else []))


def precision(counts: Counter[tuple[str, str]], row: str) -> str:
    right, labelled = counts[row, "right"], counts[row, "right"] + counts[row, "wrong"]
    return f"{right} of {labelled} ({right / labelled:.1%})" if labelled else "none"


if __name__ == "__main__":
    captions, known = held_out(Path(sys.argv[1])), labels()
    first = Counter((row, label) for (_, name), label in known.items() for row in table_rows(name))
    now: Counter[tuple[str, str]] = Counter()
    for caption_id, caption in captions.items():
        for name, mention in statements(caption).items():
            label = known.get((caption_id, name), "unlabelled")
            now.update((row, label) for row in table_rows(name))
            if label == "unlabelled":
                context = " ".join(caption[max(0, mention.start - CONTEXT) : mention.end + CONTEXT].split())
                print(f"No label for {name} in {caption_id}: {context}", file=sys.stderr)
    print("| Statements | Right, held out | Right now | Unlabelled |\n|---|---|---|---|")
    for row in (*MEASURES, "all", "absences"):
        print(f"| {row} | {precision(first, row)} | {precision(now, row)} | {now[row, 'unlabelled']} |")
    start = time.process_time()
    for caption in captions.values():
        read_mentions(caption)
    print(f"\nReading takes {(time.process_time() - start) / len(captions) * 1000:.1f} ms of CPU for each caption.")
    sys.exit(now["all", "unlabelled"] > 0)
