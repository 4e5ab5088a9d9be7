"""The commands, as Python functions. Each imports what it needs, since Prefect alone takes over a second."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, TypeVar, Unpack

from pydantic import ValidationError

from mtqa.errors import InputError
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.base import Record, describe
from mtqa.schemas.excerpts import ItemAccount
from mtqa.schemas.explanation import Diff, Explanation, Refiltered
from mtqa.schemas.options import (
    MAIN_RECIPE,
    RECIPES,
    BuildOptions,
    CheckOptions,
    EvaluateOptions,
    ScoreOptions,
    checked_recipe,
)
from mtqa.schemas.paths import absolute
from mtqa.schemas.questions import CRITERIA
from mtqa.schemas.ranking import RunScore
from mtqa.schemas.retrieval import GradeAlignment
from mtqa.schemas.reviews import Exported, Imported, Override, RaterChoice, person_name
from mtqa.schemas.scores import Scored, Standings
from mtqa.schemas.summary import Checked, Status, Summary
from mtqa.schemas.tracks import Preview
from mtqa.store.workspace import Workspace

if TYPE_CHECKING:
    from mtqa.web.server import Page

Location = str | Path
R = TypeVar("R", bound=Record)
GRADED = (MAIN_RECIPE, "retrieval")  # the recipes that have a judge to compare with people


class Spend(TypedDict, total=False):
    """What each command takes that may call a model and is no build."""

    seed: int
    concurrency: int
    budget: float | None
    retry_failed: bool
    dry_run: bool
    quiet: bool


class Scoring(Spend, total=False):
    workspace: Location
    matching: str
    judge: Location | Iterable[Location]
    bertscore: bool
    bertscore_model: str | None
    bertscore_layer: int | None


def build(
    libraries: Location | Iterable[Location] = (),
    *,
    workspace: Location = "data",
    profile: Location | None = None,
    model: str | None = None,
    pairs_per_track: int | None = None,
    seed: int | None = None,
    concurrency: int | None = None,
    limit: int | None = None,
    retry_failed: bool = False,
    quiet: bool = False,
    dry_run: bool = False,
    budget: float | None = None,
    batch: bool | None = None,
    dask: str | None = None,
    audio_dir: Location | Iterable[Location] | None = None,
    pairs: Location | None = None,
    splits: str | None = None,
    take_new_tags: bool = False,
    recipe: str = MAIN_RECIPE,
) -> Summary:
    """Build, resume or extend a benchmark. What is left out is as the workspace last had it.

    A dry run's figures are in the summary's `estimate`. Raises InputError for a mistake in the arguments, files or
    set-up, and StoppedError if the run ends early: a BudgetError for the budget, an AlignmentError for want of ratings.
    """
    try:
        options = BuildOptions(
            libraries=_paths(libraries),
            workspace=Path(workspace),
            profile=None if profile is None else str(profile),
            model=model,
            pairs_per_track=pairs_per_track,
            seed=seed,
            concurrency=concurrency,
            limit=limit,
            retry_failed=retry_failed,
            quiet=quiet,
            dry_run=dry_run,
            budget=budget,
            batch=batch,
            dask=dask,
            audio_dir=None if audio_dir is None else _paths(audio_dir),
            pairs=pairs,
            splits=splits,
            take_new_tags=take_new_tags,
        )
    except ValidationError as error:
        raise InputError(describe(error)) from error
    from mtqa.flows.session import open_build

    with open_build(options, checked_recipe(recipe)) as opened:
        flow = getattr(import_module(f"mtqa.flows.{recipe}"), recipe)
        from mtqa.flows.server import run_flow

        return run_flow(lambda: flow(options), opened)


def demo(workspace: Location = "data/demo", *, quiet: bool = False, recipe: str = MAIN_RECIPE) -> Summary:
    """Synthesise the sample library in the workspace, and build from it with the offline profile."""
    from mtqa.libraries.demo import write_demo_library
    from mtqa.libraries.demo_songs import write_long_pieces, write_songs

    checked_recipe(recipe)
    place = Workspace.at(workspace)
    library = place.root / "library"
    found = status(workspace) if place.database.exists() else Status(workspace="")
    built = filter(None, [found.settings, *(summary.settings for summary in found.others)])
    if any(Path(name).parent.name != library.name for settings in built for name in settings.libraries):
        raise InputError(
            f"{place.root} holds a dataset of other music, which the demo would replace. Choose another --workspace."
        )
    with place.locked():
        manifests = [write_demo_library(library)]
        if recipe == "relations":
            manifests.append(write_songs(library))
        elif recipe == "retrieval":
            manifests = [write_long_pieces(library)]
    return build(manifests, workspace=workspace, profile="offline", quiet=quiet, recipe=recipe)


def status(workspace: Location = "data") -> Status:
    """The workspace's dataset, any later run, and the calls and their cost so far. Works while a build runs."""
    from mtqa.audit.summary import read_status

    return read_status(Workspace.at(workspace))


def export_dataset(
    out: Location | None = None,
    *,
    workspace: Location = "data",
    format: str = "hf",
    audio: bool = True,
    recipe: str = MAIN_RECIPE,
) -> Path:
    """Write the current dataset to `out`, which must be new, empty, or an earlier export; by default to `dataset/`."""
    from mtqa.flows.publish import publish_current

    place = Workspace.at(workspace)
    folder = absolute(place.export_folder(False, checked_recipe(recipe)) if out is None else out)
    publish_current(place, folder, format, audio, checked_recipe(recipe))
    return folder


def preview(
    libraries: Location | Iterable[Location],
    *,
    workspace: Location = "data",
    audio_dir: Location | Iterable[Location] = (),
    quiet: bool = False,
) -> Preview:
    """What the libraries list, without opening their audio. Of the hub, it fetches the first shard at most."""
    from mtqa.engine.progress import Progress
    from mtqa.libraries import lasting_name, read_libraries
    from mtqa.libraries.source import Context

    place, say = Workspace.at(workspace), Progress(quiet, lambda *_: None).say
    context = Context(tuple(map(absolute, _paths(audio_dir))), place.fetched, 1, say)
    entries, skipped = read_libraries(map(lasting_name, _paths(libraries)), place.outputs, context)
    return Preview(entries=entries, skipped=skipped)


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
    from mtqa.flows.refilter import refilter

    for least in (min_score, min_correctness, min_comparative_validity, min_reasoning_quality):
        if least not in (None, 1, 2, 3, 4, 5):
            raise InputError(f"--min-score and the other thresholds take a whole number from 1 to 5, and not {least}.")
    own = zip(CRITERIA, (min_correctness, min_comparative_validity, min_reasoning_quality), strict=True)
    scores = {criterion: min_score if least is None else least for criterion, least in own}
    given = {criterion: least for criterion, least in scores.items() if least is not None}
    return refilter(Workspace.at(workspace), policy, given, reset, dry_run)


def override(pair: str, action: str, *, by: str, note: str = "", workspace: Location = "data") -> Override:
    """Keep or drop a pair in the filter's place, or undo that: `action` is "keep", "drop" or "undo"."""
    from mtqa.audit import lookup, overrides
    from mtqa.store import access
    from mtqa.store.inbox import Letter

    place = Workspace.at(workspace)
    with access.reading(place) as connection:
        run, found = lookup.find(connection, pair)
        if not found.pair_id:
            raise InputError(f"{pair!r} is a track, and an override is of a pair. mtqa explain lists a track's pairs.")
        made = overrides.override(run, found.pair_id, action, by, note)
    access.send(place, Letter(override_log=[made]))
    return made


def align(workspace: Location = "data", *, run: int | None = None) -> Alignment:
    """The judge's scores against people's ratings: of a build that waits for them, or else of the dataset."""
    from mtqa.audit import alignment, choice
    from mtqa.store.access import reading

    with reading(Workspace.at(workspace)) as connection:
        return alignment.align(choice.rated_run(connection, run))


def align_grades(workspace: Location = "data") -> GradeAlignment:
    """The grades of the retrieval dataset against people's."""
    from mtqa.audit import choice, grades
    from mtqa.store.access import reading

    with reading(Workspace.at(workspace)) as connection:
        return grades.align_grades(choice.dataset_run(connection, "retrieval"))


def check(
    file: Location | None = None,
    *,
    workspace: Location = "data",
    audio_dir: Location | Iterable[Location] = (),
    judge: bool = False,
    blind: str | Iterable[str] = (),
    sample: int = 100,
    run: int | None = None,
    **options: Unpack[Spend],
) -> Checked:
    """Whether the dataset's answers, or a file's, are true and need listening. `judge` and `blind` are paid for."""
    from mtqa.flows.check import check

    given = {"file": file, "audio_dir": _paths(audio_dir), "judge": judge, "blind": _names(blind), "sample": sample}
    return check(_checked(CheckOptions, given | {"run": run, "workspace": workspace, **options}))


def evaluate(
    file: Location | None = None,
    *,
    model: Location | Iterable[Location] = (),
    comparator: Location | None = None,
    name: str | None = None,
    controls: bool = False,
    sample: int | None = None,
    split: str | None = None,
    audio_dir: Location | Iterable[Location] = (),
    max_seconds: float | None = None,
    recipe: str = MAIN_RECIPE,
    **options: Unpack[Scoring],
) -> Standings:
    """Run models, by default the baselines, on the dataset or on a benchmark's file. The result has its leaderboard."""
    from mtqa.flows.sitting import open_sitting

    models = {"model": _names(model), "comparator": comparator and str(comparator), "name": name, "controls": controls}
    paper = {"file": file, "sample": sample, "split": split, "audio_dir": _paths(audio_dir), "max_seconds": max_seconds}
    checked = _checked(
        EvaluateOptions, {"recipe": checked_recipe(recipe, RECIPES[:2]), **models, **paper, **_scoring(options)}
    )
    with open_sitting(checked) as opened:
        from mtqa.flows.evaluation import evaluation
        from mtqa.flows.server import run_flow

        return run_flow(lambda: evaluation(checked), opened)


def score(predictions: Location, *, gold: Location | None = None, **options: Unpack[Scoring]) -> Scored:
    """Score a file of predictions, which may take its questions by id from `gold`. Only a `judge` is paid for."""
    from mtqa.flows.score import score_file

    return score_file(Path(predictions), _checked(ScoreOptions, _scoring(options)), Path(gold) if gold else None)


def score_run(run: Location, *, gold: Location | None = None, workspace: Location = "data") -> RunScore:
    """Score a TREC run against the qrels in `gold`, or else against the workspace's retrieval dataset."""
    from mtqa.flows.score import score_run

    return score_run(absolute(run), absolute(gold) if gold else None, Workspace.at(workspace))


def leaderboard(
    predictions: Location | Iterable[Location] = (), *, compare: Iterable[str] = (), **options: Unpack[Scoring]
) -> Standings:
    """Of these files, or else of the workspace's evaluations. `compare` names two models to test on every metric."""
    from mtqa.flows.score import rank

    return rank(_paths(predictions), list(compare), _checked(ScoreOptions, _scoring(options)))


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
    from mtqa.flows import ratings

    folder = None if audio is None else absolute(audio)
    if checked_recipe(recipe, GRADED) != MAIN_RECIPE:
        if run is not None:
            raise InputError("--run is for comparative questions. People grade the retrieval dataset as it stands.")
        return ratings.export_grades(Workspace.at(workspace), absolute(file), _rater(rater), folder, sample, seed)
    return ratings.export_ratings(Workspace.at(workspace), absolute(file), _rater(rater), folder, run, sample, seed)


def import_ratings(
    file: Location,
    *,
    workspace: Location = "data",
    rater: str | None = None,
    overwrite: bool = False,
    recipe: str = MAIN_RECIPE,
) -> Imported:
    """Store the ratings of a CSV file, all or none. `rater` is for the rows that name nobody."""
    from mtqa.flows import ratings

    if checked_recipe(recipe, GRADED) != MAIN_RECIPE:
        return ratings.import_grades(Workspace.at(workspace), Path(file).expanduser(), _rater(rater))
    return ratings.import_ratings(Workspace.at(workspace), Path(file).expanduser(), _rater(rater), overwrite)


def count_rater(name: str, is_counted: bool, *, workspace: Location = "data") -> RaterChoice:
    """Leave a rater out of the alignment, or count them again. No rating is deleted."""
    from mtqa.flows import ratings

    return ratings.choose_rater(Workspace.at(workspace), _rater(name) or "", is_counted)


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
    from mtqa.web.mirror import Scope
    from mtqa.web.server import serving

    return serving(Workspace.at(workspace), Scope(run, sample, seed), host, port, token, allowed_hosts, rate_only)


def _paths(places: Location | Iterable[Location]) -> list[Path]:
    return [Path(place) for place in ([places] if isinstance(places, str | Path) else places)]


def _names(names: str | Path | Iterable[str | Path]) -> list[str]:
    return list(map(str, [names] if isinstance(names, str | Path) else names))


def _scoring(options: Scoring) -> dict[str, object]:
    return {**options, "judge": _names(options.get("judge", ()))}


def _checked(kind: type[R], given: Mapping[str, object]) -> R:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(describe(error)) from error


def _rater(name: str | None) -> str | None:
    try:
        return None if name is None else person_name(name)
    except ValueError as error:
        raise InputError(f"The rater: {error}.") from error
