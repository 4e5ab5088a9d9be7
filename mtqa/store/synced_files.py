"""This module writes the small files that must survive a crash or a power cut."""

import os
from contextlib import suppress
from pathlib import Path

from mtqa.errors import StoppedError


def write_synced(file: Path, data: bytes) -> None:
    """Write or replace a file in one step, and make sure that it has reached the disk."""
    partial = file.with_suffix(".partial")
    try:
        file.parent.mkdir(exist_ok=True)
        with partial.open("wb") as out:
            out.write(data)
            out.flush()
            os.fsync(out.fileno())
        partial.replace(file)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise StoppedError(f"Not saved, because {file.parent} cannot be written: {error.strerror}.") from error
    with suppress(OSError):  # Windows cannot open a folder.
        descriptor = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
