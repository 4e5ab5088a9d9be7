"""This module finds the pair, question, track or query that a user means by an id or a name."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from mtqa.audit.select_run import other_datasets, shown_run
from mtqa.errors import InputError
from mtqa.schemas.recipe import OTHER_RECIPES
from mtqa.schemas.reviews import ID_PREFIX
from mtqa.store import mends, runs
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun

MATCHES_SHOWN = 8


class _AmbiguousError(InputError):
    pass


@dataclass(frozen=True)
class Found:
    """This identifies the pair, question, track or other recipe's item (such as a query) that a user asked for."""

    kind: Literal["pair", "question", "track", "item"]
    id: str
    pair_id: str | None = None
    name: str = ""


def find(
    connection: Connection, text: str, run_id: int | None = None, is_building: bool = False
) -> tuple[StoredRun, Found]:
    """Return what an id, the start of an id or a track's name refers to, and the run that has it.

    Without `run_id`, look in the dataset, then in a later trial or unfinished build, and then in the other recipes'
    datasets.
    """
    if not text.strip():
        raise InputError("Give an id, the start of one, or a track's name.")
    given = [run for run in runs.all_runs(connection, None) if run.run_id == run_id and run.recipe in OTHER_RECIPES]
    others = given if run_id is not None else list(other_datasets(connection).values())
    start = _fold_case(text).removeprefix(ID_PREFIX) or text
    try:
        return _find_in_comparative(connection, text, run_id, is_building)
    except _AmbiguousError:
        raise
    except InputError as error:
        items = {Found("item", i, i): run for run in others for i in run.makers("filter") if i.startswith(start)}
        if items:
            found = _require_one(list(items), text)
            return items[found], found
        if given or (others and not runs.latest_run(connection)):
            recipes = " or ".join(run.recipe for run in others)
            raise InputError(f"No item of --recipe {recipes} has an id that begins {text!r}.") from error
        raise


def _find_in_comparative(
    connection: Connection, text: str, run_id: int | None, is_building: bool
) -> tuple[StoredRun, Found]:
    """Search the runs of the comparative recipe."""
    ended = [run for run in runs.all_runs(connection) if not (is_building and run.state == "running")]
    latest = next((run for run in reversed(ended) if run.kind in ("build", "trial")), None)
    if is_building and not latest:
        raise InputError("The first build is still running. Its work can be explained once it has ended or is stopped.")
    current = runs.current_run(connection)
    first = (current or latest) if run_id is None and latest else shown_run(connection, run_id)
    is_later = run_id is None and latest and latest.run_id > (first.refiltered_from or first.run_id)
    for run in [first, latest] if latest and is_later else [first]:
        if matches := next(filter(None, _matches(run, text)), None):
            return run, _require_one(matches, text, run.profile.question_spec.unit)
    for problem in first.notes("problem"):
        if problem.stage in ("scan", "measure") and _fold_case(text) in _fold_case(PurePath(problem.subject).name):
            raise InputError(f"{problem.subject} is not in run {first.run_id}. It was skipped: {problem.message}")
    other = "" if run_id is not None else " --run N looks in another run; mtqa status lists them."
    other += " The running build's own work shows once it has ended." * is_building
    unit = first.profile.question_spec.unit
    raise InputError(f"Run {first.run_id} has no {unit}, question or track called {text!r}.{other}")


def _matches(run: StoredRun, typed: str) -> Iterator[list[Found]]:
    """Yield lists of the tracks, pairs and questions that match the typed text, from the strictest match down.

    The order is an exact name, a name in any letter case, the start of an id, and then part of a name.
    """
    text, known = _fold_case(typed), run.tracks()
    yield [Found("track", i, name=t.name) for i, t in known.items() if typed.strip() in (t.name, t.path.name)]
    tracks = [
        (
            Found("track", i, name=t.name),
            [_fold_case(name) for name in (t.name, t.path.name, t.title or "", str(t.path))],
        )
        for i, t in known.items()
    ]
    yield [found for found, names in tracks if text in names[:2]]
    yield [found for found, names in tracks if text in names]
    with_ids = [
        *(found for found, _ in tracks),
        *(Found("pair", pair_id, pair_id) for pair_id in run.makers("pair")),
        *(Found("question", item_id, pair_id) for item_id, pair_id in _question_pairs(run).items()),
    ]
    start = text.removeprefix(ID_PREFIX) or text
    yield [found for found in with_ids if found.id.startswith(start)]
    yield [found for found, names in tracks if any(text in name for name in names[:3])]


def _question_pairs(run: StoredRun) -> dict[str, str]:
    """Return the pair id of each of a run's questions, by each id that it has had, before or after a mend."""
    written = run.as_written.question_pairs()
    log = mends.mend_log(run.connection)
    return written | {mend.mended_id: mend.pair_id for mend in log if mend.mended_id and mend.item_id in written}


def _require_one(matches: list[Found], text: str, unit: str = "pair") -> Found:
    if len(matches) == 1:
        return matches[0]
    shown = ((unit if found.kind == "pair" else found.kind, found) for found in matches[:MATCHES_SHOWN])
    listed = "".join(f"\n  {kind} {found.id} {found.name}".rstrip() for kind, found in shown)
    more = f"\n  and {len(matches) - MATCHES_SHOWN:,} more" if len(matches) > MATCHES_SHOWN else ""
    raise _AmbiguousError(f"{text!r} could be any of these. Give one's id:{listed}{more}")


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).casefold()
