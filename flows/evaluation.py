"""This flow evaluates models on a benchmark."""

from prefect import flow

from mtqa.evaluation.run import Evaluation
from mtqa.schemas.options import EvaluateOptions
from mtqa.schemas.scores import Standings
from mtqa.session.evaluation import finish, open_evaluation
from mtqa.tasks.evaluate import answer, score, take_audio


@flow(name="mtqa-evaluate", persist_result=False)
def evaluation(options: EvaluateOptions) -> Standings:
    """Ask each model a benchmark's questions, score its answers and return the leaderboard."""
    with open_evaluation(options) as run:
        return steps(run)


def steps(run: Evaluation) -> Standings:
    """Run the stages in order."""
    take_audio(run)
    for model in run.models:
        answer(run, model)  # from the audio (Multi) or from captions (Cap), and then under any controls
        score(run, model)
    return finish(run)
