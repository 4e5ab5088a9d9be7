"""This module decides which answers and attributes a pair's questions should aim for, which is called its brief.

That keeps a benchmark balanced, whether an LLM or a rule writes the questions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from mtqa.engine.keys import short_id, text_digest
from mtqa.schemas.questions import SIDES, Comparison, Draft, Question, Side

T = TypeVar("T")


def question_id(pair_id: str, draft: Draft) -> str:
    """Return a question's id, which is a hash of its pair's id and its type, text, answer, reasoning and options."""
    return short_id([pair_id, draft.type, draft.question, draft.answer, draft.reasoning, *(draft.options or ())])


@dataclass(frozen=True)
class Brief:
    """A brief tells the question writer which answers and attributes, such as tempo, to aim for on one pair.

    Its choices are hashes of the pair's id, so they are balanced over a library and the same in every workspace.
    """

    pair_id: str

    @property
    def yes_no(self) -> Literal["yes", "no"]:
        """This is the answer that the pair's yes/no question should have."""
        return "yes" if self.pick("yes_no", (True, False)) else "no"

    @property
    def short_answer(self) -> Side:
        """This is the track that should be the answer to the pair's short-answer question."""
        return self.pick("short_answer", SIDES)

    def pick(self, purpose: str, options: Sequence[T]) -> T:
        """Choose one option by a hash of the pair's id and `purpose`, so that each purpose chooses independently."""
        return options[self._number(purpose) % len(options)]

    def in_order_of_preference(self, attributes: Iterable[T]) -> list[T]:
        """Return the attributes, such as tempo, in the order in which to try them for this pair, set by a hash."""
        return sorted(attributes, key=lambda attribute: self._number(f"prefer {attribute}"))

    def comparison(self, drafts: Iterable[Draft]) -> Comparison:
        """Return a pair's newly written questions, each with an id added."""
        return Comparison(questions=[Question(**vars(own), item_id=question_id(self.pair_id, own)) for own in drafts])

    def options(self, purpose: str, answer: str, wrong: Sequence[str]) -> list[str]:
        """Return the options of a multiple-choice question, in an order in which the answer may have any slot."""
        options = sorted(wrong, key=lambda option: self._number(f"{purpose} {option}"))
        options.insert(self.pick(f"{purpose} slot", range(len(wrong) + 1)), answer)
        return options

    def _number(self, purpose: str) -> int:
        return int(text_digest(f"{self.pair_id} {purpose}"), 16)
