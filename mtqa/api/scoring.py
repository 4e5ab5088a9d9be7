"""These functions run models on a benchmark, and score models and retrievers."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from mtqa.api.arguments import Location, RunKeywords, as_paths, as_strings, validate_options
from mtqa.schemas.options import EvaluateOptions, ScoreOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.ranking import RunScore
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.scores import Scored, Standings
from mtqa.store.workspace import Workspace


class ScoreKeywords(RunKeywords, total=False):
    """These keywords are taken by `evaluate`, `score` and `leaderboard`."""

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
    rotate_options: bool = False,
    **options: Unpack[ScoreKeywords],
) -> Standings:
    """Run models on a benchmark, store their answers, and return the leaderboard.

    Args:
        file: A benchmark file, such as multi_qa.json. The default is the workspace's dataset.
        model: One or more of "openai:NAME", "qwen2-audio", "flamingo", "module:Class", a TOML file, "random",
            "majority", "measured" and "library". The default is the baselines.
        comparator: An LLM that answers from the captions that `model` writes (the paper's Cap path).
        name: The model's name on the leaderboard.
        controls: Ask the closed questions again without audio, and with the tracks swapped.
        sample: Evaluate on a random sample of this many pairs or groups.
        split: The split of the dataset. The default is "test".
        audio_dir: Where to look for the benchmark file's audio.
        max_seconds: Give the model only this much of the start of each track.
        rotate_options: Ask each multiple-choice question under every rotation of its options, and count it as right
            only if it is right under all. The plain accuracy is given too.
        **options: The keywords of `score`.
    """
    from mtqa.session.evaluation import open_evaluation

    models = {
        "model": as_strings(model),
        "comparator": comparator and str(comparator),
        "name": name,
        "controls": controls,
        "rotate_options": rotate_options,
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
        {"recipe": recipe, **models, **benchmark, **_with_judge_list(options)},
    )
    with open_evaluation(checked) as opened:
        from mtqa.flows.evaluation import evaluation, steps
        from mtqa.session.prefect_server import run_flow

        return run_flow(evaluation.name, checked, steps, opened)


def score(predictions: Location, *, gold: Location | None = None, **options: Unpack[ScoreKeywords]) -> Scored:
    """Score a file of predictions, and return the scores with their 95% intervals. This needs no build.

    Args:
        predictions: A file as the paper's runner writes it.
        gold: The test.jsonl that holds the questions, if the predictions give only their ids.
        matching: How answers are matched: "fair" (the default), "exact" (the rule that the paper states) or "official"
            (the rule in the paper's code).
        judge: LLMs that score the sentence answers. Only these cost money.
        bertscore: Add BERTScore. `bertscore_model` and `bertscore_layer` choose a model other than roberta-large.
        **options: `workspace`, `seed`, and `concurrency`, `budget`, `retry_failed`, `dry_run` and `quiet` as in
            `build`.
    """
    from mtqa.commands.score import score_file

    return score_file(
        Path(predictions), validate_options(ScoreOptions, _with_judge_list(options)), Path(gold) if gold else None
    )


def score_run(run: Location, *, gold: Location | None = None, workspace: Location = "data") -> RunScore:
    """Score a retriever's TREC run, and return nDCG and the other ranking measures.

    `gold` is a file of qrels. Without it, the run is scored against the workspace's retrieval dataset.
    """
    from mtqa.commands.score import score_run

    return score_run(absolute(run), absolute(gold) if gold else None, Workspace.at(workspace))


def leaderboard(
    predictions: Location | Iterable[Location] = (), *, compare: Iterable[str] = (), **options: Unpack[ScoreKeywords]
) -> Standings:
    """Rank models, and return a leaderboard for each benchmark, with intervals and paired tests.

    Args:
        predictions: Files of predictions. The default is what `evaluate` has stored in the workspace.
        compare: The names of two models whose difference to test on every metric.
        **options: The keywords of `score`.
    """
    from mtqa.commands.score import rank

    return rank(as_paths(predictions), list(compare), validate_options(ScoreOptions, _with_judge_list(options)))


def _with_judge_list(options: ScoreKeywords) -> dict[str, object]:
    return {**options, "judge": as_strings(options.get("judge", ()))}
