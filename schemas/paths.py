"""This module resolves paths as users type them."""

import os
from pathlib import Path


def absolute(path: Path | str) -> Path:
    """Return an absolute path with `~` and links resolved.

    Unlike pathlib, it accepts an unknown `~name` or a loop of symbolic links.
    """
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
