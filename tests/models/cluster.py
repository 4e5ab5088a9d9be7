"""A real Dask cluster: a scheduler and workers, each a process of its own, on 127.0.0.1."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import distributed

from tests.support.processes import wait_for

DASK = [sys.executable, "-m", "dask"]
QUIETLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@dataclass
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: list
    client: distributed.Client


@contextmanager
def dask_cluster(folder, workers=2, threads=1):
    file, processes = folder / "scheduler.json", []
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI")}
    environment |= {"PYTHONPATH": str(Path(__file__).parents[2]), "OMP_NUM_THREADS": "1"}

    def start(*arguments):
        with (folder / "dask.log").open("a") as log:
            command = [*DASK, *arguments, "--scheduler-file", file, *QUIETLY]
            processes.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))

    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--no-nanny", "--nthreads", str(threads))
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        client = distributed.Client(address, set_as_default=False)
        client.wait_for_workers(workers, timeout=90)
        yield Cluster(address, processes[0], processes[1:], client)
        client.close(timeout=2)
    finally:
        for process in processes:
            process.kill()
            process.wait()
