"""The stages of an evaluation."""

from mtqa.evaluation.models import TestedModel
from mtqa.evaluation.run import Evaluation
from mtqa.tasks.stage import stage_task


@stage_task
def take_audio(evaluation: Evaluation) -> None:
    if any(model.needs_audio for model in evaluation.models):
        evaluation.audio.take_audio()


@stage_task
def answer(evaluation: Evaluation, model: TestedModel) -> None:
    evaluation.answer(model)


@stage_task
def score(evaluation: Evaluation, model: TestedModel) -> None:
    evaluation.score(model)
