"""This module reads what the builds of older releases made. A release is known by the READER that its runs record."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel

from mtqa.schemas.options import MERGE
from mtqa.store import cache
from mtqa.store.runs import StoredRun

R = TypeVar("R", bound=BaseModel)


def were_used(run: StoredRun, reader: int) -> bool:
    """Return whether anything was paid for or rated while the recipe's last build was by a release before `reader`.

    That also holds after a merge has brought such a release's measurements.
    """
    [(is_used,)] = run.query(
        "WITH builds AS (FROM runs WHERE recipe = $recipe AND refiltered_from IS NULL AND state != 'refused' "
        "AND (run_id = $run OR state != 'planned' AND NOT (is_trial AND reader >= $reader))), "
        "times AS (SELECT called_at FROM calls WHERE run_id NOT IN (SELECT run_id FROM runs WHERE recipe = $merge) "
        "UNION ALL SELECT submitted_at FROM batches UNION ALL "
        "SELECT made_at FROM rating_log UNION ALL SELECT made_at FROM override_log "
        "UNION ALL SELECT made_at FROM grade_log UNION ALL SELECT made_at FROM draft_log) "
        "SELECT EXISTS (FROM builds WHERE reader < $reader) AND coalesce((SELECT min(called_at) FROM times) < "
        "(SELECT min(started_at) FROM builds WHERE reader >= $reader), false) "
        "OR EXISTS (FROM run_artifacts JOIN runs USING (run_id) "
        "WHERE recipe = $merge AND reader < $reader AND stage = 'measure')",
        merge=MERGE,
        recipe=run.recipe,
        reader=reader,
    )
    return bool(is_used)


def outputs(run: StoredRun, stage: str, reader: int, kind: type[R]) -> dict[str, tuple[str, R]]:
    """Return the id and value of a stage's last output for each subject, among the runs of releases before `reader`."""
    rows = run.query(
        "SELECT subject, arg_max(artifact_id, run_id) FROM run_artifacts JOIN runs USING (run_id) "
        "WHERE stage = $stage AND reader < $reader AND run_id != $run GROUP BY 1",
        stage=stage,
        reader=reader,
    )
    bodies = cache.bodies(run.connection, [artifact_id for _, artifact_id in rows])
    return {subject: (artifact_id, kind.model_validate_json(bodies[artifact_id])) for subject, artifact_id in rows}


def put_back(run: StoredRun, stage: str, artifact_ids: dict[str, str]) -> None:
    """Replace this run's output for each subject by the stored artifact of the given id."""
    for subject, artifact_id in artifact_ids.items():
        run.query(
            "UPDATE run_artifacts SET artifact_id = $artifact "
            "WHERE run_id = $run AND stage = $stage AND subject = $subject",
            artifact=artifact_id,
            stage=stage,
            subject=subject,
        )


def failures(run: StoredRun, stage: str, cause: str) -> set[str]:
    """Return the subjects for which a stage has cached an error that begins with `cause`."""
    sql = "SELECT subject FROM results WHERE stage = ? AND starts_with(error, ?)"
    return {subject for (subject,) in run.connection.execute(sql, [stage, cause]).fetchall()}


def leave_out(run: StoredRun, stage: str, subjects: Iterable[str]) -> None:
    """Remove this run's output for each of the subjects."""
    for subject in subjects:
        sql = "DELETE FROM run_artifacts WHERE run_id = $run AND stage = $stage AND subject = $subject"
        run.query(sql, stage=stage, subject=subject)
