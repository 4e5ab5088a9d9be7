"""This program copies a DuckDB file while another process may be writing it: `hot_copy.py SOURCE TARGET`.

DuckDB survives a crash by leaving the blocks of its last checkpoint alone until the header names a newer one. So if
the header is the same after the copying as before, the copy is the store as of that checkpoint.

It runs as a process of its own, because closing a file drops each lock that the closing process has on it.
"""

import shutil
import sys
from pathlib import Path

HEADER_BYTES = 3 * 4096  # the file's header, and the two headers that checkpoints write alternately
ATTEMPTS = 30


def _header(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(HEADER_BYTES)


def copy(source: Path, target: Path) -> None:
    for _ in range(ATTEMPTS):
        before = _header(source)
        shutil.copyfile(source, target)
        if _header(source) == before:
            return
    sys.exit("it changes faster than it can be copied")


if __name__ == "__main__":
    try:
        copy(Path(sys.argv[1]), Path(sys.argv[2]))
    except OSError as error:
        sys.exit(error.strerror)
