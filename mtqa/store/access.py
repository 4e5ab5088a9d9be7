"""Using the store beside a build. DuckDB allows nobody beside a writer, so then a reader gets a private copy."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mtqa.errors import BusyError, InputError, StoppedError
from mtqa.store import hot_copy, inbox
from mtqa.store.database import Connection, open_for_reading, open_for_writing, reporting_a_full_disk, require_store
from mtqa.store.workspace import Workspace


@contextmanager
def reading(workspace: Workspace, is_sole: bool = False) -> Iterator[Connection]:
    """The store with every rating and override in it, whatever else is running. A build that starts meanwhile waits.

    With `is_sole`, nothing else writes in the workspace meanwhile, and a running build is a BusyError.
    """
    require_store(workspace)
    with ExitStack() as exits:
        try:
            exits.enter_context(workspace.locked_for_command(waits=is_sole))
        except InputError:  # busy, or a folder that cannot be written
            if is_sole:
                raise
            connection = None
        else:
            connection = _try_to_open(workspace)
        yield exits.enter_context(connection or private_copy(workspace))


def _try_to_open(workspace: Workspace) -> Connection | None:
    with suppress(BusyError, StoppedError), reporting_a_full_disk():  # a notebook has it, or the disk is full
        if inbox.waiting(workspace):
            with open_for_writing(workspace) as connection:
                inbox.deliver(workspace, connection)
        return open_for_reading(workspace)
    return None


@contextmanager
def writing(workspace: Workspace) -> Iterator[Connection]:
    """For short work. Raises BusyError beside a build or another connection."""
    require_store(workspace)
    with reporting_a_full_disk(), workspace.locked_for_command(), open_for_writing(workspace) as connection:
        inbox.deliver(workspace, connection)
        yield connection


def send(workspace: Workspace, pending_entry: inbox.PendingEntry) -> None:
    """Into the store now if it is free, and otherwise by whoever opens it next."""
    inbox.post(workspace, pending_entry)
    if not workspace.is_locked():
        with suppress(BusyError, StoppedError), writing(workspace):
            pass


@contextmanager
def private_copy(workspace: Workspace) -> Iterator[Connection]:
    """One that may be written, and is deleted afterwards. Taking it needs no lock, so it holds nobody up."""
    require_store(workspace)
    pending = list(inbox.waiting(workspace).values())  # first: one that is delivered meanwhile is then in the copy
    with tempfile.TemporaryDirectory(prefix="mtqa-copy-") as folder:
        copy = Workspace(Path(folder))
        command = [sys.executable, "-I", hot_copy.__file__, str(workspace.database), str(copy.database)]
        if (copying := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            raise StoppedError(
                f"{workspace.database} could not be copied to {copy.root.parent} for reading: "
                f"{copying.stderr.strip()}. TMPDIR chooses another place."
            )
        with open_for_writing(copy, shown_as=workspace.database) as connection:
            inbox.insert(connection, pending)
            yield connection
