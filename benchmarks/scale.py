"""Whole builds at the paper's scale and beyond, through the real command, against the stand-in."""

import json
import shutil
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import duckdb

from benchmarks import baselines, page
from benchmarks.library import write_library
from benchmarks.processes import ROUNDS, Figure, Took, python

LATENCY_SECONDS, IN_FLIGHT = 0.2, 64
Round = dict[str, float]  # what one round measured, by name


@dataclass(frozen=True)
class Bench:
    """A library, and a server."""

    folder: Path
    url: str
    tracks: int

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    def write_library(self, captions: Path) -> None:
        if not (self.folder / "library.csv").exists():
            write_library(captions, self.folder, self.tracks)

    def start_afresh(self, is_measured: bool) -> None:
        """A dry run reads, measures and compares the audio. Its store is kept for the later rounds."""
        shutil.rmtree(self.workspace, ignore_errors=True)
        if is_measured:
            if not (measured := self.folder / "measured").exists():
                self.build("--dry-run")
                self.workspace.rename(measured)
            shutil.copytree(measured, self.workspace)

    def build(self, *flags: str, profile: str | Path = "paper") -> Took:
        return python(
            *("-m", "mtqa", "build", self.folder / "library.csv", "--workspace", self.workspace, "--json"),
            *("--profile", profile, "--concurrency", str(IN_FLIGHT), *flags),
            environment={"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "any", "PREFECT_API_URL": ""},
        )

    def paid_build(self, is_measured: bool) -> tuple[Took, int]:
        """Return what a build took, and its number of calls."""
        self.start_afresh(is_measured)
        before, took = self.calls(), self.build()
        calls, summary = self.calls() - before, json.loads(took.output)
        if calls != summary["tracks"] + 2 * summary["pairs"] or summary["tracks"] != self.tracks or summary["failed"]:
            sys.exit(f"The build made {calls} calls, which is not one a track and two a pair:\n{took.log}")
        return took, calls

    def free_build(self, profile: str | Path = "paper") -> Took:
        """Build again, which must neither call the server nor read a file."""
        files = "SELECT count(*) FROM results WHERE stage NOT LIKE 'quality%'"
        before, took = (self.calls(), self.value(files)), self.build(profile=profile)
        if before != (self.calls(), self.value(files)):
            sys.exit(f"A rerun made calls or read files:\n{took.log}")
        return took

    def calls(self) -> int:
        """So far, as the server counts them."""
        with urllib.request.urlopen(self.url.removesuffix("/v1") + "/counts") as response:
            return int(sum(json.load(response).values()))

    def value(self, sql: str) -> float:
        with duckdb.connect(self.workspace / "mtqa.duckdb", read_only=True) as store:
            return float(store.execute(sql).fetchall()[0][0])


def figures(folder: Path, captions: Path, tracks: int, times: int, curator: Path | None) -> Iterator[Figure]:
    command = [sys.executable, "-m", "benchmarks.wordy", str(LATENCY_SECONDS), captions]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url = server.stdout.readline().strip()
        (small := Bench(folder / str(tracks), url, tracks)).write_library(captions)
        shutil.rmtree(small.folder / "measured", ignore_errors=True)  # Other code may have made it.
        rounds = [_round(small, None if number else curator) for number in range(ROUNDS)]  # Curator runs once.
        yield from _figures(rounds)
        yield from page.figures(small.workspace)
        if times > 1:
            (large := Bench(folder / str(times * tracks), url, times * tracks)).write_library(captions)
            yield from _at_scale(large, times, median(own["first"] for own in rounds))


def _round(bench: Bench, curator: Path | None) -> Round:
    """Measure each figure once, with the bare loop between the two builds that are compared with it."""
    first, calls = bench.paid_build(is_measured=False)
    requests = baselines.write_requests(bench.workspace, bench.folder / "requests.jsonl")
    found = {"calls": calls, "first": first.seconds, **baselines.bare_loop(bench.url, requests, IN_FLIGHT)}
    built, _ = bench.paid_build(is_measured=True)
    found |= {"built": built.seconds, "cpu": built.cpu, "megabytes": max(first.megabytes, built.megabytes)}
    found["stages"] = bench.value("SELECT epoch(max(called_at) - min(called_at)) FROM calls")
    found["rerun"] = bench.free_build().seconds
    (lenient := bench.folder / "lenient.toml").write_text('extends = "paper"\n[thresholds]\nreasoning_quality = 4\n')
    found["threshold"] = bench.free_build(lenient).seconds
    found |= baselines.curator(curator, bench.url, requests, IN_FLIGHT) if curator else {}
    requests.unlink()
    print({name: round(value, 2) for name, value in found.items()}, file=sys.stderr, flush=True)
    return found


def _figures(rounds: list[Round]) -> Iterator[Figure]:
    """A ratio is the median of each round's ratio, since the machine's speed may change between rounds."""

    def middle(of: Callable[[Round], float]) -> float:
        return median(map(of, rounds))

    calls, bare, bare_cpu = rounds[0]["calls"], middle(lambda r: r["bare"]), middle(lambda r: r["bare cpu"])
    loop, loop_cpu = f"{bare:.0f} s for the bare loop", f"{1e3 * bare_cpu / calls:.2f} ms for the bare loop"
    for name, part, target in (
        (f"Throughput of stages 2 to 4, {calls:,} calls", "stages", 0.95),
        ("The same for the whole command, with the audio measured already", "built", 0.85),
        ("The same for a first build", "first", 0.75),
    ):
        seconds, share = middle(lambda r, part=part: r[part]), middle(lambda r, part=part: r["bare"] / r[part])
        yield Figure(name, f"{seconds:.0f} s: {share:.1%}", loop, f"≥ {target:.0%}", share >= target)
    cpu, ratio = 1e3 * middle(lambda r: r["cpu"]) / calls, middle(lambda r: r["cpu"] / r["bare cpu"])
    yield Figure(
        "CPU per call, for the whole command", f"{cpu:.2f} ms: {ratio:.1f} times", loop_cpu, "≤ 4 times", ratio <= 4
    )
    if "curator" in (once := rounds[0]):
        seconds, cpu = once["curator"], once["curator cpu"]
        yield Figure("For comparison, Curator's throughput", f"{seconds:.0f} s: {once['bare'] / seconds:.1%}", loop)
        measured = f"{1e3 * cpu / calls:.2f} ms: {cpu / once['bare cpu']:.1f} times"
        yield Figure("For comparison, Curator's CPU per call", measured, loop_cpu)
    built = f"{middle(lambda r: r['built']):.0f} s for the build"
    seconds, share = middle(lambda r: r["rerun"]), middle(lambda r: r["rerun"] / r["built"])
    yield Figure("An unchanged rerun", f"{seconds:.1f} s: {share:.1%}", built, "≤ 7%", share <= 0.07)
    seconds, share = middle(lambda r: r["threshold"]), middle(lambda r: r["threshold"] / r["built"])
    yield Figure("A rerun with one threshold changed", f"{seconds:.1f} s: {share:.1%}", built)
    yield Figure("Peak memory, with the workers", f"{middle(lambda r: r['megabytes']):,.0f} MB", "")


def _at_scale(bench: Bench, times: int, small_seconds: float) -> Iterator[Figure]:
    took, calls = bench.paid_build(is_measured=False)
    print(took.log, file=sys.stderr, flush=True)
    ratio, most = took.seconds / small_seconds, 1.1 * times
    measured, baseline = f"{took.seconds:,.0f} s: {ratio:.1f} times", f"{small_seconds:.0f} s for the smaller one"
    yield Figure(
        f"A first build of {bench.tracks:,} tracks, {calls:,} calls",
        measured,
        baseline,
        f"≤ {most:g} times",
        ratio <= most,
    )
    yield Figure("Its peak memory", f"{took.megabytes:,.0f} MB", "", "< 2 GB", took.megabytes < 2e3)
