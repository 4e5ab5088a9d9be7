"""This module keeps the most that a running build can have spent in a small file, which outlives a `kill -9`.

The store lacks the calls that were in flight when a build was killed, but they may have been billed. With this figure,
the build that resumes it still keeps to the budget.
"""

from contextlib import suppress
from pathlib import Path

from mtqa.store.database import Connection

NOTE = "most_spent"  # the kind of note that has the figure of a killed run
WIDTH = 64  # Each figure overwrites the last in one write, so the file is never half written and never grows.


class SpendingMark:
    """This is the file of one run with a budget. Closing it says that all of the run's calls are stored."""

    def __init__(self, file: Path, run_id: int) -> None:
        self._file, self._run_id, self._out = file, run_id, file.open("wb", buffering=0)
        self.set(0)

    def set(self, usd: float) -> None:
        with suppress(OSError):  # The store reports a full disk, and stops the calls.
            self._out.seek(0)
            self._out.write(f"{self._run_id} {usd!r}".ljust(WIDTH).encode())

    def close(self) -> None:
        self._out.close()
        self._file.unlink(missing_ok=True)


def move_to_store(file: Path, connection: Connection) -> None:
    """Record the figure that a killed run left, if there is one. The caller must hold the workspace's lock."""
    with suppress(FileNotFoundError, ValueError):
        run_id, usd = file.read_bytes().split()
        connection.execute("INSERT INTO run_notes VALUES (?, ?, '', '', ?)", [int(run_id), NOTE, repr(float(usd))])
    file.unlink(missing_ok=True)
