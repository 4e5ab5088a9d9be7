"""This module hands the memory that a stage has freed back to the operating system."""

import ctypes
import sys
from contextlib import suppress


def release_freed_memory() -> None:
    """Have glibc give up its free pages. It would otherwise keep as much as a large library's captions once took."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # Other C libraries have no such function.
            ctypes.CDLL(None).malloc_trim(0)
