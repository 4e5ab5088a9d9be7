"""This module loads a user's own function or class, named as `module:name` or `path/to/module.py:name`."""

import importlib
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mtqa.schemas.paths import absolute

_REFERENCE = re.compile(r"(?P<folder>.*[\\/])?(?P<module>[^\W\d][\w.-]*?)(?:\.py)?:(?P<name>[^\W\d]\w*)")


def is_code(reference: str) -> bool:
    """Return whether the text names a function or class, and is not the path of an existing file."""
    return bool(_REFERENCE.fullmatch(reference)) and not os.path.lexists(reference)


class OwnCode:
    """This class imports a user's function or class from a reference such as `module:name`, which `is_code` accepts."""

    def __init__(self, reference: str) -> None:
        found = _REFERENCE.fullmatch(reference)
        assert found
        self.module, self.name, self._has_folder = found["module"], found["name"], bool(found["folder"])
        self.folder = absolute(found["folder"] or ".")

    def absolute_name(self) -> str:
        """Return a reference that works from any folder: it has the module's path, unless the module is installed."""
        top = self.module.partition(".")[0]
        is_here = self._has_folder or (self.folder / f"{top}.py").is_file() or (self.folder / top).is_dir()
        return f"{self.folder / self.module if is_here else self.module}:{self.name}"

    @contextmanager
    def loaded(self) -> Iterator[Any]:
        """Import and yield the function or class. Within the block, it can import other modules from its folder."""
        sys.path.insert(0, str(self.folder))
        try:
            importlib.invalidate_caches()
            module = importlib.import_module(self.module)
            if self._has_folder and not absolute(module.__file__ or "").is_relative_to(self.folder):
                raise ImportError(f"the name {self.module} is taken by {module.__file__}; rename your file")
            yield getattr(module, self.name)
        finally:
            sys.path.remove(str(self.folder))

    def fault(self, error: BaseException) -> str:
        """Describe an error in the user's code by its last line there, its type and its text, to follow "X failed"."""
        lines = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        ours = Path(__file__).parent
        own = [
            f", at {file}, line {line}"
            for file, line in lines
            if file.is_relative_to(self.folder) and not file.is_relative_to(ours) and "site-packages" not in file.parts
        ]
        return f"{own[-1] if own else ''}. {type(error).__name__}: {error}"
