"""What a benchmark of one's own design costs, and whether its multiple-choice questions can be guessed.

    python -m benchmarks.own_design FOLDER

FOLDER has Jamendo-QA's captions.jsonl and track_qa.jsonl. The builds run through the command and the OpenAI SDK,
against the stand-in, whose options are random words. Leaks are planted by changing its replies.
"""

import json
import os
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
from aiohttp import web

import mtqa
from benchmarks.processes import python
from benchmarks.real_captions import write_library
from mtqa.metrics.closed import SHORTCUTS
from tests.standin import replies
from tests.standin.server import Call, StandIn

KEPT_PAIRS, KEPT_QUESTIONS = 500, 1000
SECONDS = 8  # of each track's synthetic audio
LEAKING_SHARE = 0.3  # of the questions that get a planted leak
LIBRARY_NOTES = '[track_qa]\nmaker = "library"\n'
MULTIPLE_CHOICE = '[questions]\ntypes = ["multiple_choice"]\n'
LONGEST, _, MOST_ALIKE, _ = SHORTCUTS

Leak = Callable[[str, list[str]], tuple[str, list[str]]]


def longer(right: str, wrong: list[str]) -> tuple[str, list[str]]:
    return right.replace("It is", "On the whole it is"), wrong


def changed_once(right: str, wrong: list[str]) -> tuple[str, list[str]]:
    """Make each wrong option by changing the right one in a different place, keeping its length."""
    return right, [right.replace("It is", "So is"), right.replace(" in ", " on "), right.replace(".", "!")]


def planting(leak: Leak) -> Callable[[Call], web.Response | None]:
    """Return a script for the stand-in that plants a leak in some of the writer's replies."""

    def script(call: Call) -> web.Response | None:
        if call.stage != "compare" or random.Random(replies.fingerprint(call.body)).random() >= LEAKING_SHARE:
            return None
        question = call.reply["questions"]["multiple_choice"]
        fields = [name for name in question if name.startswith("wrong_option")]
        question["answer"], wrong = leak(question["answer"], [question[name] for name in fields])
        question.update(zip(fields, wrong, strict=True))
        return call.says(call.reply)

    return script


def build(manifest: Path, workspace: Path, profile: str, keep: int) -> None:
    (file := manifest.with_name(f"{workspace.name}.toml")).write_text(profile)
    python("-m", "mtqa", "build", manifest, "--profile", file, "--workspace", workspace, "--keep", str(keep))


def query(workspace: Path, sql: str) -> list[tuple]:
    with duckdb.connect(workspace / "mtqa.duckdb", read_only=True) as store:
        return store.sql(sql).fetchall()


def exact_size(manifest: Path, server: StandIn) -> Iterator[str]:
    """Yield how many pairs `--keep` writes and keeps."""
    workspace, profile = manifest.with_name("size"), f'extends = "paper"\n{LIBRARY_NOTES}'
    build(manifest, workspace, profile, KEPT_PAIRS)
    [(written, kept, passed)] = query(
        workspace,
        "SELECT count(*), count_if(outcome = 'kept'), count_if(outcome = 'kept' OR rule = 'surplus') FROM decisions",
    )
    surplus = written / (KEPT_PAIRS * written / passed) - 1
    yield f"--keep {KEPT_PAIRS}: {kept} kept, of {written} written and {passed} passed."
    yield f"That is {surplus:.1%} more than this pass rate needs. Calls: {server.take_counts()}"


def guessing(manifest: Path, server: StandIn, leak: Leak | None) -> Iterator[str]:
    """Yield the slots and the shortcuts' scores of a `verified` build, and what `mtqa check` reports on it."""
    name = leak.__name__ if leak else "no_leak"
    workspace, server.script = manifest.with_name(name), planting(leak) if leak else None
    build(manifest, workspace, f'extends = "verified"\n{MULTIPLE_CHOICE}{LIBRARY_NOTES}', KEPT_QUESTIONS)
    questions = query(workspace, "SELECT options, answer FROM benchmark")
    slots = Counter(options.index(answer) for options, answer in questions)
    yield f"{name}: {len(questions):,} kept of {server.take_counts()['compare']:,} written."
    yield "Slots: " + ", ".join(f"{slots[slot] / len(questions):.1%}" for slot in sorted(slots))
    for shortcut in (LONGEST, MOST_ALIKE):
        right = sum(options[SHORTCUTS[shortcut](options)] == answer for options, answer in questions)
        yield f"Of the kept, {shortcut} gets {right / len(questions):.1%}."
    report = mtqa.check(workspace=workspace, quiet=True)
    yield f"Reported of the written: {[(own.name, round(own.right.share, 3)) for own in report.written_leaks]}"
    yield f"Reported of the kept: {report.faults}"


def main(source: Path) -> None:
    rows = [json.loads(line) for line in (source / "captions.jsonl").read_bytes().splitlines()]
    server = StandIn(keeps_calls=False)
    os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "any-text"}
    with tempfile.TemporaryDirectory() as name:
        manifest = write_library(source, Path(name), rows, SECONDS)
        print(*exact_size(manifest, server), "", sep="\n", flush=True)
        for leak in (None, longer, changed_once):
            print(*guessing(manifest, server, leak), "", sep="\n", flush=True)
    server.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
