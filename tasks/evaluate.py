"""This module holds the stages of an evaluation."""

from mtqa.evaluation.models import TestedModel
from mtqa.evaluation.run import Evaluation
from mtqa.tasks.stage import stage_task


@stage_task
def take_audio(evaluation: Evaluation) -> None:
    """Find and identify the benchmark's audio, if any of the models needs it."""
    if any(model.needs_audio for model in evaluation.models):
        evaluation.audio.take_audio()


@stage_task
def answer(evaluation: Evaluation, model: TestedModel) -> None:
    """Collect one model's answers to the questions, and to the controls if they were asked for."""
    evaluation.answer(model)


@stage_task
def score(evaluation: Evaluation, model: TestedModel) -> None:
    """Score one model's answers, and store the result for the leaderboard."""
    evaluation.score(model)
