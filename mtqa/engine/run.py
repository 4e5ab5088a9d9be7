"""This module defines a run in progress, and the stages through which it stores its output."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import BaseModel

from mtqa.engine import keys
from mtqa.engine.budget import Budget
from mtqa.engine.cluster import Cluster
from mtqa.engine.memory import release_freed_memory
from mtqa.engine.progress import Bar, Progress
from mtqa.engine.rate_limit import RateLimit
from mtqa.store import cache
from mtqa.store.database import fit_memory
from mtqa.store.runs import StoredRun
from mtqa.store.writer import Writer


@dataclass
class Backlog:
    """This counts the requests that one stage of a dry run would have sent."""

    subjects: set[str] = field(default_factory=set)
    requests: int = 0  # Identical requests to a server count once.
    characters: int = 0  # the length of their messages as stored
    audio_seconds: float = 0


class Run:
    """This class holds what all the stages of a run share: the store's writer, the budget and the rate limits."""

    def __init__(
        self,
        stored: StoredRun,
        writer: Writer,
        progress: Progress,
        budget: Budget,
        cluster: Cluster | None,
        retry_failed: bool,
    ) -> None:
        self.stored, self.writer, self.progress, self.budget = stored, writer, progress, budget
        self.cluster, self.retry_failed = cluster, retry_failed
        self.connection, self.is_dry = stored.connection, stored.state == "planned"
        self.backlogs: dict[str, Backlog] = defaultdict(Backlog)  # by stage
        self.first_call_id = cache.last_call_id(self.connection) + 1
        self.call_ids = itertools.count(self.first_call_id)
        self._artifact_ids = cache.artifact_ids(self.connection)
        self._rate_limits: dict[str, RateLimit] = {}
        self.earlier: dict[str, set[str]] = {}  # by stage, the items that this run finished before `begin_round`
        self._warnings: dict[tuple[str, str], str] = {}  # those from before `begin_round`, by stage and wording

    def begin_round(self) -> None:
        """Let stages run again in this run. Each then skips the items that it has already finished, failed or deferred.

        A warning that differs from an earlier round's only in its numbers replaces that one.
        """
        self.writer.flush()
        rows = self.stored.query(
            "SELECT stage, list(subject) FROM (SELECT stage, subject FROM run_artifacts WHERE run_id = $run UNION "
            "SELECT stage, subject FROM run_notes WHERE run_id = $run AND kind = 'problem') GROUP BY 1"
        )
        self.earlier = {stage: set(subjects) for stage, subjects in rows}
        for stage, backlog in self.backlogs.items():
            self.earlier.setdefault(stage, set()).update(backlog.subjects)
        self._warnings = {(own.stage, _wording(own.message)): own.message for own in self.stored.notes("warning")}

    def warn(self, stage: str, message: str) -> None:
        """Show a warning, and store it with the run."""
        if (earlier := self._warnings.pop((stage, _wording(message)), None)) == message:
            return
        if earlier:
            sql = "DELETE FROM run_notes WHERE run_id = $run AND kind = 'warning' AND stage = $stage AND message = $old"
            self.stored.query(sql, stage=stage, old=earlier)
        self.note("warning", stage, "", message)
        self.progress.say(f"Warning: {message}")

    def rate_limit(self, maker: str) -> RateLimit:
        """Return a model's rate limiter. Stages that use the same model share it, and the limits that it has learnt."""
        return self._rate_limits.setdefault(maker, RateLimit(self.stored.settings.concurrency))

    @contextmanager
    def stage(self, name: str, title: str, total: int) -> Iterator["Stage"]:
        """Open a stage with a progress bar. Its output is committed when the block ends, for the next stage to read."""
        fit_memory(self.connection)
        release_freed_memory()
        with self.progress.stage(name, title, total) as advance:
            yield Stage(self, name, total, advance)
            self.writer.flush()

    def silent_stage(self, name: str, total: int) -> "Stage":
        """Return a stage without a progress bar, for output that takes no time. The caller must call `writer.flush`."""
        return Stage(self, name, total, lambda: None)

    def keep(self, artifact: BaseModel) -> str:
        """Store a stage's result, such as a caption, under the hash of its content, and return that hash.

        A result that is stored already is not stored again.
        """
        return self.keep_json(artifact.model_dump_json())

    def keep_json(self, body: str) -> str:
        """Do what `keep` does, for a result that is JSON already."""
        artifact_id = keys.artifact_id(body)
        if artifact_id not in self._artifact_ids:
            self._artifact_ids.add(artifact_id)
            self.writer.add("artifacts", artifact_id=artifact_id, body=body)
        return artifact_id

    def note(self, kind: str, stage: str, subject: str, message: str) -> None:
        """Store a message about this run. `kind` is "problem" for a skipped or failed item, and else "warning"."""
        self.writer.add(
            "run_notes", run_id=self.stored.run_id, kind=kind, stage=stage, subject=subject, message=message
        )


def _wording(message: str) -> str:
    return re.sub(r"\d[\d,.]*", "", message)


@dataclass
class Stage:
    """A stage collects the output of one step of a run.

    Each item, such as a track or a pair, ends in one call of `succeed`, `fail` or, in a dry run, `defer`. These
    do nothing for an item that the stage finished in an earlier round of the run.
    """

    run: Run
    name: str
    total: int
    advance: Callable[[], None]
    _skipped: set[str] = field(default_factory=set, init=False)

    def resize(self, total: int) -> None:
        """Set the number of items, for a stage that began before it was known."""
        self.total = total
        if isinstance(self.advance, Bar):
            self.advance.total = total

    def count_done(self, items: int) -> None:
        """Count items whose output the caller has put into the store itself."""
        for _ in range(items):
            self.advance()

    def skips(self, subject: str) -> bool:
        """Return whether an earlier round of this run has finished the item, and if so count it as done."""
        if subject not in self.run.earlier.get(self.name, ()):
            return False
        if subject not in self._skipped:
            self._skipped.add(subject)
            self.advance()
        return True

    def succeed(
        self,
        subject: str,
        artifact: BaseModel | str,
        maker: str | None = None,
        key: str | None = None,
        call_id: int | None = None,
        is_cached: bool = False,
    ) -> None:
        """Record a result, or the id of a stored one, as this stage's output for `subject`, such as a track's id."""
        if self.skips(subject):
            return
        self.run.writer.add(
            "run_artifacts",
            run_id=self.run.stored.run_id,
            stage=self.name,
            subject=subject,
            artifact_id=artifact if isinstance(artifact, str) else self.run.keep(artifact),
            maker=maker,
            key=key,
            call_id=call_id,
            is_cached=is_cached,
        )
        self._next()

    def fail(self, subject: str, message: str) -> None:
        if not self.skips(subject):
            self.run.note("problem", self.name, subject, message)
            self._next()

    def defer(self, subject: str) -> None:
        """In a dry run, count an item, such as a track or a pair, that a real run would send to a model."""
        if not self.skips(subject):
            self.run.backlogs[self.name].subjects.add(subject)
            self._next()

    def warn(self, message: str) -> None:
        self.run.warn(self.name, message)

    def _next(self) -> None:
        self.advance()
        self.run.writer.keep_up()
