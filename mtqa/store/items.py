"""This module reads the stored questions, queries, grades and clips of the relations and retrieval recipes."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from mtqa.errors import InputError
from mtqa.schemas.relations import RelationItem
from mtqa.schemas.retrieval import Query, Relevance
from mtqa.store import reviews
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


def kept_ids(run: StoredRun) -> set[str]:
    """Return the ids of the questions or queries that a run keeps, after people's overrides."""
    return {item_id for item_id, ruling in reviews.rulings(run).items() if ruling.outcome == "kept"}


def kept_relations(run: StoredRun) -> list[RelationItem]:
    kept = kept_ids(run)
    return [item for item_id, item in run.artifacts("item", RelationItem) if item_id in kept]


def queries(run: StoredRun) -> dict[str, Query]:
    """Return a run's queries by id. If several have the same text, only the first is included."""
    found: dict[str, Query] = {}
    for _, query in run.artifacts("query", Query):
        found.setdefault(query.text.casefold(), query)
    return {query.query_id: query for query in sorted(found.values(), key=lambda query: query.query_id)}


def qrels(run: StoredRun, only: set[str] | None = None) -> dict[str, dict[str, int]]:
    """Return the relevance grades by query and clip, for the queries in `only` or for all."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for subject, relevance in run.artifacts("relevance", Relevance):
        query_id, _, clip_id = subject.partition(":")
        if relevance.grade is not None and (only is None or query_id in only):
            found[query_id][clip_id] = relevance.grade
    return dict(found)


def earlier_subjects(connection: Connection, stage: str) -> dict[str, int]:
    """Return the id of everything, such as a clip, that a stage has output for, with the first run that had any.

    Dry runs do not count.
    """
    sql = (
        "SELECT subject, min(run_id) FROM run_artifacts JOIN runs USING (run_id) "
        "WHERE stage = ? AND state != 'planned' GROUP BY 1"
    )
    return dict(connection.execute(sql, [stage]).fetchall())


def clip_files(workspace: Workspace, clip_ids: Iterable[str]) -> dict[str, Path]:
    """Return each clip's file by its id. Raises InputError if one is missing."""
    files = {clip_id: workspace.clip(clip_id) for clip_id in clip_ids}
    if missing := next((file for file in files.values() if not file.exists()), None):
        raise InputError(f"{missing} is missing. Run that recipe's build again, which writes the clip at no cost.")
    return files
