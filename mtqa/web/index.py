"""This module builds the tables that the audit page searches. They exist only in the page's copy of the database."""

from pathlib import Path
from typing import Any

from mtqa.schemas.question_spec import DEFAULT_SPEC
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun


def build(run: StoredRun) -> None:
    run.connection.execute(f"CREATE OR REPLACE VIEW current_run AS FROM runs WHERE run_id = {run.run_id:d}")
    run.connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
    update_decisions(run)


def update_decisions(run: StoredRun) -> None:
    run.query(
        "CREATE OR REPLACE TABLE page.decisions AS SELECT pair_id, coalesce(outcome, 'undecided') AS outcome, rule, "
        "reason, overridden_by, strip_accents(lower(concat_ws(' ', pair_id, reason))) AS words, "
        "coalesce(filter_outcome = 'kept' AND pair_id IN (FROM page.doubted), false) AS is_doubted "
        "FROM page.pairs LEFT JOIN decisions_of($run) USING (pair_id)"
    )


def score_column(scale: str) -> str:
    """Return the SQL for the judge's score on one of a run's criteria, or the difficulty, in `page.items`."""
    return scale if scale in DEFAULT_SPEC.scales else f"other_scores['{scale}']"  # a profile's names hold no quote


def rows(connection: Connection, sql: str, parameters: dict[str, Any] | None = None) -> list[dict[str, Any]]:
    """Run a query, and return each row as a dict by column name."""
    result = connection.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
