"""This module reads and updates the records of batch jobs. Each job is recorded before it is submitted."""

import json

from mtqa.schemas.calls import Message
from mtqa.schemas.summary import OpenBatch
from mtqa.store.database import Connection, records
from mtqa.store.runs import now


def open_batches(connection: Connection) -> list[OpenBatch]:
    return records(connection, OpenBatch, "batches WHERE ending IS NULL ORDER BY submitted_at")


def unstored_requests(connection: Connection, batch: OpenBatch) -> dict[str, tuple[str, list[Message]]]:
    """Return a batch job's requests whose results are not stored yet, by cache key.

    Each is a track's or pair's id with its messages. Some results may be stored already, as storing can be interrupted.
    """
    rows = connection.execute(
        "SELECT key, subject, messages FROM batch_requests "
        "WHERE name = ? AND key NOT IN (SELECT key FROM calls WHERE batch_id = ?)",
        [batch.name, batch.batch_id],
    ).fetchall()
    return {key: (subject, json.loads(messages)) for key, subject, messages in rows}


def confirm(connection: Connection, name: str, batch_id: str) -> None:
    """Record the id that the server gave to a batch job."""
    connection.execute("UPDATE batches SET batch_id = ? WHERE name = ?", [batch_id, name])


def update_submitted_at(connection: Connection, name: str) -> None:
    """Set a job's time of submission to now, before another attempt to submit it."""
    connection.execute("UPDATE batches SET submitted_at = ? WHERE name = ?", [now(), name])


def end(connection: Connection, name: str, ending: str) -> None:
    """Mark a batch job as ended, and delete its stored requests.

    Call it only once the job's results are committed, since each of them holds a copy of its request.
    """
    connection.execute("UPDATE batches SET ending = ? WHERE name = ?", [ending, name])
    connection.execute("DELETE FROM batch_requests WHERE name NOT IN (SELECT name FROM batches WHERE ending IS NULL)")
