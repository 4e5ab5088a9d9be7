"""This module holds the state that the stages of one evaluation share."""

from mtqa.context.run import RunContext
from mtqa.evaluation.benchmark import BenchmarkAudio
from mtqa.evaluation.models import TestedModel
from mtqa.evaluation.scorer import Scorer
from mtqa.schemas.options import EvaluateOptions
from mtqa.schemas.predictions import Control, Prediction
from mtqa.schemas.scores import Standings


class Evaluation:
    """An evaluation holds the benchmark, the models and the answers that they have given so far.

    It is not a dataclass, because Prefect would walk all of a dataclass's contents on each task.
    """

    def __init__(
        self,
        options: EvaluateOptions,
        context: RunContext,
        audio: BenchmarkAudio,
        models: list[TestedModel],
        scorer: Scorer,
    ) -> None:
        self.options, self.context, self.audio, self.models, self.scorer = options, context, audio, models, scorer
        self.run = context.run
        self.predictions: dict[str, dict[Control | None, list[Prediction]]] = {}  # by model name, then control
        self.summary: Standings | None = None  # set once the evaluation has finished
