"""Keeps a store as SQL definitions and compressed JSON Lines, in which `{home}` stands for the user's folder."""

import gzip
import json
from collections import defaultdict

import duckdb

from tests.pins.common import RELEASED

DEFINITIONS, ROWS = RELEASED / "store.sql", RELEASED / "store.jsonl.gz"
PEOPLES_WORK = ("rating_log", "override_log", "ratings", "overrides")


def save(user, definitions):
    lines = []
    with duckdb.connect(user.workspace / "mtqa.duckdb") as store:
        for (table,) in store.execute("SELECT table_name FROM duckdb_tables() ORDER BY 1").fetchall():
            lines += [json.dumps([table, row]) for row in _as_text(store, table)]
    DEFINITIONS.write_text(definitions.strip() + "\n", encoding="utf-8")
    ROWS.write_bytes(gzip.compress("\n".join([*lines, ""]).replace(str(user.home), "{home}").encode(), mtime=0))


def restore(user):
    """Make the store again with DuckDB alone, so that none of today's code has a part in it."""
    tables = defaultdict(list)
    for line in gzip.decompress(ROWS.read_bytes()).decode().replace("{home}", str(user.home)).splitlines():
        table, row = json.loads(line)
        tables[table].append(row)
    config = {"storage_compatibility_version": "v1.4.0"}
    with duckdb.connect(user.workspace / "mtqa.duckdb", config=config) as store:
        store.execute(DEFINITIONS.read_text(encoding="utf-8"))
        for table, rows in tables.items():
            shape = json.dumps([dict.fromkeys(rows[0], "VARCHAR")])
            insert = f"INSERT INTO {table} BY NAME SELECT unnest(from_json(?, '{shape}'), recursive := true)"
            store.execute(insert, [json.dumps(rows)])


def peoples_work(user):
    with duckdb.connect(user.workspace / "mtqa.duckdb", read_only=True) as store:
        return {name: _as_text(store, name) for name in PEOPLES_WORK}


def _as_text(store, table):
    rows = store.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {table}").fetchall()
    return [dict(zip((column[0] for column in store.description), row, strict=True)) for row in rows]
