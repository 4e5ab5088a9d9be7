"""Running a program, and what it took."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 3  # A figure is the median of so many.
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Took:
    seconds: float
    cpu: float  # of all threads, and of any processes that it started
    megabytes: float  # the peak of resident memory, together with those processes
    output: str
    log: str


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    baseline: str
    target: str = ""
    is_met: bool = True


def python(*arguments: str | Path, environment: dict[str, str] | None = None) -> Took:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        # Linux starts a child's peak memory at its parent's, so a small process in between does the counting.
        counter = subprocess.Popen(
            [sys.executable, "-m", __name__, *map(str, arguments)],
            env=os.environ | (environment or {}),
            stdout=output,
            stderr=log,
        )
        together = _peak_together(counter)
        output.seek(0), log.seek(0)
        if counter.returncode:
            sys.exit(f"{' '.join(map(str, arguments))} failed:\n{log.read()}")
        *printed, counts = output.read().splitlines()
        seconds, cpu, megabytes = map(float, counts.split())
        return Took(seconds, cpu, max(megabytes, together), "\n".join(printed), log.read())


def _peak_together(counter: subprocess.Popen[bytes]) -> float:
    """Wait for a process to end, and return the most megabytes that the processes below it were seen to hold."""
    import psutil

    peak = 0.0
    while True:
        with suppress(subprocess.TimeoutExpired):
            counter.wait(POLL_SECONDS)
            return peak
        with suppress(psutil.Error):
            below = psutil.Process(counter.pid).children(recursive=True)
            peak = max(peak, sum(process.memory_info().rss for process in below) / 1e6)


if __name__ == "__main__":
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes)
    sys.exit(os.waitstatus_to_exitcode(status))
