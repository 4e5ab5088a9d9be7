"""This module holds the state that the stages of one evaluation share."""

from mtqa.context.run import RunContext
from mtqa.evaluation.benchmark import BenchmarkAudio
from mtqa.evaluation.models import TestedModel
from mtqa.evaluation.scorer import Scorer
from mtqa.schemas.benchmark import CLOSED
from mtqa.schemas.options import EvaluateOptions
from mtqa.schemas.predictions import CONTROLS, Control, Entrant, Marked, Prediction
from mtqa.schemas.scores import Standings


class Evaluation:
    """An evaluation collects and scores each model's answers.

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

    def answer(self, model: TestedModel) -> None:
        """Collect a model's answers to the questions and to any controls, and then unload it."""
        items = self.audio.items
        closed = [item for item in items if item.type in CLOSED]
        versions = {
            None: items,
            "no_audio": closed,
            "swapped": [turned for item in closed if (turned := item.turned())],
        }
        found = self.predictions[model.name] = {}
        try:
            for control in (None, *(CONTROLS if self.options.controls else ())):
                if versions[control]:
                    stage, is_silent = f"{control or 'answer'} {model.name}", control == "no_audio"
                    found[control] = model.answer(self.context, self.audio, stage, versions[control], is_silent)
        finally:
            model.unload()

    def score(self, model: TestedModel) -> None:
        """Score a model's answers and, unless this is a dry run, store them for the leaderboard."""
        name, found = model.name, self.predictions[model.name]
        scored = self.scorer.score(found[None], self.context, name)
        if self.run.is_dry:
            return
        controls: dict[Control, dict[str, Marked]] = {
            control: {answer.item.item_id: answer for answer in self.scorer.score(own)}
            for control, own in found.items()
            if control
        }
        stage = self.run.silent_stage(f"marks {name}", len(scored))
        for answer in scored:
            own = {control: some[i] for control, some in controls.items() if (i := answer.item.item_id) in some}
            stage.succeed(answer.item.item_id, answer.model_copy(update={"controls": own}), model.maker)
        benchmark, notes = self.audio.benchmark, model.notes + self.scorer.notes
        entrant = Entrant(name=name, path=model.path, maker=model.maker, benchmark=benchmark.title, notes=notes)
        self.run.silent_stage("entrant", 1).succeed(name, entrant, model.maker, benchmark.key)
