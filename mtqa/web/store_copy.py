"""This module copies the workspace's database for the audit page, so that it and a build never block each other."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import duckdb

from mtqa.audit.sample import sample
from mtqa.audit.select_run import NoRunError, other_datasets, rated_run, shown_run
from mtqa.errors import BusyError, InputError, MtqaError
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.scores import Leaderboard
from mtqa.schemas.suspects import Suspects
from mtqa.schemas.tracks import Track
from mtqa.store import access, inbox, mends, reviews, runs
from mtqa.store.database import Connection, open_for_writing, reporting_a_full_disk
from mtqa.store.inbox import PendingEntry
from mtqa.store.workspace import Workspace
from mtqa.web import index, words

POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Scope:
    """This holds the run to show, and the size and seed of the sample of pairs to rate. None means the default."""

    run_id: int | None = None
    sample: int | None = None
    seed: int | None = None


class Snapshot:
    """This is one copy of the workspace's database, with the runs to show and the sample of pairs to rate."""

    def __init__(self, connection: Connection, scope: Scope) -> None:
        self.connection, self._scope, self._indexing = connection, scope, threading.Lock()
        words.define_macros(connection)
        self.dataset, self.others = runs.current_run(connection), other_datasets(connection)
        self.clips = {clip_id for run in self.others.values() for clip_id in run.makers("clip")}
        self.leaderboards: dict[str, list[Leaderboard]] = {}  # cached by matching rule
        self._suspects: Suspects | None = None
        self.waiting_mends = 0  # those that the dataset has not applied yet
        try:
            self.shown, self.rated = shown_run(connection, scope.run_id), rated_run(connection, scope.run_id)
        except NoRunError:
            if not self.others:
                raise
            self.has_pairs = self.is_dataset = False
            return
        self.has_pairs = True
        self.is_dataset = bool(self.dataset and self.dataset.run_id == self.shown.run_id)
        self.can_mend = self.is_dataset or scope.run_id is None  # a mend is for the dataset, or for the next build
        self._words_cursor: Connection | None = connection.cursor()  # until the words are indexed
        if scope.sample is not None:
            _ = self.sample  # A wrong size must be refused before the page opens.
        index.build(self.shown)
        self._count_waiting_mends()

    @cached_property
    def tracks(self) -> dict[str, Track]:
        return self.shown.tracks() | (self.rated.tracks() if self.rated != self.shown else {})

    @cached_property
    def sample(self) -> list[str]:
        return sample(self.rated, self._scope.sample, self._scope.seed)

    @cached_property
    def questions(self) -> dict[str, str]:
        return reviews.known_questions(self.connection)

    @cached_property
    def criteria(self) -> list[str]:
        return reviews.known_criteria(self.connection)

    def index_words(self) -> None:
        """Make the pairs' texts searchable, unless they are. Any thread may call this, as it has its own cursor."""
        with self._indexing:
            if self.has_pairs and self._words_cursor:
                index.build_words(self._words_cursor)
                self._words_cursor.close()
                self._words_cursor = None

    def suspects(self) -> Suspects:
        """Return the questions that the models make suspect. The first call also makes them searchable."""
        from mtqa.web.model_answers import index_suspects  # It is slow to import, and the copy is made meanwhile.

        self._suspects = self._suspects or index_suspects(self.shown)
        return self._suspects

    def apply(self, pending: list[PendingEntry]) -> None:
        """Add people's new ratings, keep-or-drop decisions and mends to this copy of the database."""
        inbox.insert(self.connection, pending)
        if any(entry.override_log for entry in pending):
            self.leaderboards.clear()
            self._suspects = None
            if self.has_pairs:
                index.update_decisions(self.shown)
        if any(entry.mend_log for entry in pending):
            self._count_waiting_mends()

    def _count_waiting_mends(self) -> None:
        self.waiting_mends = mends.count_mends(self.shown).waiting if self.is_dataset else 0


class StoreCopy:
    """This keeps the audit page's copy of the database up to date, and saves ratings and keep-or-drop decisions.

    These wait as files in the workspace's inbox folder until no build is using the real database.
    """

    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        self.workspace, self._scope = workspace, scope
        self.sync_error: str | None = None  # why the last attempt to read or write the store failed
        self._lock = threading.RLock()
        self._syncing = threading.Lock()  # held while the real database is read or written, and taken before `_lock`
        self._exits, self._version = ExitStack(), (0, 0)
        self._snapshot: Snapshot | None = None
        self._entries: dict[str, PendingEntry] = {}  # every entry seen, because a new snapshot may lack some
        try:
            self._load()
        except NoRunError:
            if not workspace.is_locked():
                raise
        self._is_closed = threading.Event()
        self._poller = threading.Thread(target=self._poll, name="mtqa-mirror", daemon=True)
        self._poller.start()

    @property
    def recipes(self) -> list[str]:
        """Return the kinds of benchmark, such as comparative or retrieval, that the workspace has pages for."""
        own = self._snapshot
        return [*[MAIN_RECIPE] * own.has_pairs, *own.others] if own else [MAIN_RECIPE]

    @contextmanager
    def snapshot(self, needs_pairs: bool = True) -> Iterator[Snapshot]:
        """Lend the current copy of the database to one thread at a time."""
        with self._lock:
            if not self._snapshot:
                raise NoRunError("The first build has not ended yet. This page will reload when it has.")
            if needs_pairs and not self._snapshot.has_pairs:
                raise InputError("This page is about comparative questions, and the workspace has none.")
            yield self._snapshot

    def send(self, entry: PendingEntry) -> None:
        """Save a person's ratings or keep-or-drop decisions. When this returns, they are on the disk."""
        inbox.post(self.workspace, entry)
        self.apply([entry])

    @contextmanager
    def changing_the_dataset(self) -> Iterator[None]:
        """Let the block write to the real database. The copy is brought up to date before and after it.

        A page that was started with the number of the dataset's run goes on to the run that the block makes.
        """
        with self._syncing:
            self._sync()
            yield
            if self._snapshot and self._snapshot.is_dataset:
                self._scope = replace(self._scope, run_id=None)
            self._sync()

    def refresh(self) -> None:
        """Bring the copy up to date with what other processes have saved. Do not call it while a snapshot is lent."""
        with self._syncing:
            self._sync()

    def close(self) -> None:
        self._is_closed.set()
        self._poller.join()
        with self._syncing, self._lock, self._exits, suppress(MtqaError):  # undelivered entries stay in the inbox
            self._snapshot = None
            self._deliver()

    def _poll(self) -> None:
        while not self._is_closed.wait(POLL_SECONDS):
            self.refresh()
            with self._syncing, suppress(duckdb.Error):  # A search tries again, and then shows the error.
                if self._snapshot:
                    self._snapshot.index_words()

    def _sync(self) -> None:
        """Deliver what waits, and copy the database again if it has changed and no build is using it."""
        try:
            with suppress(BusyError):
                self._deliver()
            if not self.workspace.is_locked() and self._version != self._read_version():
                self._load()
            self.sync_error = None
        except (MtqaError, OSError) as error:
            self.sync_error = str(error)

    def _deliver(self) -> None:
        """Move the waiting ratings and keep-or-drop decisions into the real database, unless a build is using it."""
        pending = inbox.waiting(self.workspace)
        self.apply(pending.values())
        if pending and not self.workspace.is_locked():
            with reporting_a_full_disk(), self.workspace.locked_for_command():
                is_current = self._version == self._read_version()
                with open_for_writing(self.workspace) as connection:
                    self.apply(inbox.move_to_store(self.workspace, connection))
                if is_current:  # the page's own write does not need a new snapshot
                    self._version = self._read_version()

    def apply(self, pending: Iterable[PendingEntry]) -> None:
        """Add entries that are already saved to the copy, so that the page shows them at once."""
        with self._lock:
            new = {entry.letter_id: entry for entry in pending if entry.letter_id not in self._entries}
            self._entries |= new
            if self._snapshot:
                self._snapshot.apply(list(new.values()))

    def _load(self) -> None:
        """Make a new copy of the database. The old one serves requests until the new one is ready."""
        version = self._read_version()
        with ExitStack() as exits:
            snapshot = Snapshot(exits.enter_context(access.private_copy(self.workspace)), self._scope)
            with self._lock:
                snapshot.apply(list(self._entries.values()))
                self._exits.close()
                self._snapshot, self._exits, self._version = snapshot, exits.pop_all(), version

    def _read_version(self) -> tuple[int, int]:
        stat = self.workspace.database.stat()
        return stat.st_mtime_ns, stat.st_size
