"""Time and memory of exporting full-length tracks, through the real command.

    python -m benchmarks.export MUSIC [TRACKS]

MUSIC is a folder of real MP3s. Each track is one of them with a different number of its frames repeated at its end, so
7,000 tracks take about 26 GB, and an export as much again. To spare an hour, the set-up measures each source once and
does not look for duplicates. The exports themselves run unchanged.
"""

import csv
import math
import os
import shutil
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from unittest.mock import patch

import mtqa
from benchmarks.library import CAPTIONS, tags_and_captions
from benchmarks.processes import python
from mtqa.audio.decode import open_audio
from mtqa.audio.measure import MEASURER, measure_file
from mtqa.engine.compute import Function
from tests.standin.server import StandIn

GENRES = ("rock", "pop", "jazz", "folk", "metal", "rap", "ambient", "classical")


def write_library(music: Path, folder: Path, tracks: int) -> Path:
    sources = sorted(music.rglob("*.mp3"))
    (folder / "audio").mkdir(parents=True)
    with (manifest := folder / "library.csv").open("w", newline="") as out:
        table = csv.writer(out)
        table.writerow(["path", "genre", "licence", "caption"])
        captions = tags_and_captions(CAPTIONS, tracks)
        for number in range(tracks):
            repeats, source = divmod(number, len(sources))
            data, frames = _parts(sources[source])
            (folder / (name := f"audio/{source}-{number}.mp3")).write_bytes(data + b"".join(frames[: repeats + 1]))
            table.writerow([name, GENRES[number % len(GENRES)], "CC BY 4.0", next(captions)[1]])
    return manifest


@cache
def _parts(file: Path) -> tuple[bytes, list[bytes]]:
    """The file up to its last whole frame, with the tags at its start, and its frames."""
    with open_audio(file) as (container, stream):
        packets = [(packet.pos, bytes(packet)) for packet in container.demux(stream) if packet.size]
    return file.read_bytes()[: packets[-1][0]], [data for _, data in packets[:-1]]


def build(manifest: Path, workspace: Path) -> None:
    measure_source = cache(lambda source: measure_file(next(manifest.parent.glob(f"audio/{source}-*"))))
    measure = Function(lambda file: measure_source(file.name.partition("-")[0]), MEASURER)
    server = StandIn(keeps_calls=False)
    os.environ |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "any-text"}
    with (
        patch("mtqa.tasks.measure.ANALYSE", measure),
        patch("mtqa.pairing.duplicates.DuplicateFinder.find_new", return_value=False),
        patch("mtqa.tasks.early_calls.MIN_TRACKS", math.inf),
        patch("mtqa.tasks.export.start_copying"),
        patch("mtqa.tasks.export.LastExport"),
    ):
        mtqa.build(manifest, workspace=workspace, profile="paper", concurrency=64)
    server.stop()
    with patch("mtqa.export.dataset.Dataset.write"):
        mtqa.refilter(workspace, min_score=1)  # so that every track is exported


def main(music: Path, tracks: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        library, workspace, out = (Path(name, part) for part in ("library", "workspace", "out"))
        build(write_library(music, library, tracks), workspace)
        size = sum(file.stat().st_size for file in library.rglob("*.mp3"))
        print(f"{tracks:,} tracks, {size / 1e9:.1f} GB\n\n| Export | Seconds | Peak MB |\n|---|---|---|")
        started = time.perf_counter()
        shutil.copytree(library, out)
        print(f"| Baseline: a plain copy of the library | {time.perf_counter() - started:.0f} | |", flush=True)
        for flags, titles in (
            (["--no-audio"], ["Baseline: `hf` without audio"]),
            ([], ["`hf`", "`hf` again"]),
            (["--format", "parquet"], ["`parquet`", "`parquet` again"]),
            (["--format", "lmms-eval"], ["`lmms-eval`"]),
            (["--format", "chat", "--reasoning", "--track-qa"], ["`chat`"]),
        ):
            shutil.rmtree(out)
            for title in titles:
                took = python("-m", "mtqa", "export", "--workspace", workspace, "--out", out, *flags)
                print(f"| {title} | {took.seconds:.0f} | {took.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 7_000)
