"""The audit page and `mtqa explain` on a built workspace, beside the same question put to the store's views."""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import duckdb
import httpx

import mtqa
from benchmarks.processes import ROUNDS, Figure, python

REQUESTS = 5
QUICK_SECONDS = 0.5
QUESTIONS = "pairs JOIN decisions USING (pair_id) JOIN questions USING (pair_id) JOIN verdicts USING (item_id)"
TRACKS = f"{QUESTIONS} JOIN (FROM tracks JOIN captions USING (track_id)) ON track_id = track_a"


def figures(workspace: Path) -> Iterator[Figure]:
    with duckdb.connect(workspace / "mtqa.duckdb", read_only=True) as store:
        [(pairs, pair_id)] = store.execute("SELECT count(*), max(pair_id) FROM pairs").fetchall()
        [(caption,)] = store.execute("SELECT min(caption) FROM captions").fetchall()
        word = max(caption.lower().split(), key=len).strip(".,")
        requests = {
            "the overview": ("/", f"SELECT genre, attribute, rule, correctness, count(*) FROM {TRACKS} GROUP BY ALL"),
            "a filter on four fields": (
                "/pairs?outcome=rejected&type=sentence&score=under5&genre=jazz",
                f"FROM {TRACKS} WHERE outcome = 'rejected' AND type = 'sentence' AND correctness < 5 "
                "AND genre = 'jazz' ORDER BY pair_id LIMIT 30",
            ),
            "a search of all text": (
                f"/pairs?q={word}",
                f"FROM {TRACKS} WHERE contains(lower(caption || question || rationale), '{word}') "
                "ORDER BY pair_id LIMIT 30",
            ),
            "one pair": (f"/pairs/{pair_id}", f"FROM {TRACKS} WHERE pair_id = '{pair_id}'"),
            "the next pair to rate": ("/rate?rater=synthetic", f"FROM {QUESTIONS} ORDER BY hash(pair_id) LIMIT 3"),
        }
        baselines = {name: _seconds(lambda s=sql: store.execute(s).fetchall()) for name, (_, sql) in requests.items()}
    opened = [(_seconds_to_open(workspace), python("-m", "mtqa", "--version").seconds) for _ in range(ROUNDS)]
    (seconds, version), ratio = map(median, zip(*opened, strict=True)), median(own / bare for own, bare in opened)
    measured, baseline_of_commands = f"{seconds:.1f} s: {ratio:.1f} times", f"{version:.2f} s for `mtqa --version`"
    yield Figure(f"Opening the audit page, {pairs:,} pairs", measured, baseline_of_commands, "≤ 3 times", ratio <= 3)
    with (
        mtqa.audit_page(workspace, port=0) as page,
        httpx.Client(base_url=page.url, trust_env=False, timeout=60) as client,
    ):
        for name, (url, _) in requests.items():
            took = _seconds(lambda u=url: client.get(u).raise_for_status())
            baseline = f"{1e3 * baselines[name]:.0f} ms on the views"
            yield Figure(f"The page: {name}", f"{1e3 * took:.0f} ms", baseline, "< 500 ms", took < QUICK_SECONDS)
    explain = ("-m", "mtqa", "explain", pair_id[:8], "--workspace", workspace)
    seconds = median(python(*explain).seconds for _ in range(ROUNDS))
    yield Figure("`mtqa explain`", f"{seconds:.1f} s", baseline_of_commands, "< 5 s", seconds < 5)


def _seconds_to_open(workspace: Path) -> float:
    """From the start of `mtqa audit` until its first page has arrived."""
    command = [sys.executable, "-u", "-m", "mtqa", "audit", "--workspace", workspace, "--port", "0"]
    with httpx.Client(trust_env=False) as client:
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            try:
                url = next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
                client.get(url).raise_for_status()
                return time.perf_counter() - started
            finally:
                process.send_signal(signal.SIGTERM)


def _seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REQUESTS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)
