"""This module defines a question with a fixed set of answers, as the tests of balance and of shortcuts see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mtqa.schemas.benchmark import Item
from mtqa.schemas.question_spec import LABELS, OPTION_LETTERS
from mtqa.schemas.questions import Question


class Link(NamedTuple):
    """This says how the two halves of a right option go together, where each compares the tracks on a measurement.

    Brighter music tends to be busier, so a solver that knows this could rule out two options without listening.
    """

    label: str  # the two measurements
    choices: tuple[str, ...]  # the ways in which they could go together, which a fair benchmark has equally often
    is_first: bool  # whether they go together in the first of these ways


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
    link: Link | None = None

    @property
    def chance(self) -> float:
        """This is the share of such questions that guessing gets right."""
        return 1 / len(self.choices)


def closed_question(
    item: Item, split: str | None = None, names: tuple[str, ...] | None = None, link: Link | None = None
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
    return ClosedQuestion(*ids, answer, item.heard, item.attribute, split, names, choices, item.options, link)


def link_of(question: Question, tracks: int) -> Link | None:
    """Return how the two measurements go together that a multiple-choice question's claims compare, if they do."""
    compared = ("higher_than_other", "lower_than_other")
    halves = sorted({(own.measure, own.relation, own.track) for own in question.claims if own.relation in compared})
    if not question.options or len(halves) != 2 or halves[0][0] == halves[1][0]:
        return None
    (one, one_end, one_track), (other, other_end, other_track) = halves
    label, is_one_track = f"{one} and {other}".replace("_", " "), one_track == other_track
    if tracks == 2:
        ways = ("that one track is higher in both", "that each track is higher in one")
        return Link(label, ways, is_one_track == (one_end == other_end))
    label += ", at the same end" if one_end == other_end else ", at opposite ends"
    return Link(label, ("that names one track twice", *["that names two tracks"] * (tracks - 1)), is_one_track)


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
