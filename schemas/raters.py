"""These types say who may rate under which name, and hold the reports of the commands that manage raters."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.reviews import Person, folded, utc_now
from mtqa.schemas.tables import Table, cells

# A key is in a personal link, or in the cookie of the browser in which a new rater began on a shared link.
# "program" is the second kind for a client that had no cookie, and so may never send one.
KeyKind = Literal["link", "browser", "program"]


class RaterKey(Record):
    """This records a secret that gives its holder one rater's work. The secret itself is not stored."""

    rater: Person
    kind: KeyKind
    sha256: str
    made_at: datetime = Field(default_factory=utc_now)
    is_withdrawn: bool = False

    def is_for(self, rater: str) -> bool:
        return folded(self.rater) == folded(rater)

    def withdrawn(self) -> Self:
        return self.model_copy(update={"is_withdrawn": True})


class Rater(Record):
    """This sums up one rater's work and access."""

    name: str
    ratings: int = 0  # one for each question
    cannot_rate: int = 0  # questions
    unfinished: int = 0
    links: int = 0  # the personal links that work
    is_withdrawn: bool = False  # whether the rater had access, and has none now
    is_counted: bool = True

    @property
    def counts(self) -> tuple[int, int, int]:
        """These are the numbers of questions that the rater has rated, cannot rate, and has begun."""
        return self.ratings, self.cannot_rate, self.unfinished

    def describe_link(self) -> str:
        return "yes" if self.links else "withdrawn" if self.is_withdrawn else "no"


class Invitation(Record):
    """This holds a new personal link, which mtqa cannot show again."""

    rater: Rater
    url: str


class Raters(Record):
    """This is the report of `mtqa ratings list`."""

    raters: list[Rater]

    def tables(self) -> list[Table]:
        rows = [
            cells(own.name, own.describe_link(), "yes" if own.is_counted else "no", *own.counts) for own in self.raters
        ]
        headings = ("Rater", "Personal link", "Counts", "Rated questions", "Cannot rate", "Unfinished")
        return [Table("Raters", headings, rows, labels=3)] if rows else []
