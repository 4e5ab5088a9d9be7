"""Paths as users type them."""

import os
from pathlib import Path


def absolute(path: Path | str) -> Path:
    """With `~` and links followed. Unlike pathlib's, it does not raise on an unknown `~name` or a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
