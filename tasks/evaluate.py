"""The stages of an evaluation."""

from mtqa.evaluation.models import Candidate
from mtqa.evaluation.run import Sitting
from mtqa.tasks.stage import stage_task


@stage_task
def take_audio(sitting: Sitting) -> None:
    if any(candidate.needs_audio for candidate in sitting.candidates):
        sitting.exam.take_audio()


@stage_task
def answer(sitting: Sitting, candidate: Candidate) -> None:
    sitting.answer(candidate)


@stage_task
def mark(sitting: Sitting, candidate: Candidate) -> None:
    sitting.mark(candidate)
