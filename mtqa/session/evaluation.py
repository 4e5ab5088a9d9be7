"""This module opens and finishes an evaluation."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mtqa.audit.select_run import dataset_run
from mtqa.engine.keys import short_id
from mtqa.errors import InputError
from mtqa.evaluation import benchmark as benchmarks
from mtqa.evaluation.models import Baseline, TestedModel, tested_model
from mtqa.evaluation.run import Evaluation
from mtqa.evaluation.scorer import Scorer
from mtqa.evaluation.standings import standings
from mtqa.export.sources import require_unchanged
from mtqa.formats.predictions_file import write_predictions
from mtqa.providers.served import served_model
from mtqa.schemas.models import BASELINES, text_model
from mtqa.schemas.options import EvaluateOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.recipe import MAIN_RECIPE, RECIPES, checked_recipe, recipe_named
from mtqa.schemas.scores import Standings
from mtqa.schemas.tracks import Track
from mtqa.session.mending import with_mends
from mtqa.session.workspace import finish_command, open_workspace
from mtqa.store import mends
from mtqa.store.database import require_store
from mtqa.store.workspace import Workspace


@contextmanager
def open_evaluation(options: EvaluateOptions) -> Iterator[Evaluation]:
    """Find every mistake that can be found before any work, lock the workspace, and start the evaluation's run."""
    workspace, file = Workspace.at(options.workspace), options.file and absolute(options.file)
    checked_recipe(options.recipe, tuple(name for name in RECIPES if recipe_named(name).questions))
    if file and options.split:
        raise InputError("--split is for the workspace's dataset. Each split of an export has a file of its own.")
    if options.audio_dir and not file:
        raise InputError("--audio-dir is for a benchmark's file. A workspace knows where its audio is.")
    benchmark = benchmarks.from_file(file, options) if file else None
    folders = benchmarks.audio_folders(file, options) if file else []
    is_on_relations = benchmark.is_on_relations if benchmark else options.recipe != MAIN_RECIPE
    models = _tested_models(options, bool(folders or not file), is_on_relations)
    if file and benchmark and any(model.needs_audio for model in models):
        benchmark = benchmarks.with_audio(benchmark, file, folders)
    if not benchmark:
        require_store(workspace)
    scorer = Scorer(options)
    with open_workspace(workspace, "evaluate") as opened:
        if not benchmark and is_on_relations:
            benchmark = benchmarks.from_recipe(dataset_run(opened.connection, options.recipe), workspace, options)
        waiting = 0 if benchmark else mends.count_mends(dataset_run(opened.connection)).waiting
        benchmark = benchmark or benchmarks.from_dataset(with_mends(dataset_run(opened.connection)), options)
        _require_suitable(benchmark, models, options)
        if benchmark.source and not all(isinstance(model, Baseline) for model in models):
            track_ids = {name for item in benchmark.items for name in item.heard}
            tracks = benchmark.source.some("scan", Track, track_ids)
            require_unchanged(opened.connection, tracks.values(), "no model was asked")
        context = opened.start_command(options)
        pairs = f"{len({item.pair_id for item in benchmark.items}):,} {benchmark.unit}s"
        context.run.progress.say(f"Evaluating on {benchmark.title}: {len(benchmark.items):,} questions on {pairs}")
        if waiting:
            context.run.progress.say(f"Mends that were applied first: {waiting:,}. `mtqa export` updates dataset/.")
        for model in models:
            context.run.progress.say(f"{model.name} ({model.path}): {model.maker}")
        context.check_models([*(server for model in models for server in model.servers), *scorer.judges.values()])
        audio = benchmarks.BenchmarkAudio(benchmark, context.run, options.max_seconds)
        yield Evaluation(options, context, audio, models, scorer)


def _require_suitable(benchmark: benchmarks.Benchmark, models: list[TestedModel], options: EvaluateOptions) -> None:
    """Raise InputError if a flag or a model does not fit the benchmark's questions."""
    if options.rotate_options and not any(item.options for item in benchmark.items):
        raise InputError(
            f"There is nothing for --rotate-options to rotate: {benchmark.title} has no multiple-choice question with "
            "written options. Leave out the flag."
        )
    for model in models:
        model.expect_tracks(benchmark.tracks)


def _tested_models(options: EvaluateOptions, has_audio: bool, is_on_relations: bool) -> list[TestedModel]:
    if is_on_relations and (options.comparator or options.split or "measured" in options.model):
        raise InputError("--comparator, --split and --model measured are for comparative questions only.")
    if options.comparator and not options.model:
        raise InputError("--comparator answers from captions. Name their maker with --model.")
    comparator = served_model(text_model(options.comparator)) if options.comparator else None
    specs = options.model or [name for name in BASELINES if name != "measured" or (has_audio and not is_on_relations)]
    method = "predict_clips" if is_on_relations else "predict_multi"
    found = [tested_model(spec, comparator, options.seed, options.max_seconds, method) for spec in dict.fromkeys(specs)]
    if options.name:
        if len(found) > 1:
            raise InputError("--name is for one model. A model's TOML file also gives it a name: the file's.")
        found[0].name = options.name
    if len({model.name for model in found}) < len(found):
        raise InputError(
            f"Two models would share a name: {', '.join(model.name for model in found)}. "
            "Evaluate them one at a time, each with its own --name."
        )
    return found


def finish(evaluation: Evaluation) -> Standings:
    """End the evaluation's run, write the files of predictions, and return the leaderboard."""
    spent, benchmark, options = finish_command(evaluation.context), evaluation.audio.benchmark, evaluation.options
    files: list[Path] = []
    for name, versions in () if options.dry_run else evaluation.predictions.items():
        for control, predictions in versions.items():
            stem = _file_name(name) + (f".{control}" if control else "")
            files.append(Workspace.at(options.workspace).predictions / _file_name(benchmark.title) / f"{stem}.json")
            write_predictions(files[-1], predictions)
    boards = [] if options.dry_run else standings(evaluation.run.connection, options.matching, key=benchmark.key)
    evaluation.summary = Standings(**dict(spent), leaderboards=boards, files=files)
    return evaluation.summary


def _file_name(name: str) -> str:
    """Return a safe file name. A hash is added if characters were dropped, so that two names never share a file."""
    plain = re.sub(r"[^\w.+-]+", "-", name).strip("-.")[:80]
    return plain if plain.replace("-", " ") == name.replace("-", " ") else f"{plain}-{short_id(name)[:4]}"
