"""This module builds the leaderboards of the evaluations that a workspace has stored."""

from collections.abc import Sequence

from mtqa.evaluation.leaderboard import ScoredAnswers, leaderboard
from mtqa.schemas.predictions import Matching
from mtqa.schemas.recipe import OTHER_RECIPES
from mtqa.schemas.scores import Leaderboard, Score
from mtqa.store import evaluations, items, reviews, runs
from mtqa.store.database import Connection


def standings(
    connection: Connection, matching: Matching, compared: Sequence[str] = (), key: str | None = None
) -> list[Leaderboard]:
    """Return a leaderboard for each benchmark, with the workspace's own dataset first.

    An answer no longer counts once a rebuild, an override or a mend has removed its question from the dataset.
    """
    boards, found = [], evaluations.entries(connection, key)
    for own_key in sorted(found, key=lambda name: not name.startswith(evaluations.DATASET)):
        kept = _kept_ids(connection, own_key)
        all_scored = [
            ScoredAnswers(entrant, [answer for answer in answers if kept is None or answer.item.item_id in kept])
            for entrant, answers in found[own_key]
        ]
        if all_scored := [scored for scored in all_scored if scored.answers]:
            board = leaderboard(all_scored[0].entrant.benchmark, all_scored, matching, compared)
            asked = {entrant.name: len(answers) for entrant, answers in found[own_key]}
            boards.append(
                board.model_copy(update={"scores": [_with_note(own, asked[own.name]) for own in board.scores]})
            )
    return boards


def _with_note(score: Score, asked: int) -> Score:
    """Add a warning to a model's figures if some of the questions that it was asked have left the dataset."""
    if not (gone := asked - sum(score.counts.values())):
        return score
    note = f"Its answers that are left out, as their questions were mended or removed: {gone:,}. Evaluate it again."
    return score.model_copy(update={"warnings": [*score.warnings, note]})


def _kept_ids(connection: Connection, key: str) -> set[str] | None:
    """Return the ids of the questions that a dataset still has, or None for a benchmark from a file."""
    for recipe in (name for name in OTHER_RECIPES if key == evaluations.key_of(name)):
        return items.kept_ids(run) if (run := runs.current_run(connection, recipe)) else set()
    if key.startswith(evaluations.DATASET):
        return {item.item_id for item in reviews.kept_items(run)} if (run := runs.current_run(connection)) else set()
    return None
