"""The workspace's leaderboards."""

from collections.abc import Sequence

from mtqa.evaluation.leaderboard import Sheet, leaderboard
from mtqa.schemas.predictions import Matching
from mtqa.schemas.scores import Leaderboard
from mtqa.store import evaluations, items, reviews, runs
from mtqa.store.database import Connection


def standings(
    connection: Connection, matching: Matching, compared: Sequence[str] = (), key: str | None = None
) -> list[Leaderboard]:
    """The dataset's first. An answer to a question that has left it, by a rebuild or an override, no longer counts."""
    boards = []
    found = sorted(
        evaluations.entries(connection, key).items(), key=lambda item: not item[0].startswith(evaluations.DATASET)
    )
    for own_key, entries in found:
        sheets = [Sheet(*entry) for entry in entries]
        if (kept := _kept(connection, own_key)) is not None:
            sheets = [Sheet(s.entrant, [a for a in s.answers if a.item.item_id in kept]) for s in sheets]
        if sheets := [sheet for sheet in sheets if sheet.answers]:
            boards.append(leaderboard(sheets[0].entrant.benchmark, sheets, matching, compared))
    return boards


def _kept(connection: Connection, key: str) -> set[str] | None:
    """None for a benchmark from a file."""
    if key == evaluations.RELATIONS:
        return items.kept_ids(run) if (run := runs.current_run(connection, "relations")) else set()
    if key.startswith(evaluations.DATASET):
        return {item.item_id for item in reviews.kept_items(run)} if (run := runs.current_run(connection)) else set()
    return None
