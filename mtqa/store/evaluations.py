"""This module reads stored evaluations. For each benchmark and model, the last one that finished counts."""

from collections import defaultdict
from collections.abc import Iterator

from mtqa.schemas.predictions import Entrant, Marked
from mtqa.store import runs
from mtqa.store.database import Connection

DATASET = "the dataset"  # The key of a benchmark that this workspace built begins with this.

Entries = list[tuple[Entrant, list[Marked]]]


def key_of(recipe: str) -> str:
    """Return the name under which a recipe's evaluations are stored and shown, such as "the relations dataset".

    The comparative recipe does not use it.
    """
    return f"the {recipe} dataset"


def entries(connection: Connection, key: str | None = None) -> dict[str, Entries]:
    """Return the evaluated models and their scored answers, by benchmark. `key` limits them to one benchmark."""
    sql = "SELECT key, name, run_id FROM latest_entrants WHERE coalesce(key = ?, true) ORDER BY 1, 2"
    stored = {run.run_id: run for run in runs.all_runs(connection, "evaluate")}
    found: dict[str, Entries] = defaultdict(list)
    for own_key, name, run_id in connection.execute(sql, [key]).fetchall():
        answers = [answer for _, answer in stored[run_id].artifacts(f"marks {name}", Marked)]
        found[own_key].append((stored[run_id].artifact("entrant", name, Entrant), answers))
    return found


def models_on_dataset(
    connection: Connection, item_ids: list[str] | None = None
) -> Iterator[tuple[Entrant, list[Marked]]]:
    """Yield each model but the baselines with its scored answers on a split of the dataset, the earliest first.

    `item_ids` limits the answers to those questions.
    """
    sql = "SELECT name, run_id FROM latest_entrants WHERE starts_with(key, ?) ORDER BY run_id, name"
    stored = {run.run_id: run for run in runs.all_runs(connection, "evaluate")}
    for name, run_id in connection.execute(sql, [DATASET]).fetchall():
        if (entrant := stored[run_id].artifact("entrant", name, Entrant)).path != "baseline":
            run, stage = stored[run_id], f"marks {name}"
            found = run.artifacts(stage, Marked) if item_ids is None else run.some(stage, Marked, item_ids).items()
            yield entrant, [answer for _, answer in found]
