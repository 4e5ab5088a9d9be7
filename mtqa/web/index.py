"""This module builds the tables that the audit page searches. They exist only in the page's copy of the database."""

from pathlib import Path
from typing import Any

from mtqa.schemas.base import compact_json
from mtqa.schemas.question_spec import DEFAULT_SPEC
from mtqa.schemas.recipe import recipe_named
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun
from mtqa.web import words

DECISION_FIELDS = "reason, rule, filter_reason, filter_rule, overridden_by"  # those that a search looks in


def build(run: StoredRun) -> None:
    run.connection.execute(f"CREATE OR REPLACE VIEW current_run AS FROM runs WHERE run_id = {run.run_id:d}")
    run.connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
    update_decisions(run)


def build_words(cursor: Connection) -> None:
    """Add the texts that a search of the pairs looks in. `build` must have been called."""
    words.define_macros(cursor)
    cursor.execute(Path(__file__).with_name("words.sql").read_text(encoding="utf-8"))


def update_decisions(run: StoredRun) -> None:
    run.query(
        "CREATE OR REPLACE TABLE page.decisions AS SELECT pair_id, coalesce(outcome, 'undecided') AS outcome, rule, "
        f"reason, overridden_by, words_of([pair_id, {DECISION_FIELDS}]) AS words, "
        "overridden_by IS NULL AND rule IS NOT NULL AND pair_id IN (SELECT pair_id FROM overrides) AS is_lapsed, "
        "coalesce(filter_outcome = 'kept' AND pair_id IN (FROM page.doubted), false) AS is_doubted "
        "FROM page.pairs LEFT JOIN decisions_of($run) USING (pair_id)"
    )


def items_table(run: StoredRun) -> str:
    """Return the name of the table of another recipe's questions or queries, and make it if it is not there yet."""
    table, recipe = f"items_of_run_{run.run_id:d}", recipe_named(run.recipe)
    if run.connection.execute("FROM duckdb_tables() WHERE table_name = ?", [table]).fetchall():
        return table
    tracks, sources = run.tracks(), recipe.item_tracks(run)

    def names(item_id: str) -> list[str | None]:
        own = (tracks[track_id] for track_id in sorted(sources.get(item_id, ())))
        return [name for t in own for name in (t.track_id, t.name, t.path.name, t.title, t.artist)]

    listed = [
        {"place": place, "item_id": item_id, "kind": kind, "text": text, "names": names(item_id)}
        for place, (item_id, kind, text) in enumerate(recipe.list_items(run))
    ]
    shape = '[{"place": "INTEGER", "item_id": "VARCHAR", "kind": "VARCHAR", "text": "VARCHAR", "names": ["VARCHAR"]}]'
    run.connection.execute(
        f"CREATE TEMP TABLE {table} AS SELECT * EXCLUDE (names), names_of([item_id, kind, text] || names) AS words "
        f"FROM (SELECT unnest(fields) FROM unnest(from_json(decode(?), '{shape}')) AS rows(fields))",
        [compact_json(listed)],
    )
    return table


def score_column(scale: str) -> str:
    """Return the SQL for the judge's score on one of a run's criteria, or the difficulty, in `page.items`."""
    return scale if scale in DEFAULT_SPEC.scales else f"other_scores['{scale}']"  # a profile's names hold no quote


def rows(connection: Connection, sql: str, parameters: dict[str, Any] | None = None) -> list[dict[str, Any]]:
    """Run a query, and return each row as a dict by column name."""
    result = connection.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
