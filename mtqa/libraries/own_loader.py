"""A user's function, named as `module:function`. It takes nothing, and gives a manifest's rows as dicts, or paths."""

import importlib
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path

from mtqa.errors import InputError
from mtqa.libraries import manifest, tables
from mtqa.libraries.source import Context
from mtqa.schemas.paths import absolute
from mtqa.schemas.tracks import Entry, Skipped
from mtqa.spreadsheets import Row

NAME = "your own loader"
CREDIT: str | None = None
_SPELLING = re.compile(r"(?P<folder>.*[\\/])?(?P<module>[^\W\d][\w.-]*?)(?:\.py)?:(?P<function>[^\W\d]\w*)")


def recognises(library: str) -> bool:
    return bool(_SPELLING.fullmatch(library)) and not os.path.lexists(library)


def anchored(library: str) -> str:
    """With its folder, unless the module is an installed one, so that a build resumes from anywhere."""
    found = _SPELLING.fullmatch(library)
    assert found
    folder, top = absolute(found["folder"] or "."), found["module"].partition(".")[0]
    is_here = found["folder"] or (folder / f"{top}.py").is_file() or (folder / top).is_dir()
    return f"{folder / found['module']}:{found['function']}" if is_here else library


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    found = _SPELLING.fullmatch(library)
    assert found
    folder = Path(found["folder"] or Path.cwd())
    sys.path.insert(0, str(folder))
    try:
        rows = list(_rows(found["module"], found["function"], folder if found["folder"] else None))
    except (Exception, SystemExit) as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(folder)
        ]
        own = [frame for frame in frames if frame.filename != __file__ and "site-packages" not in frame.filename]
        where = f", at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        raise InputError(f"{library}: the loader failed{where}. {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(folder))
    return manifest.entries(library, f"{found['module']}:{found['function']}", rows, folder, context)


def _rows(module: str, function: str, folder: Path | None) -> Iterator[Row]:
    importlib.invalidate_caches()
    loaded = importlib.import_module(module)
    if folder and not absolute(loaded.__file__ or "").is_relative_to(folder):
        raise ImportError(f"the name {module} is taken by {loaded.__file__}; give your file another")
    for number, item in enumerate(getattr(loaded, function)(), start=1):
        row = {"path": item} if isinstance(item, str | os.PathLike) else item
        is_row = isinstance(row, Mapping)
        yield f"item {number}", tables.record(dict(row), manifest.COLUMNS) if is_row else "neither a dict nor a path"
