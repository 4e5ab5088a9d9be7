"""This module holds the stages of an evaluation."""

from mtqa.evaluation.models import TestedModel
from mtqa.evaluation.run import Evaluation
from mtqa.schemas.benchmark import Item
from mtqa.schemas.predictions import Control, Entrant, Prediction
from mtqa.tasks.stage import stage_task


@stage_task
def take_audio(evaluation: Evaluation) -> None:
    """Find and identify the benchmark's audio, if any of the models needs it."""
    if any(model.needs_audio for model in evaluation.models):
        evaluation.audio.take_audio()


@stage_task
def answer(evaluation: Evaluation, model: TestedModel) -> None:
    """Collect one model's answers to the questions, and then those under any controls and rotations of the options."""
    context, audio = evaluation.context, evaluation.audio
    closed = [item for item in audio.items if item.choices]
    versions: dict[Control | None, list[Item]] = {None: audio.items}
    if evaluation.options.controls:
        versions |= {"no_audio": closed, "swapped": [turned for item in closed if (turned := item.turned())]}
    try:
        found = evaluation.predictions[model.name] = {
            control: model.answer(context, audio, f"{control or 'answer'} {model.name}", items, control == "no_audio")
            for control, items in versions.items()
            if items
        }
        if evaluation.options.rotate_options:
            found[None] = _with_rotations(evaluation, model, found[None])
    finally:
        model.unload()


def _with_rotations(evaluation: Evaluation, model: TestedModel, predictions: list[Prediction]) -> list[Prediction]:
    """Ask each multiple-choice question under the other rotations of its options, and add the replies."""
    rotated = [
        item.rotated(steps).model_copy(update={"item_id": f"{item.item_id}:rotated{steps}"})
        for item in evaluation.audio.items
        for steps in range(1, len(item.options))
    ]
    found = (
        model.answer(evaluation.context, evaluation.audio, f"rotated {model.name}", rotated, False) if rotated else []
    )
    replies = (prediction.text for prediction in found)
    return [p.model_copy(update={"rotations": [next(replies) for _ in p.item.options[1:]]}) for p in predictions]


@stage_task
def score(evaluation: Evaluation, model: TestedModel) -> None:
    """Score one model's answers, and store the result for the leaderboard."""
    run, scorer, name = evaluation.run, evaluation.scorer, model.name
    predictions = evaluation.predictions[name]
    scored = scorer.score(predictions[None], evaluation.context, name)
    if run.is_dry:
        return
    controls = {c: {a.item.item_id: a for a in scorer.score(own)} for c, own in predictions.items() if c}
    stage = run.silent_stage(f"marks {name}", len(scored))
    for result in scored:
        own = {control: some[i] for control, some in controls.items() if (i := result.item.item_id) in some}
        stage.succeed(result.item.item_id, result.model_copy(update={"controls": own}), model.maker)
    benchmark, notes = evaluation.audio.benchmark, model.notes + scorer.notes
    entrant = Entrant(name=name, path=model.path, maker=model.maker, benchmark=benchmark.title, notes=notes)
    run.silent_stage("entrant", 1).succeed(name, entrant, model.maker, benchmark.key)
