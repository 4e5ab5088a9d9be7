"""This module is the inbox, a folder where people's ratings, overrides and mends wait while a build holds the store.

Each is on the disk before it is acknowledged, and leaves the inbox only once it is in the store's own file.
"""

import uuid
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, ValidationError

from mtqa.errors import InputError
from mtqa.schemas.base import Record, compact_json, describe
from mtqa.schemas.drafts import Draft
from mtqa.schemas.mends import Mend
from mtqa.schemas.retrieval import Grading
from mtqa.schemas.reviews import Override, RaterChoice, Rating, Review
from mtqa.store.database import Connection
from mtqa.store.synced_files import write_synced
from mtqa.store.workspace import Workspace
from mtqa.store.writer import insert_statements

# These tables hold what people have entered.
LOGS = ("rating_log", "draft_log", "grade_log", "rater_log", "override_log", "mend_log")


class PendingEntry(Record):
    """This holds ratings, grades, overrides or mends that are stored together or not at all.

    Each list is named after the table that it goes into.
    """

    letter_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    rating_log: list[Rating] = Field(default_factory=list)
    rater_log: list[RaterChoice] = Field(default_factory=list)
    override_log: list[Override] = Field(default_factory=list)
    grade_log: list[Grading] = Field(default_factory=list)
    mend_log: list[Mend] = Field(default_factory=list, exclude_if=lambda mends: not mends)
    draft_log: list[Draft] = Field(default_factory=list, exclude_if=lambda drafts: not drafts)


def post(workspace: Workspace, pending_entry: PendingEntry) -> None:
    """Write ratings, grades or overrides to a file in the inbox, and make sure that it has reached the disk."""
    write_synced(workspace.inbox / f"{pending_entry.letter_id}.json", pending_entry.model_dump_json().encode())


def waiting(workspace: Workspace) -> dict[Path, PendingEntry]:
    """Return the ratings, grades and overrides that wait in the inbox, by file."""
    pending = {}
    for file in workspace.inbox.glob("[!.]*.json"):
        try:
            pending[file] = PendingEntry.model_validate_json(file.read_bytes())
        except FileNotFoundError:  # Another process has just moved it into the store.
            continue
        except ValidationError as error:
            raise InputError(f"{file}: mtqa did not write this file ({describe(error)}). Move it away.") from error
    return pending


def move_to_store(workspace: Workspace, connection: Connection) -> list[PendingEntry]:
    """Move the waiting ratings, grades and overrides into the store, and return them.

    `connection` must be the only one that writes.
    """
    if pending := waiting(workspace):
        insert(connection, list(pending.values()))
        connection.execute("CHECKPOINT")  # A copy of the store has only what is in its main file.
        for file in pending:
            file.unlink(missing_ok=True)
    return list(pending.values())


def insert(connection: Connection, pending: Sequence[PendingEntry]) -> None:
    """Insert ratings, grades and overrides into the store, skipping any that a killed process already inserted."""
    if not pending:
        return
    statements = insert_statements(connection)
    for table in LOGS:
        entries: dict[str, Review] = {
            entry.entry_id: entry for pending_entry in pending for entry in getattr(pending_entry, table)
        }
        if not entries:
            continue
        sql = f"SELECT entry_id FROM {table} WHERE entry_id IN (SELECT unnest(string_split(?, ' ')))"
        for (entry_id,) in connection.execute(sql, [" ".join(entries)]).fetchall():
            del entries[entry_id]
        if entries:
            connection.execute(statements[table], [compact_json(list(entries.values()))])
