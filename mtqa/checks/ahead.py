"""This module checks a build's questions in another process, while the judge's calls are in flight.

Only one process can open the store, so the worker gets a copy of the rows that the checks read.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from mtqa.checks.record import Checked, compute_checks, unchanged_since_checked
from mtqa.checks.run import INPUTS, members_of
from mtqa.connections import connect
from mtqa.context.build import Build
from mtqa.engine.background import Background
from mtqa.store import reuse
from mtqa.store.runs import StoredRun

MIN_PAIRS = 500  # Fewer are checked in about the time that a worker takes to start.
ROWS, RESULTS = "rows.parquet", "results.txt"
POLL_SECONDS = 0.05
WORKER_MEMORY = "128MB"  # for its DuckDB


def start_checks(build: Build) -> None:
    """Start to check the pairs that are written so far, if there are enough whose results no other run has."""
    build.run.writer.flush()
    run = build.run.stored.as_written
    written = set(run.subjects_with("compare", "questions")) - build.run.earlier.get("compare", set())
    if len(written) < MIN_PAIRS:
        return
    _, unchanged = unchanged_since_checked(run, {i: build.pairs[i].track_ids for i in written})
    if len(pair_ids := written - unchanged) < MIN_PAIRS:
        return
    subjects = pair_ids.union(*(build.pairs[pair_id].track_ids for pair_id in pair_ids))
    folder = Path(tempfile.mkdtemp(dir=build.scratch))
    (folder / RESULTS).touch()
    cursor = build.exits.enter_context(run.connection.cursor())
    copy_rows = partial(reuse.write_parquet, replace(run, connection=cursor), INPUTS, subjects, folder / ROWS)
    work = Background(_check_copy, (replace(build.run.stored, connection=None), folder), copy_rows)  # type: ignore[arg-type]
    build.checked_ahead.append(_results(build.exits.enter_context(work), folder / RESULTS))


def _check_copy(job: tuple[StoredRun, Path]) -> None:
    """Write the results of the checks on the copied rows, one on each line."""
    original, folder = job
    with connect(folder / "rows.duckdb") as connection, (folder / RESULTS).open("wb") as out:
        connection.execute(f"SET memory_limit = '{WORKER_MEMORY}'")
        reuse.read_parquet(connection, folder / ROWS)
        run = replace(original, connection=connection)
        pairs = members_of(run)
        for checked in compute_checks(run, set(pairs), set(run.makers("caption")), pairs):
            out.write(f"{' '.join(checked)}\n".encode())


def _results(work: Background, file: Path) -> Iterator[Checked]:
    """Yield the worker's results as they come. If it fails, they end early, and the build checks the rest itself."""
    with file.open("rb") as lines:
        line, has_ended = b"", False
        while True:
            line += lines.readline()
            if line.endswith(b"\n"):
                stage, subject, body = line[:-1].decode().split(" ", 2)
                yield stage, subject, body
                line = b""
            elif has_ended:
                return
            else:
                has_ended = work.wait(POLL_SECONDS)
