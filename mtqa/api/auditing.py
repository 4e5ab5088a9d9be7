"""These functions explain, check and change a benchmark's decisions, and compare the judge with people."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from mtqa.api.arguments import Location, RunKeywords, as_paths, as_strings, named_scores, validate_options
from mtqa.errors import InputError
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.excerpts import ItemAccount
from mtqa.schemas.explanation import Diff, Explanation, Refiltered
from mtqa.schemas.options import CheckOptions, Settings
from mtqa.schemas.paths import absolute
from mtqa.schemas.questions import CRITERIA
from mtqa.schemas.raters import Invitation, Rater, Raters
from mtqa.schemas.recipe import MAIN_RECIPE, checked_recipe
from mtqa.schemas.retrieval import RATED_RECIPES, GradeAlignment
from mtqa.schemas.reviews import Exported, Imported, Override, RaterChoice, person_name
from mtqa.schemas.summary import Checked
from mtqa.store.workspace import Workspace

if TYPE_CHECKING:
    from mtqa.web.server import Page


def explain(name: str, *, workspace: Location = "data", run: int | None = None) -> Explanation | ItemAccount:
    """Return how a pair, question or track was made: its prompts, replies, scores, decision and cost.

    `name` is an id, the start of an id, or a track's name. `run` chooses a run other than the dataset's. A relations
    question or a retrieval query gives an ItemAccount, and anything else an Explanation.
    """
    from mtqa.audit import explain, items, lookup
    from mtqa.store.access import reading

    place = Workspace.at(workspace)
    with reading(place) as connection:
        stored, found = lookup.find(connection, name, run, place.is_locked())
        return items.account(stored, found.id) if found.kind == "item" else explain.explain(stored, found)


def diff(before: int | None = None, after: int | None = None, *, workspace: Location = "data") -> Diff:
    """Return the filter's decisions that changed between two runs, and why.

    `before` and `after` are run numbers, as `status` lists them. They default to the runs of the last two datasets.
    """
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
    min_difficulty: int | None = None,
    min_criterion: Mapping[str, int] | Sequence[str] | str | None = None,
    reset: bool = False,
    dry_run: bool = False,
) -> Refiltered:
    """Filter the pairs again from the judge's stored scores, and rewrite the dataset. No model is called.

    A setting that you leave out keeps its value. Later builds use the new filter too.

    Args:
        policy: "paper" or "verified".
        min_score: The minimum score, from 1 to 5, for all three criteria. The next three arguments each set one
            criterion, and take precedence.
        min_difficulty: The lowest difficulty that a kept question may have. 1 removes the floor.
        min_criterion: The minimums of criteria that the profile defines, as a dict or as texts such as "clarity=4".
        reset: Go back to the profile's policy and thresholds.
        dry_run: Report what would change, and change nothing.

    Returns:
        The new run's summary. Its `diff` lists the decisions that changed.
    """
    from mtqa.commands.refilter import refilter

    validate_options(Settings, {"policy": policy or None})
    named = named_scores(min_criterion or {}) | ({} if min_difficulty is None else {"difficulty": min_difficulty})
    for score in (min_score, min_correctness, min_comparative_validity, min_reasoning_quality, *named.values()):
        if score not in (None, 1, 2, 3, 4, 5):
            raise InputError(f"--min-score and the other thresholds take a whole number from 1 to 5, and not {score}.")
    own = zip(CRITERIA, (min_correctness, min_comparative_validity, min_reasoning_quality), strict=True)
    scores = {criterion: min_score if score is None else score for criterion, score in own}
    given = {criterion: score for criterion, score in scores.items() if score is not None}
    return refilter(Workspace.at(workspace), policy, given | named, reset, dry_run)


def override(pair: str, action: str, *, by: str, note: str = "", workspace: Location = "data") -> Override:
    """Keep or drop a pair by hand, or undo that, and return the stored override.

    The dataset's folder changes with the next export or build.

    Args:
        pair: The pair's id, or the start of it.
        action: "keep", "drop" or "undo".
        by: The name of the person who decides. It is not published.
        note: The reason, which "keep" and "drop" need. It is published with the dataset.
    """
    from mtqa.audit import lookup, overrides
    from mtqa.store import access
    from mtqa.store.inbox import PendingEntry

    place = Workspace.at(workspace)
    with access.reading(place) as connection:
        run, found = lookup.find(connection, pair)
        if not found.pair_id:
            unit = run.profile.question_spec.unit
            raise InputError(f"{pair!r} is a track, but an override needs a {unit}. mtqa explain lists its {unit}s.")
        made = overrides.override(run, found.pair_id, action, by, note)
    access.send(place, PendingEntry(override_log=[made]))
    return made


def align(workspace: Location = "data", *, run: int | None = None) -> Alignment:
    """Compare the judge's scores with people's ratings, and return how far they agree.

    `run` defaults to a build that is waiting for ratings, or else to the dataset's run.
    """
    from mtqa.audit import alignment, select_run
    from mtqa.store.access import reading

    with reading(Workspace.at(workspace)) as connection:
        return alignment.align(select_run.rated_run(connection, run))


def align_grades(workspace: Location = "data") -> GradeAlignment:
    """Compare the retrieval dataset's relevance grades with people's grades, and return how far they agree."""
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
    """Check whether a benchmark's answers are true and need listening, and return the report.

    Only `judge` and `blind` call a model and cost money.

    Args:
        file: A benchmark file, such as multi_qa.json. The default is the workspace's dataset.
        audio_dir: Where to look for that file's audio.
        judge: Test the LLM judge with planted errors.
        blind: LLMs that should answer without audio.
        sample: The number of pairs for `judge` and `blind`.
        run: A run to check instead of the dataset's.
        **options: `seed` for the sample, and `concurrency`, `budget`, `retry_failed`, `dry_run` and `quiet` as in
            `build`.
    """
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
    """Write the ratings to a new CSV file, with blank rows for the unrated questions of the sample.

    Args:
        rater: Write a sheet for this rater, without other raters' scores.
        audio: A folder to copy the sheet's audio to, named by id.
        sample: The size of the sample. For comparative questions, this and `seed` default to the profile's values.
        recipe: "comparative" for ratings of questions, or "retrieval" for relevance grades.

    Returns:
        The file's path, and how many of its rows are rated and blank.
    """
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
    """Import the ratings in a CSV file. If any row is wrong, nothing is imported.

    Args:
        rater: The name to use for rows that have no rater.
        overwrite: Import a row even if its rater has changed that rating since the sheet was written.
        recipe: "comparative" for ratings of questions, or "retrieval" for relevance grades.

    Returns:
        How many rows were new, changed, stored already or blank.
    """
    from mtqa.commands import ratings

    if checked_recipe(recipe, RATED_RECIPES) != MAIN_RECIPE:
        return ratings.import_grades(Workspace.at(workspace), Path(file).expanduser(), _rater_name(rater))
    return ratings.import_ratings(Workspace.at(workspace), Path(file).expanduser(), _rater_name(rater), overwrite)


def count_rater(name: str, is_counted: bool, *, workspace: Location = "data") -> RaterChoice:
    """Choose whether a rater counts in the figures on agreement with the judge, and return the stored choice.

    No rating is deleted.
    """
    from mtqa.commands import raters

    return raters.choose_rater(Workspace.at(workspace), _rater_name(name) or "", is_counted)


def invite_rater(name: str, *, url: str | None = None, workspace: Location = "data") -> Invitation:
    """Make a personal link to the Rate page, and return it. It works at once, and until it is withdrawn.

    `url` is the address at which the rater reaches the page. The default is where the page was last served.
    """
    from mtqa.commands import raters

    return raters.invite(Workspace.at(workspace), _rater_name(name) or "", url)


def withdraw_rater(name: str, *, workspace: Location = "data") -> Rater:
    """Withdraw all of a rater's links, and return the rater. Their ratings stay, and still count."""
    from mtqa.commands import raters

    return raters.withdraw(Workspace.at(workspace), _rater_name(name) or "")


def list_raters(workspace: Location = "data") -> Raters:
    """Return everyone who has rated or has been invited, with their number of ratings and the state of their links."""
    from mtqa.commands import raters

    return raters.list_raters(Workspace.at(workspace))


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
    """Serve the audit page from a background thread, for the length of a `with` block.

    Args:
        host: The address to listen on. On any but 127.0.0.1, visitors need a token.
        port: The default is 8765, or a free port if that is taken.
        token: The token that visitors need. The default is a random one if the page is shared.
        allowed_hosts: Other host names under which people reach this machine, such as a proxy's.
        rate_only: Serve only the rating pages, which hide the judge's scores, the tracks' names and other raters.
        sample: The number of pairs to rate. This and `seed` default to the profile's values.
        run: A run to show instead of the dataset's.

    Returns:
        A context manager that gives the page. Its `url` is the link to open, and its `wait()` blocks until Ctrl-C.
    """
    from mtqa.web.server import serving
    from mtqa.web.store_copy import Scope

    return serving(Workspace.at(workspace), Scope(run, sample, seed), host, port, token, allowed_hosts, rate_only)


def _rater_name(name: str | None) -> str | None:
    try:
        return None if name is None else person_name(name)
    except ValueError as error:
        raise InputError(f"The rater's name cannot be used: {error}.") from error
