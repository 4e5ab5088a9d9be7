"""This module reads people's ratings, grades and overrides from the store."""

from collections.abc import Iterable

from mtqa.schemas.benchmark import Item, item_of
from mtqa.schemas.drafts import Draft
from mtqa.schemas.questions import Comparison, Pair
from mtqa.schemas.recipe import MAIN_RECIPE, recipe_named
from mtqa.schemas.retrieval import Grading
from mtqa.schemas.reviews import Override, RaterChoice, Rating, Ruling, folded
from mtqa.store.database import Connection, records
from mtqa.store.runs import StoredRun, all_runs

_RATERS = " UNION ALL ".join(f"SELECT rater, made_at FROM {log}" for log in ("rating_log", "draft_log", "grade_log"))


def ratings(connection: Connection, pair_id: str | None = None) -> list[Rating]:
    """Return each rater's latest rating of each question, oldest first, for one pair or for all."""
    return records(connection, Rating, "ratings WHERE coalesce(pair_id = ?, true) ORDER BY made_at, entry_id", pair_id)


def rating_log(connection: Connection) -> list[Rating]:
    """Return every rating, including those that were replaced, oldest first."""
    return records(connection, Rating, "rating_log ORDER BY made_at, entry_id")


def drafts(connection: Connection, pair_id: str | None = None) -> list[Draft]:
    """Return the unfinished ratings, and those that a rater cannot give, oldest first, for one pair or for all."""
    return records(connection, Draft, "drafts WHERE coalesce(pair_id = ?, true) ORDER BY made_at, entry_id", pair_id)


def entered(connection: Connection, rater: str, item_ids: Iterable[str]) -> dict[str, Draft]:
    """Return what a rater has entered on each of some questions, whether on the page or in a sheet, by question."""
    latest = (
        "WHERE lower(rater) = lower(?) AND item_id IN (SELECT unnest(string_split(?, ' '))) "
        "QUALIFY row_number() OVER (PARTITION BY item_id ORDER BY made_at DESC, entry_id DESC) = 1"
    )
    ids = " ".join(item_ids)
    whole = map(Draft.of, records(connection, Rating, f"rating_log {latest}", rater, ids))
    found = [*whole, *records(connection, Draft, f"draft_log {latest}", rater, ids)]
    # At the same time as its rating, the draft comes last, because it knows when each field was entered.
    return {draft.item_id: draft for draft in sorted(found, key=lambda draft: draft.made_at)}


def rater_names(connection: Connection) -> dict[str, str]:
    """Return the name of everyone who has rated or graded anything as it was first spelt, by its lower case."""
    sql = f"SELECT rater FROM ({_RATERS}) GROUP BY 1 ORDER BY min(made_at) DESC"
    return {folded(name): name for (name,) in connection.execute(sql).fetchall()}


def gradings(connection: Connection) -> list[Grading]:
    """Return each rater's latest grade for each query and clip."""
    return records(connection, Grading, "grades ORDER BY made_at, entry_id")


def excluded_raters(connection: Connection) -> set[str]:
    """Return the names of the raters whose ratings do not count, in lower case."""
    choices = records(connection, RaterChoice, "rater_log ORDER BY made_at")
    latest = {folded(choice.rater): choice for choice in choices}
    return {rater for rater, choice in latest.items() if not choice.is_counted}


def known_questions(connection: Connection) -> dict[str, str]:
    """Return the pair id of each question that any run wrote, by the question's id."""
    sql = (
        "SELECT unnest(body ->> '$.questions[*].item_id'), subject FROM artifacts "
        "JOIN (SELECT DISTINCT subject, artifact_id FROM run_artifacts WHERE stage IN ('compare', 'written')) "
        "USING (artifact_id)"
    )
    return dict(connection.execute(sql).fetchall())


def known_criteria(connection: Connection) -> list[str]:
    """Return the names of the criteria that the profile of any run defined."""
    return list(dict.fromkeys(name for run in all_runs(connection) for name in run.profile.criteria))


def override_log(connection: Connection, pair_id: str) -> list[Override]:
    return records(connection, Override, "override_log WHERE pair_id = ? ORDER BY made_at, entry_id", pair_id)


def latest_override(connection: Connection, pair_id: str) -> Override | None:
    """Return the last entry on a pair in the log of overrides, which may be an undo."""
    return next(reversed(override_log(connection, pair_id)), None)


def rulings(run: StoredRun, pair_ids: Iterable[str] | None = None) -> dict[str, Ruling]:
    """Return whether each of the given pairs, or of all, is kept and why, by pair id and after people's overrides."""
    source, chosen = "decisions_of(?)", [] if pair_ids is None else [" ".join(pair_ids)]
    source += " WHERE pair_id IN (SELECT unnest(string_split(?, ' ')))" * len(chosen)
    return {r.pair_id: r for r in records(run.connection, Ruling, f"{source} ORDER BY pair_id", run.run_id, *chosen)}


def overrides_in_force(run: StoredRun) -> dict[str, str]:
    """Return "kept" or "rejected" for each pair on which a person's override holds in this run, by the pair's id."""
    return dict(run.query("SELECT pair_id, outcome FROM overrides_of($run)"))


def kept_items(run: StoredRun) -> list[Item]:
    """Return the questions of the pairs that a run keeps, after people's overrides."""
    kept = {pair_id for pair_id, ruling in rulings(run).items() if ruling.outcome == "kept"}
    return [
        item_of(pair, question)
        for pair_id, pair, comparison in run.beside(("pair", Pair), ("compare", Comparison))
        if comparison and pair_id in kept
        for question in comparison.questions
    ]


def count_overrides(run: StoredRun) -> int:
    """Count people's overrides of a run's pairs, including those that lapsed because the questions changed."""
    decided = "SELECT subject FROM run_artifacts WHERE run_id = $run AND stage = 'filter'"
    return int(run.query(f"SELECT count(*) FROM overrides WHERE pair_id IN ({decided})")[0][0])


def revision(connection: Connection, recipe: str = MAIN_RECIPE) -> int:
    """Return a number that rises with each rating, grade, override and mend that affects the recipe's dataset."""
    decided = "SELECT subject FROM run_artifacts JOIN runs USING (run_id) WHERE stage = 'filter' AND recipe = ?"
    own = (log, "rater_log") if (log := recipe_named(recipe).rating_log) else ()
    sources = [*own, *["mend_log", "draft_log"] * (recipe == MAIN_RECIPE), f"override_log WHERE pair_id IN ({decided})"]
    sql = f"SELECT {' + '.join(f'(SELECT count(*) FROM {source})' for source in sources)}"
    return int(connection.execute(sql, [recipe]).fetchall()[0][0])
