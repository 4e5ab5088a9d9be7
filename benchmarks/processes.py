"""Running a program, and what it took."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Took:
    seconds: float
    cpu: float  # of all threads, and of any processes that it started
    megabytes: float  # the peak of resident memory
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
        started = time.perf_counter()
        # Linux starts a child's peak memory at its parent's, so a small process in between does the counting.
        counter = subprocess.run(
            [sys.executable, "-m", __name__, *map(str, arguments)],
            env=os.environ | (environment or {}),
            stdout=output,
            stderr=log,
            check=False,
        )
        seconds = time.perf_counter() - started
        output.seek(0), log.seek(0)
        *printed, counts = output.read().splitlines()
        if counter.returncode:
            sys.exit(f"{' '.join(map(str, arguments))} failed:\n{log.read()}")
        cpu, megabytes = map(float, counts.split())
        return Took(seconds, cpu, megabytes, "\n".join(printed), log.read())


if __name__ == "__main__":
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
    sys.exit(os.waitstatus_to_exitcode(status))
