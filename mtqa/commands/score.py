"""This module scores files of predictions. It needs no build, and a workspace only to cache a judge's replies."""

from collections.abc import Sequence
from pathlib import Path

from mtqa.audit.select_run import dataset_run
from mtqa.errors import InputError
from mtqa.evaluation.benchmark import with_attribute
from mtqa.evaluation.leaderboard import ScoredAnswers, leaderboard, require_compared, score
from mtqa.evaluation.scorer import Scorer
from mtqa.evaluation.standings import standings
from mtqa.formats import trec
from mtqa.formats.predictions_file import read_by_id, read_predictions
from mtqa.metrics import ranking
from mtqa.schemas.options import ScoreOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.predictions import Entrant
from mtqa.schemas.ranking import RunScore
from mtqa.schemas.scores import Scored, Standings
from mtqa.schemas.summary import Spending
from mtqa.session.mending import warn_of_unapplied_mends
from mtqa.session.workspace import finish_command, open_workspace
from mtqa.store import access, items
from mtqa.store.workspace import Workspace


def score_file(file: Path, options: ScoreOptions, gold: Path | None = None) -> Scored:
    """Score one file of predictions, against the answers in `gold` if the file does not hold them."""
    [scored], spent = _score_files([file], options, gold)
    return Scored(**dict(score(scored, options.matching)), **dict(spent))


def score_run(file: Path, gold: Path | None, workspace: Workspace) -> RunScore:
    """Score a TREC run against the qrels in `gold`, or else against the workspace's retrieval dataset."""
    run = trec.read_run(file)
    if gold:
        qrels = trec.read_qrels(gold)
    elif not workspace.database.exists():
        raise InputError(f"{file} is a TREC run. Give its qrels with --gold FILE, or name its --workspace.")
    else:
        with access.reading(workspace) as connection:
            built = dataset_run(connection, "retrieval")
            qrels = items.qrels(built, items.kept_ids(built))
    if run.keys().isdisjoint(qrels):
        raise InputError(f"{file}: none of its queries is in {gold or 'the retrieval dataset'}. Use their query-ids.")
    if {clip for own in run.values() for clip in own}.isdisjoint(clip for own in qrels.values() for clip in own):
        raise InputError(f"{file}: none of its clips is judged. Use the corpus-ids, without a folder or .wav.")
    return ranking.score_run(run, qrels)


def rank(files: Sequence[Path], compared: Sequence[str], options: ScoreOptions) -> Standings:
    """Rank the models whose predictions are in the files, or else those that the workspace has evaluated."""
    if compared and len(set(compared)) != 2:
        raise InputError("--compare takes the names of two models.")
    if files:
        all_scored, spent = _score_files(files, options)
        boards = [leaderboard("these predictions", all_scored, options.matching, compared)]
    elif options.judge or options.bertscore or options.bertscore_model:
        raise InputError("Give --judge and --bertscore to mtqa evaluate, whose answers are cached, or name files here.")
    else:
        with access.reading(Workspace.at(options.workspace)) as connection:
            boards, spent = standings(connection, options.matching, compared), Spending()
            warn_of_unapplied_mends(connection)
    if not boards:
        raise InputError("No model has been evaluated on this workspace's questions yet. Run mtqa evaluate.")
    require_compared(boards, compared)
    return Standings(**dict(spent), leaderboards=boards)


def _score_files(
    files: Sequence[Path], options: ScoreOptions, gold: Path | None = None
) -> tuple[list[ScoredAnswers], Spending]:
    is_distinct = len({file.stem for file in files}) == len(set(files))
    read = {}
    for file in files:
        found = read_by_id(absolute(file), absolute(gold)) if gold else read_predictions(absolute(file))
        name = file.stem if is_distinct else str(file)
        read[name] = [prediction.model_copy(update={"item": with_attribute(prediction.item)}) for prediction in found]
    scorer = Scorer(options)
    if scorer.judges:
        with open_workspace(Workspace.at(options.workspace), "score") as opened:
            context = opened.start_command(options)
            context.check_models(scorer.judges.values())
            scored = {name: scorer.score(predictions, context, name) for name, predictions in read.items()}
            spent = finish_command(context)
    else:
        scored, spent = {name: scorer.score(predictions) for name, predictions in read.items()}, Spending()
    if options.dry_run:  # the judges' figures would cover only the answers that happen to be cached
        scored = {name: [answer.model_copy(update={"grades": {}}) for answer in own] for name, own in scored.items()}
    return [ScoredAnswers(Entrant(name=name, notes=scorer.notes), answers) for name, answers in scored.items()], spent
