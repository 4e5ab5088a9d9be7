"""The tasks of one evaluation, and what they share."""

from mtqa.context.run import RunContext
from mtqa.evaluation.benchmark import Exam
from mtqa.evaluation.models import Candidate
from mtqa.evaluation.scorer import Marker
from mtqa.schemas.benchmark import CLOSED
from mtqa.schemas.options import EvaluateOptions
from mtqa.schemas.predictions import CONTROLS, Control, Entrant, Marked, Prediction
from mtqa.schemas.scores import Standings


class Sitting:
    """A plain class and no dataclass, because Prefect would walk a dataclass's items on each task."""

    def __init__(
        self, options: EvaluateOptions, context: RunContext, exam: Exam, candidates: list[Candidate], marker: Marker
    ) -> None:
        self.options, self.context, self.exam, self.candidates, self.marker = options, context, exam, candidates, marker
        self.run = context.run
        self.predictions: dict[str, dict[Control | None, list[Prediction]]] = {}  # by candidate
        self.summary: Standings | None = None  # once it has finished

    def answer(self, candidate: Candidate) -> None:
        items = self.exam.items
        closed = [item for item in items if item.type in CLOSED]
        versions = {
            None: items,
            "no_audio": closed,
            "swapped": [turned for item in closed if (turned := item.turned())],
        }
        found = self.predictions[candidate.name] = {}
        try:
            for control in (None, *(CONTROLS if self.options.controls else ())):
                if versions[control]:
                    stage, is_deaf = f"{control or 'answer'} {candidate.name}", control == "no_audio"
                    found[control] = candidate.answer(self.context, self.exam, stage, versions[control], is_deaf)
        finally:
            candidate.unload()

    def mark(self, candidate: Candidate) -> None:
        name, found = candidate.name, self.predictions[candidate.name]
        marked = self.marker.mark(found[None], self.context, name)
        if self.run.is_dry:
            return
        controls: dict[Control, dict[str, Marked]] = {
            control: {answer.item.item_id: answer for answer in self.marker.mark(own)}
            for control, own in found.items()
            if control
        }
        stage = self.run.silent_stage(f"marks {name}", len(marked))
        for answer in marked:
            own = {control: some[i] for control, some in controls.items() if (i := answer.item.item_id) in some}
            stage.succeed(answer.item.item_id, answer.model_copy(update={"controls": own}), candidate.maker)
        paper, notes = self.exam.paper, candidate.notes + self.marker.notes
        entrant = Entrant(name=name, path=candidate.path, maker=candidate.maker, benchmark=paper.title, notes=notes)
        self.run.silent_stage("entrant", 1).succeed(name, entrant, candidate.maker, paper.key)
