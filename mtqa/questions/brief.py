"""What both kinds of writer share: the brief that keeps a benchmark balanced, and the ids of its questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from mtqa.engine.keys import short_id, text_digest
from mtqa.schemas.questions import SIDES, Comparison, Draft, Question, Side

T = TypeVar("T")


@dataclass(frozen=True)
class Brief:
    """Choices that come from the pair's id alone, so they are even over a library and the same in any workspace."""

    pair_id: str

    @property
    def yes_no(self) -> Literal["yes", "no"]:
        return "yes" if self.pick("yes_no", (True, False)) else "no"

    @property
    def short_answer(self) -> Side:
        return self.pick("short_answer", SIDES)

    def pick(self, purpose: str, options: Sequence[T]) -> T:
        return options[self._number(purpose) % len(options)]

    def preferring(self, attributes: Iterable[T]) -> list[T]:
        return sorted(attributes, key=lambda attribute: self._number(f"prefer {attribute}"))

    def comparison(self, drafts: Iterable[Draft]) -> Comparison:
        questions = [
            Question(
                **vars(draft),
                item_id=short_id([self.pair_id, draft.type, draft.question, draft.answer, draft.reasoning]),
            )
            for draft in drafts
        ]
        return Comparison(questions=questions)

    def _number(self, purpose: str) -> int:
        return int(text_digest(f"{self.pair_id} {purpose}"), 16)
