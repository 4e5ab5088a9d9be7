"""This module defines the brief, which keeps a benchmark balanced whether an LLM or a rule writes the questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from mtqa.engine.keys import short_id, text_digest
from mtqa.schemas.questions import SIDES, Comparison, Draft, Question, Side

T = TypeVar("T")


@dataclass(frozen=True)
class Brief:
    """A brief tells the writer which answers and attributes to aim for on one pair.

    Its choices are hashes of the pair's id, so they are balanced over a library and the same in every workspace.
    """

    pair_id: str

    @property
    def yes_no(self) -> Literal["yes", "no"]:
        """The answer that the yes/no question should have."""
        return "yes" if self.pick("yes_no", (True, False)) else "no"

    @property
    def short_answer(self) -> Side:
        """The track that should be the answer to the short-answer question."""
        return self.pick("short_answer", SIDES)

    def pick(self, purpose: str, options: Sequence[T]) -> T:
        """Choose one option by a hash. Choices with a different `purpose` are independent."""
        return options[self._number(purpose) % len(options)]

    def in_order_of_preference(self, attributes: Iterable[T]) -> list[T]:
        """Return the attributes in this pair's order of preference."""
        return sorted(attributes, key=lambda attribute: self._number(f"prefer {attribute}"))

    def comparison(self, drafts: Iterable[Draft]) -> Comparison:
        """Give each draft its id, which is a hash of the pair's id and the question's text."""
        questions = []
        for draft in drafts:
            item_id = short_id([self.pair_id, draft.type, draft.question, draft.answer, draft.reasoning])
            questions.append(Question(**vars(draft), item_id=item_id))
        return Comparison(questions=questions)

    def _number(self, purpose: str) -> int:
        return int(text_digest(f"{self.pair_id} {purpose}"), 16)
