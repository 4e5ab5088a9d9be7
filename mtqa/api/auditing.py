"""Auditing a benchmark's decisions, by rule and by people."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from mtqa.api.arguments import Location, RunKeywords, as_paths, as_strings, validate_options
from mtqa.errors import InputError
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.excerpts import ItemAccount
from mtqa.schemas.explanation import Diff, Explanation, Refiltered
from mtqa.schemas.options import CheckOptions, Settings
from mtqa.schemas.paths import absolute
from mtqa.schemas.questions import CRITERIA
from mtqa.schemas.recipe import MAIN_RECIPE, checked_recipe
from mtqa.schemas.retrieval import GradeAlignment
from mtqa.schemas.reviews import Exported, Imported, Override, RaterChoice, person_name
from mtqa.schemas.summary import Checked
from mtqa.store.workspace import Workspace

if TYPE_CHECKING:
    from mtqa.web.server import Page

RATED_RECIPES = (MAIN_RECIPE, "retrieval")  # the recipes that have a judge to compare with people


def explain(name: str, *, workspace: Location = "data", run: int | None = None) -> Explanation | ItemAccount:
    """All that led to a pair, question, track or other recipe's item: by id, its start, or a track's name."""
    from mtqa.audit import explain, items, lookup
    from mtqa.store.access import reading

    place = Workspace.at(workspace)
    with reading(place) as connection:
        stored, found = lookup.find(connection, name, run, place.is_locked())
        return items.account(stored, found.id) if found.kind == "item" else explain.explain(stored, found)


def diff(before: int | None = None, after: int | None = None, *, workspace: Location = "data") -> Diff:
    """The decisions that flipped between two runs: by default, those of the last two datasets."""
    from mtqa.audit import diff
    from mtqa.store.access import reading

    with reading(Workspace.at(workspace)) as connection:
        return diff.diff(*diff.chosen_runs(connection, before, after))


def refilter(
    workspace: Location = "data",
    *,
    policy: str | None = None,
    min_score: int | None = None,
    min_correctness: int | None = None,
    min_comparative_validity: int | None = None,
    min_reasoning_quality: int | None = None,
    reset: bool = False,
    dry_run: bool = False,
) -> Refiltered:
    """Decide the dataset's pairs again from the stored verdicts, with no call. What is left out stays as it is."""
    from mtqa.commands.refilter import refilter

    validate_options(Settings, {"policy": policy or None})
    for score in (min_score, min_correctness, min_comparative_validity, min_reasoning_quality):
        if score not in (None, 1, 2, 3, 4, 5):
            raise InputError(f"--min-score and the other thresholds take a whole number from 1 to 5, and not {score}.")
    own = zip(CRITERIA, (min_correctness, min_comparative_validity, min_reasoning_quality), strict=True)
    scores = {criterion: min_score if score is None else score for criterion, score in own}
    given = {criterion: score for criterion, score in scores.items() if score is not None}
    return refilter(Workspace.at(workspace), policy, given, reset, dry_run)


def override(pair: str, action: str, *, by: str, note: str = "", workspace: Location = "data") -> Override:
    """Keep or drop a pair in the filter's place, or undo that: `action` is "keep", "drop" or "undo"."""
    from mtqa.audit import lookup, overrides
    from mtqa.store import access
    from mtqa.store.inbox import PendingEntry

    place = Workspace.at(workspace)
    with access.reading(place) as connection:
        run, found = lookup.find(connection, pair)
        if not found.pair_id:
            raise InputError(f"{pair!r} is a track, and an override is of a pair. mtqa explain lists a track's pairs.")
        made = overrides.override(run, found.pair_id, action, by, note)
    access.send(place, PendingEntry(override_log=[made]))
    return made


def align(workspace: Location = "data", *, run: int | None = None) -> Alignment:
    """The judge's scores against people's ratings: of a build that waits for them, or else of the dataset."""
    from mtqa.audit import alignment, select_run
    from mtqa.store.access import reading

    with reading(Workspace.at(workspace)) as connection:
        return alignment.align(select_run.rated_run(connection, run))


def align_grades(workspace: Location = "data") -> GradeAlignment:
    """The grades of the retrieval dataset against people's."""
    from mtqa.audit import grades, select_run
    from mtqa.store.access import reading

    with reading(Workspace.at(workspace)) as connection:
        return grades.align_grades(select_run.dataset_run(connection, "retrieval"))


def check(
    file: Location | None = None,
    *,
    workspace: Location = "data",
    audio_dir: Location | Iterable[Location] = (),
    judge: bool = False,
    blind: str | Iterable[str] = (),
    sample: int = 100,
    run: int | None = None,
    **options: Unpack[RunKeywords],
) -> Checked:
    """Whether the dataset's answers, or a file's, are true and need listening. `judge` and `blind` are paid for."""
    from mtqa.commands.check import check

    given = {
        "file": file,
        "audio_dir": as_paths(audio_dir),
        "judge": judge,
        "blind": as_strings(blind),
        "sample": sample,
    }
    return check(validate_options(CheckOptions, given | {"run": run, "workspace": workspace, **options}))


def export_ratings(
    file: Location,
    *,
    workspace: Location = "data",
    rater: str | None = None,
    audio: Location | None = None,
    sample: int | None = None,
    seed: int | None = None,
    run: int | None = None,
    recipe: str = MAIN_RECIPE,
) -> Exported:
    """Write the ratings, or one rater's, to a new CSV file, with blank rows for the rest of the sample."""
    from mtqa.commands import ratings

    folder = None if audio is None else absolute(audio)
    if checked_recipe(recipe, RATED_RECIPES) != MAIN_RECIPE:
        if run is not None:
            raise InputError("--run is for comparative questions. People grade the retrieval dataset as it stands.")
        return ratings.export_grades(Workspace.at(workspace), absolute(file), _rater_name(rater), folder, sample, seed)
    return ratings.export_ratings(
        Workspace.at(workspace), absolute(file), _rater_name(rater), folder, run, sample, seed
    )


def import_ratings(
    file: Location,
    *,
    workspace: Location = "data",
    rater: str | None = None,
    overwrite: bool = False,
    recipe: str = MAIN_RECIPE,
) -> Imported:
    """Store the ratings of a CSV file, all or none. `rater` is for the rows that name nobody."""
    from mtqa.commands import ratings

    if checked_recipe(recipe, RATED_RECIPES) != MAIN_RECIPE:
        return ratings.import_grades(Workspace.at(workspace), Path(file).expanduser(), _rater_name(rater))
    return ratings.import_ratings(Workspace.at(workspace), Path(file).expanduser(), _rater_name(rater), overwrite)


def count_rater(name: str, is_counted: bool, *, workspace: Location = "data") -> RaterChoice:
    """Leave a rater out of the alignment, or count them again. No rating is deleted."""
    from mtqa.commands import ratings

    return ratings.choose_rater(Workspace.at(workspace), _rater_name(name) or "", is_counted)


def audit_page(
    workspace: Location = "data",
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    token: str | None = None,
    allowed_hosts: Iterable[str] = (),
    rate_only: bool = False,
    sample: int | None = None,
    seed: int | None = None,
    run: int | None = None,
) -> AbstractContextManager["Page"]:
    """Serve the audit page, from a thread, for the length of a `with` block. What it gives has `url` and `wait()`."""
    from mtqa.web.server import serving
    from mtqa.web.store_copy import Scope

    return serving(Workspace.at(workspace), Scope(run, sample, seed), host, port, token, allowed_hosts, rate_only)


def _rater_name(name: str | None) -> str | None:
    try:
        return None if name is None else person_name(name)
    except ValueError as error:
        raise InputError(f"The rater: {error}.") from error
