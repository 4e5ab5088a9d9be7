"""This module defines the layout of a workspace, and the locks that let only one process write there."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from mtqa.errors import BusyError, InputError
from mtqa.schemas.paths import absolute
from mtqa.schemas.recipe import MAIN_RECIPE, RECIPES

LOCK_WAIT_SECONDS = 1.0  # `is_locked` holds the lock for an instant, which must not make a build fail.
COMMAND_WAIT_SECONDS = 600.0  # longer than any refilter or export


class Workspace:
    """A workspace is the folder that holds a store, its prompts and its exports."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.database = root / "mtqa.duckdb"
        self.prompts = root / "prompts"
        self.live_status = root / ".status.json"  # A build reports here, since nobody can read the store meanwhile.
        self.reserve = root / ".reserve"
        self.spending_mark = root / ".spending"
        self.inbox = root / ".inbox"
        self.rater_keys = root / ".raters.json"
        self.fetched = root / "fetched"  # for audio that was downloaded or unpacked
        self.predictions = root / "predictions"
        self.clips = root / "clips"
        self.upload = root / "upload"  # the files that `mtqa push` sends

    @classmethod
    def at(cls, folder: Path | str) -> "Workspace":
        """Return the workspace in a folder that a user named, which may be relative or begin with `~`."""
        return cls(absolute(folder))

    def clip(self, clip_id: str) -> Path:
        return self.clips / f"{clip_id}.wav"

    def page_address(self, is_rate_only: bool) -> Path:
        """Return the file that says where the audit page was last served, which personal links then point to."""
        return self.root / (".rating-address" if is_rate_only else ".audit-address")

    @property
    def outputs(self) -> list[Path]:
        """Return the folders of exported datasets, which builds replace."""
        return [self.export_folder(is_trial, recipe).resolve() for recipe in RECIPES for is_trial in (False, True)]

    def export_folder(self, is_trial: bool, recipe: str = MAIN_RECIPE) -> Path:
        return self.root / (("trial" if is_trial else "dataset") + f"-{recipe}" * (recipe != MAIN_RECIPE))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the workspace for a long run. The system frees the lock when the process ends, however it ends."""
        with self._command_lock(COMMAND_WAIT_SECONDS):
            lock = self._acquire(self._lock(), LOCK_WAIT_SECONDS)
        with lock:
            self.report(json.dumps({"workspace": str(self.root), "building": {"pid": os.getpid()}}))
            try:
                yield
            finally:
                self.live_status.unlink(missing_ok=True)

    @contextmanager
    def locked_for_command(self, waits: bool = True) -> Iterator[None]:
        """Lock the workspace for a short command. A build that starts meanwhile waits instead of failing."""
        with self._command_lock(COMMAND_WAIT_SECONDS * waits), self._acquire(self._lock(), LOCK_WAIT_SECONDS * waits):
            self.live_status.unlink(missing_ok=True)  # With the lock held, a killed build's status would look live.
            yield

    def _command_lock(self, seconds: float) -> AbstractContextManager[object]:
        """Take the lock that a short command holds throughout, and that a build holds only while it starts."""
        return self._acquire(FileLock(self.root / ".turn"), seconds)

    def _acquire(self, lock: BaseFileLock, seconds: float) -> AbstractContextManager[object]:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            return lock.acquire(timeout=seconds)
        except Timeout as error:
            raise BusyError(
                f"{self.root}: another build{self._describe_holder()} is running in this workspace. "
                "Wait for it, stop it, or choose another --workspace."
            ) from error
        except OSError as error:
            raise InputError(f"{self.root}: cannot be used as a workspace: {error.strerror}.") from error

    def is_locked(self) -> bool:
        """Return whether a build or another long run is using the workspace."""
        if not self.live_status.exists():
            return False
        try:
            with self._lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def report(self, status_json: str) -> None:
        """Atomically replace the file from which `mtqa status` reads a running build's progress."""
        partial = self.live_status.with_suffix(".partial")
        partial.write_text(status_json, encoding="utf-8")
        partial.replace(self.live_status)

    def _lock(self) -> FileLock:
        # The lock is not on the store itself, because opening and closing that file would drop DuckDB's own lock.
        return FileLock(self.root / ".lock")

    def _describe_holder(self) -> str:
        try:
            return f" (process {json.loads(self.live_status.read_bytes())['building']['pid']})"
        except OSError:
            return ""
