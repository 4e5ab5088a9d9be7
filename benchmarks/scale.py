"""Stages 2 to 4 at the paper's scale and beyond, through the real command, against the stand-in."""

import csv
import json
import random
import re
import shutil
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np

from benchmarks import page
from benchmarks.processes import Figure, Took, python
from benchmarks.wordy import prose
from mtqa.audio.decode import as_wav
from mtqa.audio.measure import VERSION
from mtqa.providers.chat_bodies import request_body
from mtqa.schemas.calls import Template

LATENCY_SECONDS, IN_FLIGHT = 0.2, 64
CAPTION_CHARACTERS = 1_800
TEXT_STAGES = re.compile(r"^[234] .* in ([\d.]+) s$", re.MULTILINE)


@dataclass(frozen=True)
class Bench:
    """A library whose audio is measured already, and a server."""

    folder: Path
    url: str
    tracks: int

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    def prepare(self) -> None:
        """A dry run reads and measures the audio. Its store is kept, so that only the first benchmark waits for it."""
        measured = self.folder / f"measured-v{VERSION}"  # another version would measure again in the timed build
        if not measured.exists():
            write_library(self.folder, self.tracks)
            shutil.rmtree(self.workspace, ignore_errors=True)
            self.build("--dry-run")
            self.workspace.rename(measured)
        shutil.rmtree(self.workspace, ignore_errors=True)
        shutil.copytree(measured, self.workspace)

    def build(self, *flags: str) -> Took:
        return python(
            *("-m", "mtqa", "build", self.folder / "library.csv", "--workspace", self.workspace, "--json"),
            *("--profile", "paper", "--concurrency", str(IN_FLIGHT), *flags),
            environment={"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "any", "PREFECT_API_URL": ""},
        )

    def calls(self) -> int:
        """So far, as the server counts them."""
        with urllib.request.urlopen(self.url.removesuffix("/v1") + "/counts") as response:
            return int(sum(json.load(response).values()))

    def files_read(self) -> int:
        """Each time that a file is hashed or decoded, the store gains a result."""
        with duckdb.connect(self.workspace / "mtqa.duckdb", read_only=True) as store:
            return int(store.execute("SELECT count(*) FROM results").fetchall()[0][0])

    def bare_loop(self) -> dict[str, float]:
        """With the very requests that the build sent."""
        file = self.folder / "requests.jsonl"
        with duckdb.connect(self.workspace / "mtqa.duckdb", read_only=True) as store, file.open("w") as out:
            templates = {i: Template.model_validate_json(t) for i, *_, t in store.execute("FROM templates").fetchall()}
            for template_id, messages in store.execute("SELECT template_id, messages FROM calls").fetchall():
                print(json.dumps(request_body(templates[template_id], json.loads(messages))), file=out)
        took = python("-m", "benchmarks.bare", self.url, file, str(IN_FLIGHT))
        file.unlink()
        return dict(json.loads(took.output))


def write_library(folder: Path, tracks: int) -> None:
    """Three seconds of a different tone each, with a caption as long as Music Flamingo's."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    chance, time = random.Random(0), np.arange(3 * 8_000 + 80) / 8_000
    with (folder / "library.csv").open("w", newline="", encoding="utf-8") as out:
        table = csv.writer(out)
        table.writerow(["path", "genre", "artist", "caption"])
        for number in range(tracks):
            samples = (0.3 * np.sin(2 * np.pi * (110 + number / 50) * time)).astype(np.float32)
            (folder / f"audio/{number}.wav").write_bytes(as_wav(samples, 8_000))
            caption = prose(chance, CAPTION_CHARACTERS)
            table.writerow([f"audio/{number}.wav", f"genre {number % 40}", f"artist {number // 8}", caption])


def figures(folder: Path, tracks: int, times: int) -> Iterator[Figure]:
    command = [sys.executable, "-m", "benchmarks.wordy", str(LATENCY_SECONDS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url = server.stdout.readline().strip()
        small = Bench(folder / str(tracks), url, tracks)
        first, calls = _counted(small)
        yield from _against_the_bare_loop(first, calls, small.bare_loop())
        yield Figure(
            f"Peak memory, {tracks:,} tracks", f"{first.megabytes:.0f} MB", "", "< 1 GB", first.megabytes < 1e3
        )
        yield _rerun(small, first)
        yield from page.figures(small.workspace)
        if times > 1:
            large, more_calls = _counted(Bench(folder / str(times * tracks), url, times * tracks))
            megabytes, ratio = large.megabytes, large.seconds / first.seconds
            yield Figure(
                f"Peak memory, {times * tracks:,} tracks", f"{megabytes:.0f} MB", "", "< 2 GB", megabytes < 2e3
            )
            yield Figure(
                f"Time for {more_calls:,} calls",
                f"{large.seconds:.0f} s: {ratio:.1f} times",
                f"{first.seconds:.0f} s for {calls:,}",
                f"≤ {1.2 * times:g} times",
                ratio <= 1.2 * times,
            )


def _counted(bench: Bench) -> tuple[Took, int]:
    bench.prepare()
    before = bench.calls()
    took = bench.build()
    calls, summary = bench.calls() - before, json.loads(took.output)
    if calls != summary["tracks"] + 2 * summary["pairs"] or summary["tracks"] != bench.tracks or summary["failed"]:
        sys.exit(f"The build made {calls} calls, which is not one a track and two a pair:\n{took.log}")
    return took, calls


def _against_the_bare_loop(build: Took, calls: int, bare: dict[str, float]) -> Iterator[Figure]:
    stages, rate = sum(map(float, TEXT_STAGES.findall(build.log))), calls / bare["seconds"]
    share = bare["seconds"] / stages
    yield Figure(
        "Throughput, stages 2 to 4",
        f"{calls / stages:.0f} calls/s: {share:.1%}",
        f"{rate:.0f} calls/s",
        "≥ 90%",
        share >= 0.9,
    )
    whole = f"{calls / build.seconds:.0f} calls/s: {bare['seconds'] / build.seconds:.1%}"
    yield Figure("The same, from the command's start to the export's end", whole, f"{rate:.0f} calls/s")
    own, floor = 1e3 * build.cpu / calls, 1e3 * bare["cpu"] / calls
    measured = f"{own:.2f} ms: {own / floor:.1f} times"
    yield Figure("CPU per call, whole process", measured, f"{floor:.2f} ms", "≤ 6 times", own <= 6 * floor)


def _rerun(bench: Bench, first: Took) -> Figure:
    calls, files = bench.calls(), bench.files_read()
    share = (again := bench.build()).seconds / first.seconds
    calls, files = bench.calls() - calls, bench.files_read() - files
    return Figure(
        "Unchanged rerun",
        f"{again.seconds:.1f} s: {share:.0%}; {calls} calls, {files} files read",
        f"{first.seconds:.0f} s",
        "< 20%; none",
        share < 0.2 and not calls and not files,
    )
