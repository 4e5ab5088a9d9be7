"""Scoring models and retrievers."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from mtqa.api.arguments import Location, RunKeywords, as_paths, as_strings, validate_options
from mtqa.schemas.options import EvaluateOptions, ScoreOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.ranking import RunScore
from mtqa.schemas.recipe import MAIN_RECIPE, RECIPES, checked_recipe
from mtqa.schemas.scores import Scored, Standings
from mtqa.store.workspace import Workspace


class ScoreKeywords(RunKeywords, total=False):
    workspace: Location
    matching: str
    judge: Location | Iterable[Location]
    bertscore: bool
    bertscore_model: str | None
    bertscore_layer: int | None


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
    **options: Unpack[ScoreKeywords],
) -> Standings:
    """Run models, by default the baselines, on the dataset or on a benchmark's file. The result has its leaderboard."""
    from mtqa.session.evaluation import open_evaluation

    models = {
        "model": as_strings(model),
        "comparator": comparator and str(comparator),
        "name": name,
        "controls": controls,
    }
    benchmark = {
        "file": file,
        "sample": sample,
        "split": split,
        "audio_dir": as_paths(audio_dir),
        "max_seconds": max_seconds,
    }
    checked = validate_options(
        EvaluateOptions,
        {"recipe": checked_recipe(recipe, RECIPES[:2]), **models, **benchmark, **_with_judge_list(options)},
    )
    with open_evaluation(checked) as opened:
        from mtqa.flows.evaluation import evaluation, steps
        from mtqa.session.prefect_server import run_flow

        return run_flow(evaluation.name, checked, steps, opened)


def score(predictions: Location, *, gold: Location | None = None, **options: Unpack[ScoreKeywords]) -> Scored:
    """Score a file of predictions, which may take its questions by id from `gold`. Only a `judge` is paid for."""
    from mtqa.commands.score import score_file

    return score_file(
        Path(predictions), validate_options(ScoreOptions, _with_judge_list(options)), Path(gold) if gold else None
    )


def score_run(run: Location, *, gold: Location | None = None, workspace: Location = "data") -> RunScore:
    """Score a TREC run against the qrels in `gold`, or else against the workspace's retrieval dataset."""
    from mtqa.commands.score import score_run

    return score_run(absolute(run), absolute(gold) if gold else None, Workspace.at(workspace))


def leaderboard(
    predictions: Location | Iterable[Location] = (), *, compare: Iterable[str] = (), **options: Unpack[ScoreKeywords]
) -> Standings:
    """Of these files, or else of the workspace's evaluations. `compare` names two models to test on every metric."""
    from mtqa.commands.score import rank

    return rank(as_paths(predictions), list(compare), validate_options(ScoreOptions, _with_judge_list(options)))


def _with_judge_list(options: ScoreKeywords) -> dict[str, object]:
    return {**options, "judge": as_strings(options.get("judge", ()))}
