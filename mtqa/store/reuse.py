"""This module copies a stage's output from an earlier run, so that work whose input has not changed is not repeated."""

import glob
from collections.abc import Iterable
from pathlib import Path

from mtqa.store import runs
from mtqa.store.database import Connection
from mtqa.store.runs import WRITTEN, StoredRun

INPUTS_NOTE = "inputs"  # This kind of note has a key for all that a stage of a run depended on.
_TABLES_OF_RUNS = ("runs", "run_artifacts", "run_notes", "artifacts", "results")  # Any build may add to these.
_PARQUET_ROWS = 4_096  # that are held in memory at a time
_AMONG_SUBJECTS = "subject IN (SELECT unnest(string_split($subjects, ' ')))"


def run_with_inputs(run: StoredRun, stage: str, key: str) -> StoredRun | None:
    """Return the earlier run with the most output of a stage, among those in which the stage had this key.

    A run that may have been killed does not count, and nor does one in which the stage gave a warning. Copying the
    output would not repeat the warning.
    """
    found = run.query(
        "SELECT run_id FROM runs JOIN run_artifacts USING (run_id) WHERE stage = $stage AND run_id < $run "
        "AND refiltered_from IS NULL AND state IN ('finished', 'empty', 'capped', 'waiting') "
        "AND run_id IN (SELECT run_id FROM run_notes WHERE stage = $stage AND kind = $kind AND message = $key) "
        "AND run_id NOT IN (SELECT run_id FROM run_notes WHERE stage = $stage AND kind = 'warning') "
        "GROUP BY 1 ORDER BY count(*) DESC, 1 DESC LIMIT 1",
        stage=stage,
        kind=INPUTS_NOTE,
        key=key,
    )
    return runs.run_numbered(run.connection, found[0][0]) if found else None


def run_with_maker(run: StoredRun, stage: str, maker: str) -> StoredRun | None:
    """Return the last finished run in which this maker made a stage's output. A trial counts only if no other does."""
    found = run.query(
        "SELECT run_id FROM runs WHERE state IN ('finished', 'empty') AND run_id < $run AND run_id IN "
        "(SELECT run_id FROM run_artifacts WHERE stage = $stage AND maker = $maker) ORDER BY is_trial, 1 DESC LIMIT 1",
        stage=stage,
        maker=maker,
    )
    return runs.run_numbered(run.connection, found[0][0]) if found else None


def differing_subjects(run: StoredRun, other: StoredRun, stages: tuple[str, ...]) -> set[str]:
    """Return the ids of the tracks or pairs for which two runs' outputs differ in any of these stages."""
    rows = run.query(
        "SELECT subject FROM run_artifacts WHERE run_id IN ($run, $other) AND stage IN $stages "
        "GROUP BY stage, subject, artifact_id HAVING count(DISTINCT run_id) = 1",
        other=other.run_id,
        stages=stages,
    )
    return {subject for (subject,) in rows}


def copy_answers(run: StoredRun, source: StoredRun, stage: str, subjects: Iterable[str]) -> set[str]:
    """Copy a model's answers on these items from another run, and return the ids of those that were copied.

    Mended questions are left out, and so is a request with several replies, among which the cache must choose.
    """
    rows = run.query(
        "INSERT INTO run_artifacts SELECT * REPLACE ($run AS run_id, true AS is_cached) FROM run_artifacts "
        f"WHERE run_id = $source AND stage = $stage AND call_id IS NOT NULL AND {_AMONG_SUBJECTS} "
        "AND subject NOT IN (SELECT subject FROM run_artifacts WHERE run_id = $source AND stage = $written) "
        "AND key NOT IN (SELECT key FROM calls WHERE status != 'error' GROUP BY 1 HAVING count(*) > 1) "
        "RETURNING subject",
        source=source.run_id,
        stage=stage,
        written=WRITTEN,
        subjects=" ".join(subjects),
    )
    return {subject for (subject,) in rows}


def copy_output(run: StoredRun, source: StoredRun, stage: str, subjects: Iterable[str], key: str | None) -> set[str]:
    """Copy a stage's output on these items from another run, under a new cache key or none. Return the copied ids."""
    rows = run.query(
        "INSERT INTO run_artifacts SELECT * REPLACE ($run AS run_id, $key AS key, $key IS NOT NULL AS is_cached) "
        f"FROM run_artifacts WHERE run_id = $source AND stage = $stage AND {_AMONG_SUBJECTS} RETURNING subject",
        source=source.run_id,
        stage=stage,
        key=key,
        subjects=" ".join(subjects),
    )
    return {subject for (subject,) in rows}


def content_of(run: StoredRun) -> str:
    """Return a value that is equal for two runs that have the same output, from the same calls, and the same notes."""
    [(count, mixed)] = run.query(
        "SELECT count(*), bit_xor(md5_number(line)) FROM ("
        "SELECT concat_ws(' ', stage, subject, artifact_id, maker, call_id) AS line FROM run_artifacts "
        "WHERE run_id = $run UNION ALL SELECT concat_ws(' ', kind, stage, subject, message, count(*)) FROM run_notes "
        "WHERE run_id = $run AND kind != $kind GROUP BY kind, stage, subject, message)",
        kind=INPUTS_NOTE,
    )
    return f"{count} {mixed}"


def state_outside_builds(run: StoredRun) -> list[int]:
    """Return numbers that change with each call, rating, override and mend, and with each run of another kind."""
    tables = run.connection.execute("SELECT table_name FROM duckdb_tables() WHERE NOT temporary ORDER BY 1").fetchall()
    counts = (f"(SELECT count(*) FROM {table})" for (table,) in tables if table not in _TABLES_OF_RUNS)
    sql = f"SELECT count(*), {', '.join(counts)} FROM runs WHERE recipe != ?"
    return list(run.connection.execute(sql, [run.recipe]).fetchall()[0])


def write_parquet(run: StoredRun, stages: tuple[str, ...], subjects: Iterable[str], file: Path) -> None:
    """Write these stages' output on some tracks and pairs to a file, from which another process can read them."""
    run.query(
        f"COPY (FROM {run.listing} JOIN artifacts USING (artifact_id) WHERE run_id = $run AND stage IN $stages "
        f"AND {_AMONG_SUBJECTS}) TO $file (FORMAT parquet, ROW_GROUP_SIZE {_PARQUET_ROWS})",
        stages=stages,
        subjects=" ".join(subjects),
        file=str(file),
    )


def read_parquet(connection: Connection, file: Path) -> None:
    """Fill an empty database from a file of `write_parquet`, so that a StoredRun can read the output there."""
    rows = "read_parquet($file, hive_partitioning = false)"
    for sql in (
        f"CREATE TABLE run_artifacts AS SELECT * EXCLUDE (body) FROM {rows}",
        f"CREATE TABLE artifacts AS SELECT artifact_id, body FROM {rows}",
    ):
        connection.execute(sql, {"file": glob.escape(str(file))})
