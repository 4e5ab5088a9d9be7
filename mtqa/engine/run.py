"""A run in progress: where its stages put what they make."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import BaseModel

from mtqa.engine import keys
from mtqa.engine.budget import Budget
from mtqa.engine.cluster import Cluster
from mtqa.engine.progress import Progress
from mtqa.engine.rate_limit import RateLimit
from mtqa.store import cache
from mtqa.store.database import fit_memory
from mtqa.store.runs import StoredRun
from mtqa.store.writer import Writer


@dataclass
class Backlog:
    """What a dry run would have asked in one stage."""

    subjects: set[str] = field(default_factory=set)
    requests: int = 0  # to a server; items that ask the same share one
    characters: int = 0  # of their messages, as they are stored
    audio_seconds: float = 0


class Run:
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

    def rate_limit(self, maker: str) -> RateLimit:
        """Stages that use one model share its limits, and what was learnt of them."""
        return self._rate_limits.setdefault(maker, RateLimit(self.stored.settings.concurrency))

    @contextmanager
    def stage(self, name: str, title: str, total: int) -> Iterator["Stage"]:
        """When the block ends, all that the stage made is committed, and the next stage can read it."""
        fit_memory(self.connection)
        with self.progress.stage(name, title, total) as advance:
            yield Stage(self, name, total, advance)
            self.writer.flush()

    def silent_stage(self, name: str, total: int) -> "Stage":
        """For output that takes no time to make. The caller flushes the writer."""
        return Stage(self, name, total, lambda: None)

    def keep(self, artifact: BaseModel) -> str:
        """Store an artifact once, under the hash of its content."""
        body = artifact.model_dump_json()
        artifact_id = keys.artifact_id(body)
        if artifact_id not in self._artifact_ids:
            self._artifact_ids.add(artifact_id)
            self.writer.add("artifacts", artifact_id=artifact_id, body=body)
        return artifact_id

    def note(self, kind: str, stage: str, subject: str, message: str) -> None:
        """A "problem" is an item that was skipped or failed; a "warning" is something to know about the rest."""
        self.writer.add(
            "run_notes", run_id=self.stored.run_id, kind=kind, stage=stage, subject=subject, message=message
        )


@dataclass(frozen=True)
class Stage:
    """Each item of a stage ends in one call of `succeed`, of `fail` or, in a dry run, of `defer`."""

    run: Run
    name: str
    total: int
    advance: Callable[[], None]

    def succeed(
        self,
        subject: str,
        artifact: BaseModel | str,
        maker: str | None = None,
        key: str | None = None,
        call_id: int | None = None,
        is_cached: bool = False,
    ) -> None:
        """List an artifact, or the id of a stored one, as this run's output for the subject."""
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
        self.run.note("problem", self.name, subject, message)
        self._next()

    def defer(self, subject: str) -> None:
        self.run.backlogs[self.name].subjects.add(subject)
        self._next()

    def warn(self, message: str) -> None:
        self.run.note("warning", self.name, "", message)
        self.run.progress.say(f"Warning: {message}")

    def _next(self) -> None:
        self.advance()
        self.run.writer.keep_up()
