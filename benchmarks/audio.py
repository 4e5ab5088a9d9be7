"""What measuring costs: CPU beside that of decoding alone, and memory for a long track."""

import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import median

import av

from benchmarks.processes import ROUNDS, Figure, python
from mtqa.audio.measure import analyse_file

LONG_SECONDS = 35 * 60
DECODE = "import av, sys\nfor frame in av.open(sys.argv[1]).decode(audio=0): pass"
AS_A_WORKER = """
import pathlib, sys
import mtqa.engine.workers
from mtqa.audio.decode import identify
from mtqa.audio.measure import analyse_file
identify(pathlib.Path(sys.argv[1]))
print(analyse_file(pathlib.Path(sys.argv[1])).measurement.duration)
"""


def figures(folder: Path, music: Path) -> Iterator[Figure]:
    files = sorted(music.rglob("*.mp3"))
    rounds = [(_cpu(_decode, files), _cpu(analyse_file, files)) for _ in range(ROUNDS)]
    decoding, measuring = map(median, zip(*rounds, strict=True))
    ratio = measuring / decoding
    name = f"CPU to measure {len(files)} MP3s"
    yield Figure(name, f"{measuring:.1f} s: {ratio:.2f} times", f"{decoding:.1f} s to decode", "≤ 2 times", ratio <= 2)

    long = _joined(files[0], folder / "long.mp3")
    worker, decoder = python("-c", AS_A_WORKER, long), python("-c", DECODE, long)
    yield Figure(
        f"A worker's memory, {float(worker.output) / 60:.0f}-minute MP3",
        f"{worker.megabytes:.0f} MB",
        f"{decoder.megabytes:.0f} MB to decode",
        "< 500 MB",
        worker.megabytes < 500,
    )


def _decode(file: Path) -> None:
    """At the file's own rate, and keeping nothing."""
    with av.open(str(file)) as container:
        for _ in container.decode(audio=0):
            pass


def _cpu(function: Callable[[Path], object], files: list[Path]) -> float:
    started = time.process_time()
    for file in files:
        function(file)
    return time.process_time() - started


def _joined(file: Path, long: Path) -> Path:
    """The file's frames, over and over."""
    with av.open(str(file)) as container:
        packets = [(bytes(p), float(p.duration * p.time_base)) for p in container.demux(audio=0) if p.duration]
    seconds = 0.0
    with long.open("wb") as out:
        for data, duration in cycle(packets):
            if seconds >= LONG_SECONDS:
                break
            out.write(data)
            seconds += duration
    return long
