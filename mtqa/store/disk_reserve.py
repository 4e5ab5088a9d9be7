"""This module sets disk space aside during a build, for the replies that arrive after the disk has filled."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

BASE_BYTES = 2 << 20  # for the replies that were not yet committed
BYTES_PER_CALL = 32 << 10  # for each call in flight
PAID_TABLES = {"templates": "template_id", "calls": "call_id"}  # each table with its id column


class DiskReserve:
    """This is a file, filled with zeros in advance, to which paid replies go when the store cannot be written."""

    def __init__(self, file: Path) -> None:
        self._file, self._used = file, 0

    def rows(self) -> list[tuple[str, dict[str, Any]]]:
        """Return the rows that an earlier build left here, each with its table. A cut-off last line is ignored."""
        rows = []
        with suppress(FileNotFoundError, ValueError):
            for line in self._file.read_bytes().rstrip(b"\0").splitlines():
                table, row = json.loads(line)
                rows.append((table, row))
        return rows

    def set_aside(self, calls_in_flight: int) -> None:
        self._file.write_bytes(bytes(BASE_BYTES + BYTES_PER_CALL * calls_in_flight))

    def keep(self, table: str, rows: list[dict[str, Any]]) -> None:
        """Save rows of the `calls` and `templates` tables by overwriting the file's zeros, which needs no new space."""
        if table in PAID_TABLES:
            lines = "".join(json.dumps([table, row]) + "\n" for row in rows).encode()
            start, self._used = self._used, self._used + len(lines)
            with suppress(OSError), self._file.open("r+b") as file:
                file.seek(start)
                file.write(lines)
                file.flush()
                os.fsync(file.fileno())

    def release(self) -> None:
        """Delete the file, unless it holds rows."""
        if not self._used:
            self._file.unlink(missing_ok=True)
