"""Queries, their candidates and their grades."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from mtqa.schemas.base import Record
from mtqa.schemas.replies import Text, as_number
from mtqa.schemas.reviews import Person, Review
from mtqa.schemas.tables import Table

BEST, STRICT = 3, 2  # the highest grade, and the lowest that is relevant under strict
Level = Annotated[Literal[0, 1, 2, 3], BeforeValidator(as_number)]


class Condition(Record):
    text: str
    is_negated: bool
    attribute: str | None = None  # where a rule can tell whether it holds


class Query(Record):
    query_id: str  # a hash of its text and conditions
    text: str
    style: str
    conditions: list[Condition]
    source: str  # the clip that it was written from


class Pool(Record):
    ranks: dict[str, dict[str, int]]  # by clip, in the fused order: its rank with each retriever


class Relevance(Record):
    grade: Level | None  # None where a rule cannot tell
    reason: str
    breaks_negation: bool = False


class QueryReply(BaseModel):
    """Sent as the response schema, and so part of each cache key."""

    wanted: list[Text]
    excluded: list[Text]
    query: Text


class RelevanceReply(BaseModel):
    reason: Text
    hears_excluded: bool
    grade: Level


class Grading(Review):
    """A person's grade of one clip for one query."""

    query_id: str
    clip_id: str
    rater: Person
    grade: int = Field(ge=0, le=BEST)
    source: str

    @property
    def place(self) -> tuple[str, str, str]:
        """A later grade takes the place of an earlier one."""
        return self.query_id, self.clip_id, self.rater.lower()


class GradeAlignment(Record):
    run_id: int
    grader: str
    raters: int
    comparisons: int
    exact: float | None
    kappa: float | None  # Cohen's, with quadratic weights
    confusion: list[list[int]]  # the grader's grade, and then people's
    cautions: list[str]

    def headline(self) -> str:
        if not self.comparisons:
            return "This grader has not been compared with people on these queries."
        kappa = "undefined" if self.kappa is None else f"{self.kappa:z.2f}"
        found = (
            f"People's grades: {self.comparisons:,}. The grader gave the same in {self.exact:.0%}; quadratic κ {kappa}."
        )
        return " ".join([found, *self.cautions])

    def table(self) -> Table:
        rows = [(f"Grader {grade}", *map(str, counts)) for grade, counts in enumerate(self.confusion)]
        return Table("Grades", ("", *(f"People {grade}" for grade in range(BEST + 1))), rows)
