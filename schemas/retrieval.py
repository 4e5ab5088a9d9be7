"""These types hold the retrieval recipe's queries, their candidate clips and the clips' grades."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from mtqa.schemas.base import Record
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.replies import Text, as_number
from mtqa.schemas.reviews import Person, Review, folded
from mtqa.schemas.tables import Table

RATED_RECIPES = (MAIN_RECIPE, "retrieval")  # people rate the questions of the first, and grade the clips of the second
MAX_GRADE, MIN_STRICT_GRADE = 3, 2  # the highest grade, and the lowest that strict scoring counts as relevant
Level = Annotated[Literal[0, 1, 2, 3], BeforeValidator(as_number)]


class Condition(Record):
    text: str
    is_negated: bool
    attribute: str | None = None  # set if a rule can check the condition


class Query(Record):
    query_id: str  # a hash of its text and conditions
    text: str
    style: str
    conditions: list[Condition]
    source: str  # the clip that it was written from


class Pool(Record):
    """A pool holds the clips that are to be graded for one query, with the rank that each retriever gave them."""

    ranks: dict[str, dict[str, int]]  # each clip's rank by retriever, with the clips in fused order


class Relevance(Record):
    grade: Level | None  # None where a rule cannot tell
    reason: str
    breaks_negation: bool = False


class QueryReply(BaseModel):
    """This is the reply of the LLM that writes a query.

    Its fields are sent as the response schema, and so are part of each cache key.
    """

    wanted: list[Text]
    excluded: list[Text]
    query: Text


class RelevanceReply(BaseModel):
    reason: Text
    hears_excluded: bool
    grade: Level


class Grading(Review):
    """This is a person's grade of one clip for one query."""

    query_id: str
    clip_id: str
    rater: Person
    grade: int = Field(ge=0, le=MAX_GRADE)
    source: str

    @property
    def place(self) -> tuple[str, str, str]:
        """Return the query, clip and rater. A later grade with the same three replaces this one."""
        return self.query_id, self.clip_id, folded(self.rater)


class GradeAlignment(Record):
    """This reports how far the model or rule that grades clips' relevance agrees with people."""

    run_id: int
    grader: str
    raters: int
    comparisons: int
    exact: float | None
    kappa: float | None  # Cohen's, with quadratic weights
    confusion: list[list[int]]  # rows are the grader's grades, and columns are people's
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
        return Table("Grades", ("", *(f"People {grade}" for grade in range(MAX_GRADE + 1))), rows)
