"""This module defines a question with a fixed set of answers, as the tests of balance and of shortcuts see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mtqa.schemas.benchmark import Item
from mtqa.schemas.question_spec import LABELS, OPTION_LETTERS


@dataclass(frozen=True, slots=True)
class ClosedQuestion:
    """This class holds a question that has a fixed set of answers."""

    pair_id: str
    type: str
    text: str  # calls the tracks Track A, Track B and so on
    answer: int  # the index of the right one in `choices`
    tracks: tuple[str, ...]
    attribute: str | None = None
    split: str | None = None
    names: tuple[str, ...] | None = None  # the names of the tracks, where the question shows them
    choices: tuple[str, ...] = ("yes", "no")  # as a report names them, such as "Track A" or "option C"
    options: tuple[str, ...] = ()  # the texts of a multiple-choice question's choices

    @property
    def chance(self) -> float:
        """This is the share of such questions that guessing gets right."""
        return 1 / len(self.choices)


def closed_question(
    item: Item, split: str | None = None, names: tuple[str, ...] | None = None
) -> ClosedQuestion | None:
    """Convert a question whose texts say Track A and so on, or return None if its answer is none of its choices.

    An ordering counts by its first track, because five tracks have too many orders to balance.
    """
    if item.answer not in item.choices:
        return None
    choices, answer = item.choices, item.choices.index(item.answer)
    if item.form == "ordering":
        labels = LABELS[: len(item.heard)]
        choices, answer = tuple(f"{label} first" for label in labels), labels.index(item.answer.partition(",")[0])
    elif item.options:
        choices = tuple(f"option {letter}" for letter in OPTION_LETTERS[: len(item.options)])
    ids = item.pair_id, item.type, item.question
    return ClosedQuestion(*ids, answer, item.heard, item.attribute, split, names, choices, item.options)


def _longest(options: Sequence[str]) -> int:
    return max(range(len(options)), key=lambda index: len(options[index]))


def _shortest(options: Sequence[str]) -> int:
    return min(range(len(options)), key=lambda index: len(options[index]))


def _most_alike(options: Sequence[str]) -> int:
    """Return the option that is nearest to the others by edit distance, which works in any script."""
    from rapidfuzz.fuzz import ratio

    return max(range(len(options)), key=lambda index: sum(sorted(ratio(options[index], own) for own in options)))


def _naming_most_tracks(options: Sequence[str]) -> int:
    """Return the option with the most different tracks, since LLMs seldom make one track the answer to both halves."""
    return max(range(len(options)), key=lambda index: sum(label in options[index] for label in LABELS))


# These are ways to choose an option by its looks alone. Each returns an index, and takes the first of equal options.
SHORTCUTS: dict[str, Callable[[Sequence[str]], int]] = {
    "the longest option": _longest,
    "the shortest option": _shortest,
    "the option most like the others": _most_alike,
    "the option that names the most tracks": _naming_most_tracks,
}
