"""This module records runs, finds them again, and reads the output of their stages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from sys import intern
from typing import Any, TypeVar

from pydantic import BaseModel

from mtqa import __version__
from mtqa.schemas.base import compacted
from mtqa.schemas.options import READER, Settings
from mtqa.schemas.profile import Profile
from mtqa.schemas.questions import Pair
from mtqa.schemas.recipe import MAIN_RECIPE, OTHER_RECIPES
from mtqa.schemas.summary import Problem
from mtqa.schemas.tracks import Track
from mtqa.store import cache
from mtqa.store.database import Connection, records

R = TypeVar("R", bound=BaseModel)
S = TypeVar("S", bound=BaseModel)
PAGE = 5_000  # rows held in Python at a time
WRITTEN = "written"  # the stage that holds the writer's own questions on each pair that people have mended
_AS_WRITTEN = (
    "(SELECT * REPLACE (if(stage = '{written}', 'compare', stage) AS stage) FROM run_artifacts "
    "WHERE run_id = {run} AND NOT (stage = 'compare' AND subject IN "
    "(SELECT subject FROM run_artifacts WHERE run_id = {run} AND stage = '{written}')))"
)


def now() -> str:
    """Return the current time in UTC, in the form that the store's TIMESTAMP columns hold."""
    return datetime.now(UTC).replace(tzinfo=None).isoformat()


@dataclass(frozen=True)
class StoredRun:
    """This is one run's record in the store, with methods that read its output."""

    connection: Connection
    run_id: int
    state: str
    is_trial: bool
    version: str
    settings: Settings
    profile: Profile
    refiltered_from: int | None = None
    recipe: str = MAIN_RECIPE
    is_mend: bool = False  # whether it only applied people's mends to the dataset before it
    _source: str = "run_artifacts"  # the SQL that lists its output
    _subjects: frozenset[str] | None = None

    @property
    def as_written(self) -> "StoredRun":
        """This is the run with its questions as the writer wrote them and the judges saw them, before any mend."""
        return replace(self, _source=_AS_WRITTEN.format(run=self.run_id, written=WRITTEN))

    def within(self, subjects: Iterable[str]) -> "StoredRun":
        """Return the run with a limit on `artifacts` and `some`: they give only these tracks' and pairs' outputs."""
        return replace(self, _subjects=frozenset(subjects))

    @property
    def listing(self) -> str:
        """This is the SQL for a table like `run_artifacts` that lists the run's output."""
        return self._source

    @property
    def _output(self) -> str:
        joined = f"{self._source} JOIN artifacts USING (artifact_id)"
        return f"SELECT subject, body FROM {joined} WHERE run_id = ? AND stage = ?"

    @property
    def kind(self) -> str:
        """Return the kind of run as users see it, such as "build", "trial" or "dry run"."""
        if self.state == "planned":
            return f"{self.recipe} dry run" if self.recipe in OTHER_RECIPES else "dry run"
        if self.recipe != MAIN_RECIPE:
            return f"{self.recipe} trial" if self.is_trial else self.recipe
        if self.refiltered_from:
            return "mend" if self.is_mend else "refilter"
        return "trial" if self.is_trial else "build"

    def artifacts(self, stage: str, kind: type[R]) -> Iterator[tuple[str, R]]:
        """Yield each output of a stage with its subject (such as a track's id), sorted by subject.

        Only the ids are sorted, to save memory.
        """
        sql = f"SELECT subject, artifact_id FROM {self._source} WHERE run_id = $run AND stage = $stage ORDER BY subject"
        listed = self._in_scope(self.query(sql, stage=stage))
        for start in range(0, len(listed), PAGE):
            yield from self._load(listed[start : start + PAGE], kind)

    def some(self, stage: str, kind: type[R], subjects: Iterable[str]) -> dict[str, R]:
        """Return a stage's outputs for the given ids, such as track ids, leaving out the ids that have none."""
        return dict(self._load(self._listed(stage, subjects), kind))

    def unparsed(self, stage: str, subjects: Iterable[str]) -> dict[str, bytes]:
        """Return what `some` does as JSON, for a caller that parses each output only when it needs it."""
        listed = self._listed(stage, subjects)
        bodies = cache.bodies(self.connection, [artifact_id for _, artifact_id in listed])
        return {subject: bodies[artifact_id] for subject, artifact_id in listed}

    def _listed(self, stage: str, subjects: Iterable[str]) -> list[tuple[str, str]]:
        sql = (
            f"SELECT subject, artifact_id FROM {self._source} WHERE run_id = $run AND stage = $stage "
            "AND subject IN (SELECT unnest(string_split($subjects, ' '))) ORDER BY subject"
        )
        return self._in_scope(self.query(sql, stage=stage, subjects=" ".join(subjects)))

    def _in_scope(self, listed: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return listed if self._subjects is None else [row for row in listed if row[0] in self._subjects]

    def _load(self, listed: list[tuple[str, str]], kind: type[R]) -> Iterator[tuple[str, R]]:
        """Yield each subject (such as a track's id) with its stored output, given pairs of subject and output id."""
        bodies = cache.bodies(self.connection, [artifact_id for _, artifact_id in listed])
        return ((subject, kind.model_validate_json(bodies[artifact_id])) for subject, artifact_id in listed)

    def question_pairs(self) -> dict[str, str]:
        """Return the pair id of each question, by the question's id."""
        sql = f"SELECT unnest(body ->> '$.questions[*].item_id'), subject FROM ({self._output})"
        return dict(self.connection.execute(sql, [self.run_id, "compare"]).fetchall())

    def tracks(self) -> dict[str, Track]:
        """Return the tracks that were read and measured, without the library's captions and labels, to save memory."""
        measured, left_out = self.makers("measure"), {"caption": None, "labels": None}
        scanned = (own for own in self.artifacts("scan", Track) if own[0] in measured)
        return {i: compacted(track.model_copy(update=left_out)) for i, track in scanned}

    def pairs(self) -> dict[str, Pair]:
        """Return the pairs, or larger groups, by id."""
        return {pair.pair_id: compacted(pair) for _, pair in self.artifacts("pair", Pair)}

    def beside(self, first: tuple[str, type[R]], second: tuple[str, type[S]]) -> Iterator[tuple[str, R, S | None]]:
        """Join two stages' outputs: yield each track or pair id of the first, its output, and the second's or None."""
        later = self.artifacts(*second)
        ahead = next(later, None)
        for subject, artifact in self.artifacts(*first):
            is_made = ahead is not None and ahead[0] == subject
            yield subject, artifact, ahead[1] if ahead and is_made else None
            ahead = next(later, None) if is_made else ahead

    def subjects_with(self, stage: str, field: str) -> list[str]:
        """Return the ids of the tracks or pairs whose output in a stage has a non-empty list in `field`."""
        # As a condition in WHERE, it would be tested on every artifact in the store.
        sql = f"SELECT subject, json_array_length(body, ?) > 0 FROM ({self._output})"
        rows = self.connection.execute(sql, [f"$.{field}", self.run_id, stage]).fetchall()
        return [subject for subject, has_any in rows if has_any]

    def artifact(self, stage: str, subject: str, kind: type[R]) -> R:
        sql = f"{self._output} AND subject = ?"
        [(_, body)] = self.connection.execute(sql, [self.run_id, stage, subject]).fetchall()
        return kind.model_validate_json(body)

    def makers(self, stage: str) -> dict[str, str]:
        """Return the name of the model or rule that made each of a stage's outputs, by track or pair id."""
        sql = "SELECT subject, maker FROM run_artifacts WHERE run_id = $run AND stage = $stage"
        return {subject: intern(maker) if maker else maker for subject, maker in self.query(sql, stage=stage)}

    def fingerprint(self, *stages: str) -> str:
        """Return a value that is equal for two runs in which these stages made the same output."""
        [(count, mixed)] = self.query(
            "SELECT count(*), bit_xor(md5_number(concat_ws(' ', stage, subject, artifact_id, maker))) "
            f"FROM {self._source} WHERE run_id = $run AND stage IN $stages",
            stages=stages,
        )
        return f"{count} {mixed}"

    def notes(self, kind: str) -> list[Problem]:
        """Return the run's messages of one kind: "problem" for skipped or failed items, or "warning"."""
        source = "run_notes WHERE run_id = ? AND kind = ? ORDER BY subject, stage, message"
        return records(self.connection, Problem, source, self.run_id, kind)

    def query(self, sql: str, **parameters: Any) -> list[Any]:
        """Return the rows of an SQL query, in which `$run` stands for this run's id."""
        return self.connection.execute(sql, {"run": self.run_id, **parameters}).fetchall()


def start_run(
    connection: Connection,
    recipe: str,
    is_trial: bool,
    is_dry: bool,
    settings: Settings,
    profile: Profile,
    origin: int | None = None,
    is_mend: bool = False,
) -> StoredRun:
    """Record a new run. A dry run stays "planned" however it ends, so that nothing mistakes it for a build."""
    state = "planned" if is_dry else "running"
    asked = settings.model_dump_json(), profile.model_dump_json()
    # We hold the lock, so any run that is still marked as running was killed.
    connection.execute("UPDATE runs SET state = 'stopped' WHERE state = 'running'")
    [(run_id,)] = connection.execute(
        "INSERT INTO runs "
        "(run_id, recipe, state, is_trial, started_at, version, reader, settings, profile, refiltered_from, is_mend) "
        "SELECT coalesce(max(run_id), 0) + 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM runs RETURNING run_id",
        [recipe, state, is_trial, now(), __version__, READER, *asked, origin, is_mend],
    ).fetchall()
    return StoredRun(connection, run_id, state, is_trial, __version__, settings, profile, origin, recipe, is_mend)


def start_refilter(source: StoredRun, settings: Settings, profile: Profile, is_mend: bool = False) -> StoredRun:
    """Record a new run that filters the pairs of `source` again, copying its output from before the checks."""
    origin = source.refiltered_from or source.run_id
    run = start_run(source.connection, source.recipe, False, False, settings, profile, origin, is_mend)
    for sql in (
        "INSERT INTO run_artifacts SELECT * REPLACE ($run AS run_id, key IS NOT NULL AS is_cached) "
        "FROM run_artifacts WHERE run_id = $origin AND stage NOT IN ('caption_check', 'check', 'filter')",
        "INSERT INTO run_notes SELECT * REPLACE ($run AS run_id) FROM run_notes WHERE run_id = $origin",
    ):
        run.query(sql, origin=origin)
    return run


def reuse_output(run: StoredRun, stages: tuple[str, ...], key: str) -> bool:
    """Copy these stages' output and warnings from the last finished run that has this cache key into this run.

    Return False if there is no such run.
    """
    [(source,)] = run.connection.execute(
        "SELECT max(run_id) FROM run_artifacts JOIN runs USING (run_id) "
        "WHERE stage IN ? AND key = ? AND state = 'finished'",
        [stages, key],
    ).fetchall()
    for sql in (
        "INSERT INTO run_artifacts SELECT * REPLACE ($run AS run_id, true AS is_cached) FROM run_artifacts WHERE",
        "INSERT INTO run_notes SELECT * REPLACE ($run AS run_id) FROM run_notes WHERE kind = 'warning' AND",
    ) * (source is not None):
        run.query(f"{sql} stage IN $stages AND run_id = $source", stages=stages, source=source)
    return source is not None


def copy_latest(run: StoredRun, stage: str, old_key: str, new_key: str) -> None:
    """Copy each subject's latest output under one cache key, from whichever run, into this run under another key."""
    run.query(
        "INSERT INTO run_artifacts SELECT * REPLACE ($run AS run_id, $new AS key, true AS is_cached) FROM ("
        "FROM run_artifacts WHERE stage = $stage AND key = $old "
        "QUALIFY run_id = max(run_id) OVER (PARTITION BY subject))",
        stage=stage,
        old=old_key,
        new=new_key,
    )


def end_run(run: StoredRun, state: str) -> None:
    """Record how a run ended. Only the first call counts, so an interruption after the finish does not undo it."""
    sql = "UPDATE runs SET state = $state, ended_at = $now WHERE run_id = $run AND state = 'running'"
    run.query(sql, state=state, now=now())


def current_run(connection: Connection, recipe: str = MAIN_RECIPE) -> StoredRun | None:
    """Return the run that made the recipe's current dataset."""
    return _last(connection, recipe, "state = 'finished' AND NOT is_trial")


def latest_run(connection: Connection, recipe: str | None = MAIN_RECIPE) -> StoredRun | None:
    """Return the recipe's last build or trial (a build with --limit). Without a recipe, any kind of run counts.

    Dry runs and refilters never count.
    """
    return _last(connection, recipe, "refiltered_from IS NULL")


def last_paired_run(connection: Connection) -> StoredRun | None:
    """Return the last build that paired a whole library, whether or not it finished."""
    paired = "NOT is_trial AND run_id IN (SELECT run_id FROM run_artifacts WHERE stage = 'pair')"
    return _last(connection, MAIN_RECIPE, paired)


def last_measured_run(connection: Connection, recipe: str) -> StoredRun | None:
    """Return the last build that read a whole library and went on to a later stage, whether or not it finished."""
    past_scan = "SELECT run_id FROM run_artifacts WHERE stage != 'scan'"
    return _last(connection, recipe, f"NOT is_trial AND state != 'refused' AND run_id IN ({past_scan})")


def remembered_run(connection: Connection, recipe: str = MAIN_RECIPE) -> StoredRun | None:
    """Return the run whose settings the next build starts from: the last build that was not refused for bad input.

    A later `mtqa refilter` changes only the policy and thresholds in those settings, so an unfinished build is still
    resumed, within its budget. A mend changes none of them.
    """
    build = _last(connection, recipe, "NOT is_trial AND state != 'refused' AND refiltered_from IS NULL")
    current = _last(connection, recipe, "state = 'finished' AND NOT is_trial AND is_mend IS NOT TRUE")
    if build and current and current.run_id > build.run_id and current.settings.profile == build.settings.profile:
        rule = {"policy": current.settings.policy, "thresholds": current.settings.thresholds}
        return replace(build, settings=build.settings.model_copy(update=rule))
    return build


def run_numbered(connection: Connection, run_id: int) -> StoredRun:
    [run] = _runs(connection, None, f"AND run_id = {run_id:d}")
    return run


def all_runs(connection: Connection, recipe: str | None = MAIN_RECIPE) -> list[StoredRun]:
    """Return the recipe's runs, oldest first and including dry runs. Without a recipe, return runs of every kind."""
    return _runs(connection, recipe, "ORDER BY run_id")


def _last(connection: Connection, recipe: str | None, condition: str) -> StoredRun | None:
    found = _runs(connection, recipe, f"AND {condition} AND state != 'planned' ORDER BY run_id DESC LIMIT 1")
    return found[0] if found else None


def _runs(connection: Connection, recipe: str | None, clauses: str) -> list[StoredRun]:
    rows = connection.execute(
        "SELECT run_id, state, is_trial, version, settings, profile, refiltered_from, recipe, is_mend IS TRUE "
        f"FROM runs WHERE coalesce(recipe = ?, true) {clauses}",
        [recipe],
    ).fetchall()
    found = []
    for run_id, state, is_trial, version, settings, profile, *rest in rows:
        settings, profile = Settings.model_validate_json(settings), Profile.model_validate_json(profile)
        found.append(StoredRun(connection, run_id, state, is_trial, version, settings, profile, *rest))
    return found


def opposed_tracks(run: StoredRun) -> set[str]:
    """Return the ids of a run's tracks whose channels were measured as opposed."""
    rows = run.query(
        "SELECT subject, (body ->> 'has_opposed_channels')::BOOLEAN FROM run_artifacts JOIN artifacts "
        "USING (artifact_id) WHERE run_id = $run AND stage = 'measure'"
    )
    return {track_id for track_id, is_opposed in rows if is_opposed}
