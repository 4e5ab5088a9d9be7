"""A report's figures as text, for the terminal, the card and the page to lay out each in its own way."""

from collections.abc import Iterable
from dataclasses import dataclass

from mtqa.schemas.base import markdown_text


@dataclass(frozen=True)
class Table:
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    note: str = ""
    labels: int = 1  # the columns of words, before those of figures

    def markdown(self) -> str:
        def row(cells: Iterable[str]) -> str:
            return f"| {' | '.join(map(markdown_text, cells))} |"

        rule = "|" + "---|" * self.labels + "--:|" * (len(self.headings) - self.labels)
        return "\n".join([row(self.headings), rule, *map(row, self.rows)])
