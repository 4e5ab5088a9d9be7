"""This module defines the lowest scores with which the filter keeps a question."""

from collections.abc import Generator

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.design import WholeScore
from mtqa.schemas.questions import CRITERIA


class Thresholds(Record):
    """These are the judge's minimum scores for each question of a kept pair. The defaults are Jamendo-MT-QA's."""

    correctness: WholeScore = 5
    comparative_validity: WholeScore = 5
    reasoning_quality: WholeScore = 5
    # These are the minimums of the profile's own criteria, which its file gives as `min_score`.
    criteria: dict[str, WholeScore] = Field(default_factory=dict, exclude_if=lambda own: not own)
    difficulty: WholeScore | None = Field(default=None, exclude_if=lambda floor: floor is None)

    def __iter__(self) -> Generator[tuple[str, int], None, None]:
        """Yield the name and minimum of each criterion, and then of the difficulty if it has a floor."""
        yield from ((name, getattr(self, name)) for name in CRITERIA)
        yield from self.criteria.items()
        if self.difficulty and self.difficulty > 1:
            yield "difficulty", self.difficulty

    def __hash__(self) -> int:
        return hash(tuple(self))

    def describe(self) -> str:
        """Return the minimums in short, as in "5/5/5" or "5/5/4, plain language 4, difficulty 3"."""
        others = (f"{name.replace('_', ' ')} {minimum}" for name, minimum in self if name not in CRITERIA)
        return ", ".join(["/".join(str(getattr(self, name)) for name in CRITERIA), *others])

    def missed_by(self, scores: Record, with_difficulty: bool = True) -> list[str]:
        """Return the criteria on which a judge's or a person's scores are below the threshold.

        A criterion that was not scored is not missed. An easy question is not unsound, so a comparison of judges or
        raters leaves the difficulty out.
        """
        given = vars(scores) | getattr(scores, "other_scores", {})
        minimums = ((name, minimum) for name, minimum in self if with_difficulty or name != "difficulty")
        return [name for name, minimum in minimums if given.get(name, minimum) < minimum]
