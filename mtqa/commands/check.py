"""This module runs `mtqa check`. It calls a model only for --judge or --blind."""

from collections import defaultdict
from pathlib import Path
from typing import get_args

from mtqa.audit.select_run import shown_run
from mtqa.checks.blind_llm import ask_blind
from mtqa.checks.check import Evidence, PairCase
from mtqa.checks.judge_test import JudgeTester, judges_key
from mtqa.checks.questions import names
from mtqa.checks.report import add_conclusions, blind_key, quality
from mtqa.checks.run import check_pair, not_run
from mtqa.checks.tallies import Tallies
from mtqa.context import external_audio
from mtqa.errors import InputError
from mtqa.evaluation.benchmark import asked_measure
from mtqa.evaluation.suspects import suspects
from mtqa.export.dataset import Dataset
from mtqa.formats.benchmark_file import read_benchmark
from mtqa.metrics.closed import closed_question
from mtqa.providers.served import ServedModel, served_model
from mtqa.questions.answers import gold_answer
from mtqa.schemas.benchmark import Item
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.models import text_model
from mtqa.schemas.options import CheckOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.quality import BlindTest
from mtqa.schemas.questions import Attribute, Draft
from mtqa.schemas.summary import Checked, Spending
from mtqa.session.workspace import finish_command, open_workspace
from mtqa.store import access, reviews, runs
from mtqa.store.database import require_store
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


def check(options: CheckOptions) -> Checked:
    """Return the quality report on a workspace's dataset, or on a benchmark file from elsewhere."""
    workspace = Workspace.at(options.workspace)
    blind = list({model.maker: model for model in map(served_model, map(text_model, options.blind))}.values())
    if options.file:
        if options.judge or options.run is not None:
            raise InputError(f"{options.file} has no judge and no runs. Use --judge and --run only without a file.")
        return _check_file(absolute(options.file), options, workspace, blind)
    if options.audio_dir:
        raise InputError("--audio-dir is for a benchmark's file. A workspace knows where its audio is.")
    if options.judge or blind:
        return _check_with_models(options, workspace, blind)
    with access.reading(workspace) as connection:
        return _report(_require_finished(shown_run(connection, options.run)), workspace, Spending())


def _report(run: StoredRun, workspace: Workspace, spent: Spending) -> Checked:
    source, unit = f"run {run.run_id} of {workspace.root}", run.profile.question_spec.unit
    return Checked(**dict(quality(run)), **dict(spent), source=source, unit=unit, suspects=suspects(run))


def _require_finished(run: StoredRun) -> StoredRun:
    if run.state != "finished":
        raise InputError(f"Run {run.run_id} did not finish, so it has no dataset to check. mtqa status lists the runs.")
    return run


def _check_with_models(options: CheckOptions, workspace: Workspace, blind: list[ServedModel]) -> Checked:
    """Run the --judge and --blind tests on a workspace's dataset, store their results and update the dataset card."""
    require_store(workspace)
    with open_workspace(workspace, "check") as opened:
        source = _require_finished(shown_run(opened.connection, options.run))
        tester = JudgeTester(source, options.sample, options.seed) if options.judge else None
        models = [model for model, _ in tester.models().values()] if tester else []
        context = opened.start_command(options)
        context.check_models([*models, *blind])
        tests = tester.test(context) if tester else []
        for number, test in enumerate(() if options.dry_run else tests):
            context.run.silent_stage("judge_test", 0).succeed(str(number), test, key=judges_key(source))
        for model in blind:
            result = ask_blind(context, model, reviews.kept_items(source), options.sample, options.seed)
            if not options.dry_run:
                context.run.silent_stage("blind_test", 0).succeed(model.maker, result, key=blind_key(source))
        spent, current = finish_command(context), runs.current_run(opened.connection)
        if not options.dry_run and current and current.run_id == source.run_id:
            try:
                Dataset(source, workspace).write()
            except InputError as error:  # the figures are stored, and must still be shown
                context.run.progress.say(f"Warning: the dataset's card does not have these figures yet. {error}")
        return _report(source, workspace, spent)


def _check_file(file: Path, options: CheckOptions, workspace: Workspace, blind: list[ServedModel]) -> Checked:
    items = read_benchmark(file)
    if items[0].clips:
        raise InputError(f"{file} has questions on relations, and mtqa check is for comparative ones.")
    files, skipped = external_audio.find_audio(file, items, options.audio_dir) if options.audio_dir else ({}, [])
    measured: dict[str, Measurement] = {}
    known: dict[str, names.Names] = {}
    blind_results: list[BlindTest] = []
    spent = Spending()
    if files or blind:
        with open_workspace(workspace, "check") as opened:
            context = opened.start_command(options)
            context.check_models(blind)
            if files:
                tracks = external_audio.identify_tracks(context.run, files, skipped)
                measured = external_audio.measure_tracks(context.run, tracks)
                known = {name: names.names([track.title, track.artist]) for name, track in tracks.items()}
            blind_results = [ask_blind(context, model, items, options.sample, options.seed) for model in blind]
            spent = finish_command(context)
    tallies, unreadable = _tally_items(items, measured, known)
    limits = ["A file has no captions and no judge, so neither is checked."]
    if files:
        limits.append("Only the tempi, keys and lengths that a question or an answer plainly states are checked.")
    else:
        limits.append("Nothing was checked against the audio. Name its folder with --audio-dir.")
    limits += [note for name in dict.fromkeys(item.language for item in items) for note in not_run(name)]
    if unreadable:
        two = "two " * all(len(item.choices) <= 2 for item in items)
        limits.append(f"Gold answers that are not one of their {two}choices, and are left out: {unreadable:,}.")
    if not blind:
        limits.append("No LLM has tried the questions without audio: --blind MODEL does that, with paid calls.")
    found = add_conclusions(tallies.quality(None, ()), [], [] if options.dry_run else blind_results, limits)
    unit = "group" if any(item.more_tracks for item in items) else "pair"
    return Checked(**dict(found), **dict(spent), source=str(file), unit=unit)


def _tally_items(
    items: list[Item], measured: dict[str, Measurement], known: dict[str, names.Names]
) -> tuple[Tallies, int]:
    """Run the checks on a file's questions. Return the counts, and how many gold answers are unreadable."""
    pairs: dict[tuple[str, tuple[str, ...]], list[Item]] = defaultdict(list)
    for item in items:
        pairs[item.pair_id, item.heard].append(item)
    tallies, unreadable = Tallies(), 0
    for (pair_id, heard), some in pairs.items():
        sided = list(map(_sided, some))
        drafts, texts = list(map(_draft, sided)), [item.shown_question for item in some]
        own = names.names(heard) | {words: name for track in heard for words, name in known.get(track, {}).items()}
        mentions = [names.mentioned(text, own) for text in texts]
        tracks = {side: Evidence(measured.get(name)) for side, name in zip(some[0].labels, heard, strict=True)}
        checked = check_pair(PairCase(drafts, tracks, own, texts, heard if any(mentions) else None))
        for item, plain, draft, mention, found in zip(some, sided, drafts, mentions, checked.questions, strict=True):
            found = found if measured else found.model_copy(update={"findings": []})
            tallies.add(pair_id, item.question, draft.attributes[0] if draft.attributes else "other", found, True)
            plain = plain.model_copy(update={"attribute": item.attribute or asked_measure(item)})
            if closed := closed_question(plain, names=heard if mention else None):
                tallies.closed_questions.append(closed)
            else:
                unreadable += bool(item.choices)
    return tallies, unreadable


def _sided(item: Item) -> Item:
    """Return a file's question with labels such as Track A for the tracks' names, and one of its choices as answer."""
    answer = (gold_answer(item) or "") if item.choices else item.answer
    texts = {"question": item.question, "answer": answer, "reasoning": item.reasoning}
    options = tuple(map(item.sided, item.options))
    return item.model_copy(update={name: item.sided(text) for name, text in texts.items()} | {"options": options})


def _draft(item: Item) -> Draft:
    """Convert a question whose tracks have labels to the form that the checks read."""
    attributes = [item.attribute] if item.attribute in get_args(Attribute) and item.choices else []
    if not attributes and (measure := asked_measure(item)):
        attributes = ["key" if measure == "mode" else measure]
    texts = item.model_dump(include={"type", "question", "answer", "reasoning", "own_form", "options", "language"})
    return Draft.model_validate({"attributes": attributes, "claims": [], **texts})
