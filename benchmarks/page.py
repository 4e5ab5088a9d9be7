"""The audit page and `mtqa explain` on a built workspace, beside the same question put to the store's views."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import duckdb
import httpx

import mtqa
from benchmarks.processes import Figure, python

ROUNDS = 5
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
                "/pairs?outcome=rejected&type=sentence&score=under5&genre=genre+7",
                f"FROM {TRACKS} WHERE outcome = 'rejected' AND type = 'sentence' AND correctness < 5 "
                "AND genre = 'genre 7' ORDER BY pair_id LIMIT 30",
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
    started = time.perf_counter()
    with mtqa.audit_page(workspace, port=0) as page, httpx.Client(base_url=page.url, trust_env=False) as client:
        yield Figure(f"Starting the page, {pairs:,} pairs", f"{time.perf_counter() - started:.1f} s", "")
        for name, (url, _) in requests.items():
            took = _seconds(lambda u=url: client.get(u).raise_for_status())
            baseline = f"{1e3 * baselines[name]:.0f} ms on the views"
            yield Figure(f"The page: {name}", f"{1e3 * took:.0f} ms", baseline, "< 500 ms", took < QUICK_SECONDS)
    explaining, bare = (
        python("-m", "mtqa", "explain", pair_id[:8], "--workspace", workspace),
        python("-m", "mtqa", "--version"),
    )
    yield Figure(
        "`mtqa explain`",
        f"{explaining.seconds:.1f} s",
        f"{bare.seconds:.1f} s for `--version`",
        "< 5 s",
        explaining.seconds < 5,
    )


def _seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)
