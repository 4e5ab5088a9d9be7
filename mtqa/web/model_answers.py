"""This module gives the audit page the evaluated models' answers, and the lists of questions that they make suspect."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from mtqa.evaluation.suspects import suspects
from mtqa.schemas.base import compact_json
from mtqa.schemas.predictions import Marked
from mtqa.schemas.questions import Question
from mtqa.schemas.suspects import Suspects
from mtqa.store import evaluations
from mtqa.store.runs import StoredRun

ListName = Literal["same_wrong", "right_in_silence", "always_right_in_silence"]  # fields of `Suspects`
LIST_TITLES: dict[ListName, str] = {
    "same_wrong": "Every model wrong in the same way",
    "right_in_silence": "A model right with silence",
    "always_right_in_silence": "Every model right with silence",
}


@dataclass(frozen=True)
class Reply:
    """This is one reply of a model. A sentence, and a reply that could not be read, have no choice."""

    text: str
    chosen: str | None  # in the words of the dataset's question


@dataclass(frozen=True)
class ModelAnswer:
    """This is what one model said to one question, with the audio and, if it was asked, with silence."""

    model: str
    heard: Reply
    in_silence: Reply | None


def index_suspects(run: StoredRun) -> Suspects:
    """Find a run's suspect questions, and put them into the table `page.suspects`, with the strongest cases first."""
    found = suspects(run)
    listed = [
        {"list": name, "place": place, "item_id": question.item_id, "pair_id": question.pair_id}
        for name in LIST_TITLES
        for place, question in enumerate(getattr(found, name).questions)
    ]
    shape = '[{"list": "VARCHAR", "place": "INTEGER", "item_id": "VARCHAR", "pair_id": "VARCHAR"}]'
    rows = f"unnest(from_json(decode(?), '{shape}')) AS rows(fields)"
    sql = f"CREATE OR REPLACE TABLE page.suspects AS SELECT unnest(fields) FROM {rows}"
    run.connection.execute(sql, [compact_json(listed)])
    return found


def lists_with(found: Suspects, item_id: str) -> list[ListName]:
    """Return the names of the lists that a question is on."""
    return [name for name in LIST_TITLES if any(own.item_id == item_id for own in getattr(found, name).questions)]


def model_answers(run: StoredRun, questions: list[Question]) -> dict[str, list[ModelAnswer]]:
    """Return each model's latest answer to these questions, by the question's id. Baselines are left out."""
    choices = {q.item_id: q.choices(run.profile.question_spec.tracks) for q in questions}
    found: dict[str, dict[str, ModelAnswer]] = defaultdict(dict)
    for entrant, answers in evaluations.models_on_dataset(run.connection, list(choices)):
        for answer in answers:
            item_id, silent = answer.item.item_id, answer.controls.get("no_audio")
            replies = _reply(answer, choices[item_id]), _reply(silent, choices[item_id]) if silent else None
            found[item_id][entrant.name] = ModelAnswer(entrant.name, *replies)
    return {item_id: list(by_model.values()) for item_id, by_model in found.items()}


def _reply(answer: Marked, choices: tuple[str, ...]) -> Reply:
    return Reply(answer.text, answer.chosen_among(choices))
