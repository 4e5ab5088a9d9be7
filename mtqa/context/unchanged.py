"""This module finds the earlier run in which a stage had the same code and settings, so that it can be skipped."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mtqa.engine import keys
from mtqa.engine.run import Run
from mtqa.store import reuse
from mtqa.store.runs import StoredRun

PACKAGES = (
    "mtqa",
    "mtqa.flows",
    "mtqa.tasks",
    "mtqa.prompts",
    "mtqa.schemas",
)  # A checkout has each in its own folder.


@cache
def code_digest() -> str:
    """Return a hash of mtqa's own files. After any change to them, each stored reply is parsed again."""
    folders = (Path(spec.origin).parent for spec in map(find_spec, PACKAGES) if spec and spec.origin)
    files = {file for folder in folders for file in folder.rglob("*.*") if file.suffix != ".pyc" and file.is_file()}
    return keys.digest(sorted(keys.hash_file(file).sha256 for file in files))


def inputs_key(inputs: Any) -> str:
    """Return the key that stands for this release's code and for what else a stage depends on, as a JSON value."""
    return keys.digest([code_digest(), inputs])


def note_inputs(run: Run, stage: str, inputs: Any) -> str:
    """Record the key of what a stage depends on with the run, and return it."""
    run.note(reuse.INPUTS_NOTE, stage, "", key := inputs_key(inputs))
    return key


def same_as_in(run: Run, stage: str, inputs: Any) -> StoredRun | None:
    """Record what a stage depends on, and return an earlier run in which it depended on the same, if there is one."""
    return reuse.run_with_inputs(run.stored, stage, note_inputs(run, stage, inputs))
