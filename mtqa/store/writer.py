"""This module writes a run's rows to the store. Rows from any thread are committed in order, four times a second."""

import json
import threading
from collections import defaultdict, deque
from contextlib import suppress
from typing import Any

import duckdb

from mtqa.schemas.base import compact_json
from mtqa.store.database import Connection, unwritable_error
from mtqa.store.disk_reserve import PAID_TABLES, DiskReserve
from mtqa.store.recount import recount

INTERVAL_SECONDS = 0.25  # A kill loses at most this much work.
MAX_WAITING_ROWS = 2_000  # Beyond this, `keep_up` makes the producer wait, which bounds memory.

Row = dict[str, Any]


class Writer:
    """This class commits rows in its own thread, so that Ctrl-C in another thread cannot interrupt a commit."""

    def __init__(self, connection: Connection, reserve: DiskReserve | None = None, calls_in_flight: int = 0) -> None:
        """Start the thread. `reserve` takes paid replies if the disk fills, so only a writer of calls needs it."""
        self._connection, self._reserve = connection.cursor(), reserve
        self._inserts = insert_statements(self._connection)
        if reserve:
            self._recover(reserve)
            reserve.set_aside(calls_in_flight)
        # An event asks for a commit now, and None for the last one.
        self._queue: deque[tuple[str, Row] | threading.Event | None] = deque()
        self._commit_requested = threading.Event()  # Adding a row does not wake the thread.
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._serve, name="mtqa-writer", daemon=True)
        self._thread.start()

    def add(self, table: str, **row: Any) -> None:
        """Queue a row for a table. This never blocks and never raises."""
        self._queue.append((table, row))

    def keep_up(self) -> None:
        """Wait for a commit if too many rows are queued, and raise if rows cannot be stored."""
        if len(self._queue) > MAX_WAITING_ROWS:
            self.flush()
        self.check()

    def flush(self) -> None:
        """Wait until all queued rows are committed."""
        committed = threading.Event()
        self._request_commit(committed)
        committed.wait()
        self.check()

    def check(self) -> None:
        """Raise if rows cannot be stored, so that nothing more is paid for."""
        if self._error:
            raise unwritable_error(self._error) from self._error

    def close(self) -> None:
        self._request_commit(None)
        self._thread.join()
        if self._reserve:
            self._reserve.release()
        self._connection.close()
        self.check()

    def _recover(self, reserve: DiskReserve) -> None:
        """Commit the replies that an earlier build saved in the reserve file because it could not write the store."""
        tables: dict[str, list[Row]] = defaultdict(list)
        for table, row in reserve.rows():
            column = PAID_TABLES[table]
            if not self._connection.execute(f"SELECT 1 FROM {table} WHERE {column} = ?", [row[column]]).fetchall():
                tables[table].append(row)
        self._commit(tables)
        if tables:
            recount(self._connection)  # An older release may have left these rows.

    def _serve(self) -> None:
        while True:
            tables: dict[str, list[Row]] = defaultdict(list)
            request = self._gather(tables)
            if tables and not self._error:
                try:
                    self._commit(tables)
                except Exception as error:  # `check` raises it in the run's own thread.
                    self._error = error
                    with suppress(duckdb.Error):
                        self._connection.rollback()
            if self._error and self._reserve:
                for table, rows in tables.items():
                    self._reserve.keep(table, rows)
            if request is None:
                return
            request.set()

    def _request_commit(self, request: threading.Event | None) -> None:
        self._queue.append(request)
        self._commit_requested.set()

    def _gather(self, tables: dict[str, list[Row]]) -> threading.Event | None:
        self._commit_requested.wait(INTERVAL_SECONDS)
        self._commit_requested.clear()
        for _ in range(len(self._queue)):
            item = self._queue.popleft()
            if not isinstance(item, tuple):
                return item
            tables[item[0]].append(item[1])
        return threading.Event()

    def _commit(self, tables: dict[str, list[Row]]) -> None:
        self._connection.begin()
        for table, rows in tables.items():
            # One JSON parameter is some 20 times faster than a statement per row.
            self._connection.execute(self._inserts[table], [compact_json(rows)])
        self._connection.commit()


def insert_statements(connection: Connection) -> dict[str, str]:
    """Return for each table the SQL that inserts a JSON list of rows. A JSON column's value is given as text."""
    columns = connection.execute(
        "SELECT table_name, column_name, data_type "
        "FROM duckdb_columns() JOIN duckdb_tables() USING (table_oid, table_name)"
    ).fetchall()
    shapes: dict[str, dict[str, str]] = defaultdict(dict)
    for table, column, kind in columns:
        shapes[table][column] = "VARCHAR" if kind == "JSON" else kind
    # In the select list, the same expression would be parsed again for each column.
    insert = "INSERT INTO {} BY NAME SELECT unnest(fields) FROM unnest(from_json(decode(?), '{}')) AS rows(fields)"
    return {table: insert.format(table, json.dumps([shape])) for table, shape in shapes.items()}
