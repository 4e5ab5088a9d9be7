"""This module copies what another store has paid for, measured and been told by people into this one.

The other store is attached as `other`. Both may have a reply of their own to one request, on which later calls and
people's ratings rest. One store therefore leads, and its replies come first in all such cases.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mtqa.schemas.publishing import MergedCalls
from mtqa.schemas.recipe import RECIPES
from mtqa.store import cache
from mtqa.store.database import Connection
from mtqa.store.inbox import LOGS
from mtqa.store.runs import StoredRun

PAGE = 2_000  # calls that are copied by one statement
HERE, THERE = "main", "other.main"  # the two stores' schemas
# Replies compete if they answer one request, or write the questions of one pair from other single-track notes.
_RIVALRY = "if(stage = 'compare', subject || ' ' || template_id, key)"


@contextmanager
def attached(connection: Connection, file: Path) -> Iterator[None]:
    """Attach a store of this release's format, and make all that the block writes one transaction."""
    quoted = str(file).replace("'", "''")
    connection.execute(f"ATTACH '{quoted}' AS other (READ_ONLY)")
    connection.begin()
    try:
        yield
    except BaseException:
        connection.rollback()
        raise
    connection.commit()
    connection.execute("DETACH other")


class _Progress(NamedTuple):
    """This says how far a store has got. The fields are in the order of their weight."""

    has_peoples_work: bool
    pair_requests: int  # the answered requests of stages 3 and 4
    requests: int


def other_leads(connection: Connection) -> bool:
    """Return whether the other store's replies and pairs come first, because it has got further.

    They never do if people have worked here, or an LLM has finished a dataset here or is writing one in a batch job.
    """
    late = "stage NOT IN ('caption', 'track_qa')"
    is_settled = _count(
        connection,
        f"SELECT (SELECT count(*) FROM batches WHERE ending IS NULL AND {late}) + count(*) FROM run_artifacts "
        f"JOIN runs USING (run_id) WHERE state = 'finished' AND NOT is_trial AND recipe IN ? AND {late} "
        "AND call_id IS NOT NULL",
        list(RECIPES),
    )
    here, there = _progress(connection, HERE), _progress(connection, THERE)
    return not is_settled and not here.has_peoples_work and there > here


def _progress(connection: Connection, store: str) -> _Progress:
    reviewed = " OR ".join(f"EXISTS (FROM {store}.{log})" for log in LOGS)
    [row] = connection.execute(
        f"SELECT {reviewed}, count(DISTINCT key) FILTER (stage IN ('compare', 'judge')), count(DISTINCT key) "
        f"FROM {store}.calls WHERE status = 'ok'"
    ).fetchall()
    return _Progress(*row)


def take_calls(run: StoredRun) -> None:
    """Copy the calls that are new here into a run. A call is known by its request, its time and its response.

    The temporary table `call_ids` then gives each of the other store's calls its id here.
    """
    connection, marks = run.connection, "(SELECT call_id, key, called_at, hash(response) AS reply FROM {}.calls)"
    connection.execute(f"INSERT INTO templates FROM {THERE}.templates ANTI JOIN templates USING (template_id)")
    connection.execute(
        "CREATE OR REPLACE TEMP TABLE call_ids AS SELECT there.call_id, min(here.call_id) IS NULL AS is_new, "
        "coalesce(min(here.call_id), ? + row_number() OVER (PARTITION BY is_new ORDER BY there.call_id)) AS id_here "
        f"FROM {marks.format(THERE)} there LEFT JOIN {marks.format(HERE)} here USING (key, called_at, reply) "
        "GROUP BY 1",
        [cache.last_call_id(connection)],
    )
    ids = [i for (i,) in connection.execute("SELECT call_id FROM call_ids WHERE is_new ORDER BY 1").fetchall()]
    for start in range(0, len(ids), PAGE):
        run.query(
            "INSERT INTO calls BY NAME SELECT old.* REPLACE (id_here AS call_id, $run AS run_id) "
            f"FROM {THERE}.calls old JOIN call_ids USING (call_id) "
            "WHERE is_new AND old.call_id BETWEEN $first AND $last ORDER BY id_here",
            first=ids[start],
            last=ids[start : start + PAGE][-1],
        )


def rank_replies(run: StoredRun, leads: bool) -> int:
    """Put the leading store's replies first wherever both have one, and return how many new replies are such seconds.

    Call it after `take_calls`. A reply that nothing is built on gives way whichever store leads: the questions of a
    pair that only the other side has judged, and any reply that a batch job here is yet to bring.
    """
    judged_here, judged_there = _judged_pairs(run, HERE), _judged_pairs(run, THERE)
    here = _rivals(run.connection, HERE, f"(FROM calls WHERE run_id != {run.run_id})", "call_id")
    there = _rivals(run.connection, THERE, f"{THERE}.calls JOIN call_ids USING (call_id)", "id_here")
    now = _rivals(run.connection, HERE, "calls", "call_id")
    sql = f"SELECT {_RIVALRY} FROM batch_requests JOIN batches USING (name)"
    awaited = {name for (name,) in run.connection.execute(sql).fetchall()}
    first: list[int] = []
    for name, theirs in there.items():
        pair_id = name.partition(" ")[0]
        theirs_lead = (pair_id in judged_there, leads) > (pair_id in judged_here, not leads)
        leading = theirs if theirs_lead or name not in here else here[name]
        if now[name][-1] != leading[-1] or (name in awaited and name not in here):
            first += leading
    run.connection.execute(
        "INSERT INTO call_ranks SELECT call_id, place + (SELECT coalesce(max(rank), 0) FROM call_ranks) "
        "FROM unnest(?::JSON::BIGINT[]) WITH ORDINALITY ranked(call_id, place)",
        [json.dumps(first)],
    )
    return sum(not set(theirs) <= set(here[name]) for name, theirs in there.items() if name in here)


def _judged_pairs(run: StoredRun, store: str) -> set[str]:
    """Return the pairs that a store had judged, or sent to a judge, before the merge that has this run."""
    earlier = f"AND run_id != {run.run_id}" if store == HERE else ""
    sources = ("run_artifacts", "calls", f"batch_requests JOIN {store}.batches USING (name)")
    sql = " UNION ".join(f"SELECT subject FROM {store}.{source} WHERE stage = 'judge' {earlier}" for source in sources)
    return {subject for (subject,) in run.connection.execute(sql).fetchall()}


def _rivals(connection: Connection, store: str, calls: str, id_column: str) -> dict[str, list[int]]:
    """Return the ids of the good replies that compete for each use, with the one that a store uses last."""
    sql = (
        f"SELECT {_RIVALRY}, list({id_column} ORDER BY {cache.ORDER_OF_USE}) FROM {calls} "
        f"LEFT JOIN {cache.ranks_in(store)} USING (call_id) WHERE status = 'ok' GROUP BY 1"
    )
    return dict(connection.execute(sql).fetchall())


def calls_by_stage(run: StoredRun) -> list[MergedCalls]:
    """Count the replies that a merge took. An evaluation's stages count without the models in their names."""
    rows = run.query(
        "SELECT split_part(stage, ' ', 1), model, provider, count(*), "
        "if(count(cost_usd) = count(*), sum(cost_usd), NULL) "
        "FROM calls JOIN templates USING (template_id) WHERE run_id = $run AND status != 'error' "
        "GROUP BY 1, 2, 3 ORDER BY min(called_at)"
    )
    return [MergedCalls(**dict(zip(MergedCalls.model_fields, row, strict=True))) for row in rows]


def take_results(connection: Connection, leads: bool) -> int:
    """Copy the cached results of functions, such as measurements, and return how many were new.

    Two processors may measure one track a little differently. The cache uses the last row under a key.
    """
    last = "(FROM {}.results QUALIFY rowid = max(rowid) OVER (PARTITION BY key))"
    is_same = "here.key = there.key"
    if leads:  # Its result is then added after one that differs here.
        is_same += " AND here.artifact_id IS NOT DISTINCT FROM there.artifact_id"
    added = _count(
        connection,
        f"INSERT INTO results FROM {last.format(THERE)} there ANTI JOIN {last.format(HERE)} here ON {is_same}",
    )
    _take_artifacts(connection, "SELECT artifact_id FROM results")
    return added


def take_outputs(run: StoredRun, stage: str, leads: bool) -> None:
    """Record a stage's last outputs in the other store as the merge's own, so that a build finds what was used there.

    Unless that store leads, the subjects that a run here has had are left out.
    """
    run.query(
        f"INSERT INTO run_artifacts SELECT * REPLACE ($run AS run_id, true AS is_cached) "
        f"FROM (FROM {THERE}.run_artifacts "
        f"WHERE stage = $stage AND run_id IN (SELECT run_id FROM {THERE}.runs WHERE state != 'planned') "
        "QUALIFY run_id = max(run_id) OVER (PARTITION BY subject)) "
        "WHERE $leads OR subject NOT IN (SELECT subject FROM run_artifacts JOIN runs USING (run_id) "
        "WHERE stage = $stage AND state != 'planned')",
        stage=stage,
        leads=leads,
    )
    _take_artifacts(run.connection, f"SELECT artifact_id FROM run_artifacts WHERE run_id = {run.run_id}")


def take_log(connection: Connection, log: str) -> int:
    """Copy the new entries of one of the LOGS, and return their number. The latest entry stands, whoever stored it."""
    return _count(connection, f"INSERT INTO {log} BY NAME FROM {THERE}.{log} ANTI JOIN {log} USING (entry_id)")


def drop_if_empty(run: StoredRun) -> None:
    """Delete a merge's run if no call and no output belongs to it, so that a repeated merge leaves no trace."""
    used = "EXISTS (FROM calls WHERE run_id = $run) OR EXISTS (FROM run_artifacts WHERE run_id = $run)"
    run.query(f"DELETE FROM runs WHERE run_id = $run AND NOT ({used})")


def _take_artifacts(connection: Connection, wanted: str) -> None:
    connection.execute(
        f"INSERT INTO artifacts FROM {THERE}.artifacts "
        f"WHERE artifact_id IN ({wanted} EXCEPT SELECT artifact_id FROM main.artifacts)"
    )


def _count(connection: Connection, sql: str, *parameters: object) -> int:
    return int(connection.execute(sql, parameters).fetchall()[0][0])
