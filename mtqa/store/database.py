"""This module opens the DuckDB file and migrates it to this release's format."""

import errno
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from mtqa.connections import connect
from mtqa.errors import BusyError, InputError, StoppedError
from mtqa.schemas.base import Record, compacted
from mtqa.store.recount import recount
from mtqa.store.workspace import Workspace

Connection = duckdb.DuckDBPyConnection
R = TypeVar("R", bound=Record)

# Format N is what the first N files make. A released file is never edited.
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
VIEWS = Path(__file__).with_name("views.sql")
THREADS = 2  # Each thread needs its own share of the memory.
# By default DuckDB fills most of the machine's memory with pages that a build reads once.
BASE_MEMORY_BYTES, MEMORY_SHARE = 300_000_000, 0.08  # The limit is the base plus this share of the store's size.
# By default a checkpoint rewrites earlier row groups to merge them, which stalls a build for up to ten seconds.
WRITING = "SET max_vacuum_tasks = 0"


def open_for_writing(workspace: Workspace, shown_as: Path | None = None) -> Connection:
    """Open the store, creating or migrating it if needed. The caller must hold the workspace's lock.

    For a copy, `shown_as` is the original's path, which error messages name instead.
    """
    if not workspace.database.exists():
        _create(workspace.database)
    connection = _connect(workspace.database, read_only=False, shown_as=shown_as)
    try:
        connection.execute(WRITING)
        _migrate(connection, _read_format(connection, shown_as or workspace.database))
    except BaseException:
        connection.close()
        raise
    return connection


def open_for_reading(workspace: Workspace) -> Connection:
    """Open the store read-only. The caller must hold the workspace's lock, since an older store is migrated first."""
    with ExitStack() as unless_returned:
        connection = unless_returned.enter_context(_connect(workspace.database, read_only=True))
        if _read_format(connection, workspace.database) == len(MIGRATIONS):
            unless_returned.pop_all()
            return connection
    open_for_writing(workspace).close()
    return _connect(workspace.database, read_only=True)


def require_store(workspace: Workspace) -> None:
    if not workspace.database.exists():
        demo = Workspace(workspace.root / "demo")
        other = f"see the demo's with --workspace {demo.root}" if demo.database.exists() else "name another --workspace"
        raise InputError(f"{workspace.root}: no store here yet. Run mtqa build, or {other}.")


def records(connection: Connection, kind: type[R], source: str, *parameters: Any) -> list[R]:
    """Read rows as instances of `kind`, whose fields name the columns. `source` is the SQL that follows FROM.

    A JSON column is parsed. Where it is NULL, its field has its default.
    """
    result = connection.execute(f"SELECT {', '.join(kind.model_fields)} FROM {source}", parameters)
    as_json = [name for name, column_type, *_ in result.description if str(column_type) == "JSON"]

    def read(row: tuple[Any, ...]) -> R:
        values = dict(zip(kind.model_fields, row, strict=True))
        for name in as_json:
            if (text := values.pop(name)) is not None:
                values[name] = json.loads(text)
        return compacted(kind(**values))

    return [read(row) for row in iter(result.fetchone, None)]


def fit_memory(connection: Connection) -> None:
    """Set DuckDB's memory limit to suit the store's current size."""
    [(size,)] = connection.execute("SELECT sum(total_blocks * block_size) FROM pragma_database_size()").fetchall()
    connection.execute(f"SET memory_limit = '{int(BASE_MEMORY_BYTES + MEMORY_SHARE * size)}B'")


@contextmanager
def reporting_a_full_disk() -> Iterator[None]:
    """Turn a disk error in the block into a StoppedError that tells the user what to do."""
    try:
        yield
    except Exception as error:
        if is_disk_fault(error):
            raise unwritable_error(error) from error
        raise


def unwritable_error(error: Exception) -> StoppedError:
    cause = str(error).strip().splitlines()[-1] if is_disk_fault(error) else str(error)
    return StoppedError(
        f"The workspace cannot be written: {cause}\n"
        "All that was committed is safe. If the disk is full, free some space."
    )


def is_disk_fault(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return isinstance(error, duckdb.IOException | duckdb.FatalException | duckdb.TransactionException)


def _create(file: Path) -> None:
    """Create an empty store under a temporary name and rename it, so that a kill cannot leave half a store."""
    partial = file.with_name(".new.duckdb")
    for leftover in file.parent.glob(f"{partial.name}*"):
        leftover.unlink()
    with _connect(partial, read_only=False) as connection:
        connection.execute("CREATE TABLE migrations (format INTEGER NOT NULL, name VARCHAR NOT NULL)")
    partial.replace(file)


def _connect(file: Path, read_only: bool, shown_as: Path | None = None) -> Connection:
    try:
        return connect(file, read_only, THREADS)
    except duckdb.Error as error:
        if isinstance(error, duckdb.ConnectionException) or "lock" in str(error).lower().split():
            holder = re.search(r"PID (\d+)", str(error))
            raise BusyError(
                f"{file} is open in {f'process {holder[1]}' if holder else 'another connection'}, such as a notebook "
                "or a build. A store that is being written allows only one connection. Close it, then try again."
            ) from error
        raise InputError(f"{shown_as or file}: cannot be opened, and was left as it is: {error}") from error


def _read_format(connection: Connection, file: Path) -> int:
    try:
        [(found,)] = connection.execute("SELECT coalesce(max(format), 0) FROM migrations").fetchall()
    except (duckdb.CatalogException, duckdb.BinderException) as error:
        raise InputError(f"{file}: a DuckDB file, but not an mtqa store. Choose another --workspace.") from error
    if found > len(MIGRATIONS):
        raise InputError(
            f"{file}: written by a newer mtqa (store format {found}; this one knows {len(MIGRATIONS)}). Upgrade mtqa."
        )
    return int(found)


def _migrate(connection: Connection, found: int) -> None:
    """Apply the missing migrations and the views in one transaction, so that a failure leaves the old format intact."""
    connection.begin()
    for number, file in enumerate(MIGRATIONS[found:], start=found + 1):
        connection.execute(file.read_text(encoding="utf-8"))
        connection.execute("INSERT INTO migrations VALUES (?, ?)", [number, file.stem])
    if found < len(MIGRATIONS):
        recount(connection)
    connection.execute(VIEWS.read_text(encoding="utf-8"))
    connection.commit()
