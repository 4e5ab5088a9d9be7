"""This module looks up earlier runs' model calls and their artifacts (stored outputs, such as a track's caption)."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Connection

from mtqa.schemas.calls import Template
from mtqa.schemas.options import MERGE

ORDER_OF_USE = "coalesce(rank, 0), call_id"  # Of several usable replies, the cache takes the last in this order.


def ranks_in(schema: str = "main") -> str:
    """Return the SQL for the rank that merges have given each call, which most calls lack."""
    return f"(SELECT call_id, max(rank) AS rank FROM {schema}.call_ranks GROUP BY 1)"


def artifact_ids(connection: Connection) -> set[str]:
    return {row[0] for row in connection.execute("SELECT artifact_id FROM artifacts").fetchall()}


def bodies(connection: Connection, artifact_ids: list[str]) -> dict[str, bytes]:
    """Return the JSON of the given artifacts (stages' stored outputs), by id."""
    # Finding the rows first lets DuckDB pass over the row groups of other stages, without loading their bodies.
    rows = "SELECT rowid FROM artifacts WHERE artifact_id IN (SELECT unnest(string_split(?, ' ')))"
    sql = f"SELECT artifact_id, encode(body) FROM artifacts WHERE rowid IN ({rows})"
    return dict(connection.execute(sql, [" ".join(artifact_ids)]).fetchall()) if artifact_ids else {}


def results(connection: Connection, stage: str) -> dict[str, tuple[str | None, str | None]]:
    """Return a stage's cached results by cache key, each as the id of its stored output and its error (one is None)."""
    rows = connection.execute("SELECT key, artifact_id, error FROM results WHERE stage = ?", [stage]).fetchall()
    return {key: (artifact_id, error) for key, artifact_id, error in rows}


def result_bodies(connection: Connection, stage: str) -> dict[str, tuple[str | None, str | None]]:
    """Return a stage's cached results by cache key, each as its output's JSON and its error (one is None)."""
    sql = "SELECT key, body, error FROM results LEFT JOIN artifacts USING (artifact_id) WHERE stage = ?"
    return {key: (body, error) for key, body, error in connection.execute(sql, [stage]).fetchall()}


def result_values(connection: Connection, stage: str, field: str) -> dict[str, float]:
    """Return one numeric or Boolean field of each of a stage's cached results, by the result's subject."""
    sql = "SELECT subject, (body -> ?)::DOUBLE FROM results JOIN artifacts USING (artifact_id) WHERE stage = ?"
    return dict(connection.execute(sql, [field, stage]).fetchall())


def result_ids(connection: Connection, stage: str) -> dict[str, str]:
    """Return the id of each of a stage's cached results, by the id of the thing that it is about."""
    sql = "SELECT subject, artifact_id FROM results WHERE stage = ? AND artifact_id IS NOT NULL"
    return dict(connection.execute(sql, [stage]).fetchall())


def result_subjects(connection: Connection, stage: str) -> set[str]:
    return {row[0] for row in connection.execute("SELECT subject FROM results WHERE stage = ?", [stage]).fetchall()}


def result_body(connection: Connection, key: str) -> str | None:
    sql = "SELECT body FROM artifacts WHERE artifact_id = (SELECT any_value(artifact_id) FROM results WHERE key = ?)"
    return next((body for (body,) in connection.execute(sql, [key]).fetchall()), None)


def keep_result(connection: Connection, stage: str, key: str, artifact_id: str, body: str) -> None:
    """Cache a result directly, for a caller that has the store open but has no Writer."""
    sql = "INSERT INTO artifacts SELECT $id, $body WHERE NOT EXISTS (FROM artifacts WHERE artifact_id = $id)"
    connection.execute(sql, {"id": artifact_id, "body": body})
    connection.execute("INSERT INTO results VALUES (?, ?, '', ?, NULL)", [key, stage, artifact_id])


def latest_bodies(connection: Connection, stage: str, key: str) -> list[str]:
    """Return the JSON of a stage's latest output under this cache key for each subject, such as each judge tested."""
    sql = (
        "SELECT subject, arg_max(artifact_id, run_id) AS artifact_id FROM run_artifacts "
        "WHERE stage = ? AND key = ? GROUP BY 1 ORDER BY 1"
    )
    ids = [artifact_id for _, artifact_id in connection.execute(sql, [stage, key]).fetchall()]
    found = bodies(connection, ids)
    return [found[artifact_id].decode() for artifact_id in ids]


def last_call_id(connection: Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(call_id), 0) FROM calls").fetchall()[0][0])


def has_template(connection: Connection, template_id: str) -> bool:
    return bool(connection.execute("FROM templates WHERE template_id = ?", [template_id]).fetchall())


def template(connection: Connection, template_id: str) -> Template:
    [(body,), *_] = connection.execute("SELECT body FROM templates WHERE template_id = ?", [template_id]).fetchall()
    return Template.model_validate_json(body)


def has_replies(connection: Connection, template_id: str) -> bool:
    sql = "SELECT 1 FROM calls WHERE template_id = ? AND status != 'error' LIMIT 1"
    return bool(connection.execute(sql, [template_id]).fetchall())


def has_replies_from(connection: Connection, provider: str, model: str | None = None) -> bool:
    sql = (
        "SELECT 1 FROM calls JOIN templates USING (template_id) "
        "WHERE provider = ? AND coalesce(model = ?, true) AND status != 'error' LIMIT 1"
    )
    return bool(connection.execute(sql, [provider, model]).fetchall())


def has_calls_in(connection: Connection, stage: str) -> bool:
    """Return whether any run got a reply in this stage."""
    return bool(
        connection.execute("SELECT 1 FROM calls WHERE stage = ? AND status != 'error' LIMIT 1", [stage]).fetchall()
    )


def last_provider(connection: Connection, stage: str, model: str) -> str | None:
    """Return the name of the server that last replied for this stage and model, if any did."""
    sql = (
        "SELECT arg_max(provider, call_id) FROM calls JOIN templates USING (template_id) "
        "WHERE stage = ? AND model = ? AND status != 'error'"
    )
    [(provider,)] = connection.execute(sql, [stage, model]).fetchall()
    return str(provider) if provider else None


def call_index(connection: Connection, template_id: str) -> dict[str, list[int]]:
    """Return the ids of the calls with this template (model and prompt) that got a reply, by cache key.

    They are in the ORDER_OF_USE, which is oldest first unless a merge has changed it. A key whose calls brought only
    errors has an empty list.
    """
    index: dict[str, list[int]] = defaultdict(list)
    sql = (
        f"SELECT key, call_id, status != 'error' FROM calls LEFT JOIN {ranks_in()} USING (call_id) "
        f"WHERE template_id = ? ORDER BY {ORDER_OF_USE}"
    )
    for key, call_id, has_reply in connection.execute(sql, [template_id]).fetchall():
        index[key] += [call_id] * has_reply
    return dict(index)


def places_in_order(connection: Connection, template_id: str) -> dict[str, int]:
    """Return the place in the ORDER_OF_USE of the last good reply to each request with this template, by cache key."""
    sql = (
        f"SELECT key FROM calls LEFT JOIN {ranks_in()} USING (call_id) "
        f"WHERE template_id = ? AND status = 'ok' ORDER BY {ORDER_OF_USE}"
    )
    return {key: place for place, (key,) in enumerate(connection.execute(sql, [template_id]).fetchall())}


def unused_replies(connection: Connection, run_id: int, stage: str) -> list[tuple[str, str]]:
    """Return the subject and response of each good reply to a request for which a run's stage used another one."""
    rows = connection.execute(
        "SELECT used.subject, calls.call_id FROM run_artifacts used JOIN calls USING (key) "
        "WHERE used.run_id = ? AND used.stage = ? AND calls.call_id != used.call_id AND status = 'ok' ORDER BY 2",
        [run_id, stage],
    ).fetchall()
    found = replies(connection, (call_id for _, call_id in rows))
    return [(subject, found[call_id].response) for subject, call_id in rows]


class StoredReply(NamedTuple):
    """This holds a stored call's response, status and token limit, with which the cache parses the reply again."""

    response: str
    status: str  # as the release that made the call read it
    token_cap: int | None


def replies(connection: Connection, call_ids: Iterable[int]) -> dict[int, StoredReply]:
    """Return the stored replies of the given calls, by id. Calls are stored in order, so DuckDB skips most of them."""
    if not (ids := list(call_ids)):
        return {}
    rows = connection.execute(
        "SELECT call_id, response, status, token_cap FROM calls "
        "WHERE call_id BETWEEN ? AND ? AND call_id IN (SELECT unnest(?::BIGINT[]))",
        [min(ids), max(ids), json.dumps(ids)],
    ).fetchall()
    return {call_id: StoredReply(*rest) for call_id, *rest in rows}


def partners(connection: Connection, seed: int, method: str | None = None) -> dict[str, list[str]]:
    """Return the partners that each track chose under this seed and method of pairing, in the order of its choices."""
    sql = (
        "SELECT track_id, list(partner_id ORDER BY position) FROM partners "
        "WHERE seed = ? AND method IS NOT DISTINCT FROM ? GROUP BY track_id"
    )
    return dict(connection.execute(sql, [seed, method]).fetchall())


def splits(connection: Connection, seed: int) -> dict[str, str]:
    """Return the split, such as "train", that each track was given with this seed."""
    return dict(connection.execute("SELECT track_id, split FROM track_splits WHERE seed = ?", [seed]).fetchall())


def paid_pairs(connection: Connection) -> set[str]:
    """Return the ids of the pairs for which a model has replied or a batch job is open."""
    sql = (
        "SELECT subject FROM calls WHERE stage IN ('compare', 'judge') AND status != 'error' "
        "UNION SELECT subject FROM batch_requests"
    )
    return {row[0] for row in connection.execute(sql).fetchall()}


def first_written(connection: Connection) -> dict[str, tuple[int, int]]:
    """Return, for each pair that a real run has written or paid to have written, the first such run and its rank there.

    A batch job's pairs count for the run that submitted it. A run without --keep gives all of its pairs the rank 0.
    """
    rows = connection.execute(
        "SELECT subject, run_id, coalesce((body ->> 'place')::BIGINT, 0) FROM ("
        "SELECT subject, min(run_id) AS run_id FROM ("
        "SELECT subject, run_id FROM run_artifacts JOIN runs USING (run_id) "
        "WHERE stage = 'compare' AND state != 'planned' "
        "UNION ALL SELECT subject, coalesce(batches.run_id, calls.run_id) "
        "FROM calls LEFT JOIN batches USING (batch_id) WHERE calls.stage = 'compare' AND status != 'error' "
        "UNION ALL SELECT subject, run_id FROM batch_requests JOIN batches USING (name) WHERE stage = 'compare'"
        ") GROUP BY 1) LEFT JOIN ("
        "SELECT subject, run_id, body FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE stage = 'rank'"
        ") USING (subject, run_id)"
    ).fetchall()
    return {pair_id: (run_id, place) for pair_id, run_id, place in rows}


def read_before(connection: Connection, reader: int) -> dict[str, dict[str, str | None]]:
    """Return each track's genre, caption and licence as an older release last read them from the library.

    `reader` is a version of the code that reads libraries, and only runs with a lower one count. They count only if one
    of them called a model, but a merge of such a release's workspace always counts for the tracks that it brought.
    """
    rows = connection.execute(
        "WITH older AS (SELECT run_id, recipe = $merge AS is_merge FROM runs "
        "WHERE state != 'planned' AND reader < $reader), own AS (SELECT run_id FROM older WHERE NOT is_merge) "
        "SELECT subject, body ->> 'genre', body ->> 'caption', body ->> 'licence' FROM artifacts JOIN ("
        "SELECT subject, arg_max(artifact_id, run_id) AS artifact_id FROM run_artifacts JOIN older USING (run_id) "
        "WHERE stage = 'scan' AND (is_merge OR EXISTS (FROM calls WHERE run_id IN (FROM own)) "
        "OR EXISTS (FROM batches WHERE run_id IN (FROM own))) GROUP BY 1) USING (artifact_id)",
        {"reader": reader, "merge": MERGE},
    ).fetchall()
    return {track_id: dict(zip(("genre", "caption", "licence"), values, strict=True)) for track_id, *values in rows}
