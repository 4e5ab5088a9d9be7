"""Print lines and tables in a terminal. Users' text is never read as markup."""

import rich.table
from rich.console import Console
from rich.text import Text

from mtqa.schemas.base import printable
from mtqa.schemas.tables import Table


def say(text: str = "", style: str = "") -> None:
    """Print text with its control characters escaped."""
    Console().print(Text(printable(text), style=style), soft_wrap=True)


def one_line(text: str) -> str:
    """Escape the line breaks in a user's text, so that no part of it looks like a line that mtqa printed."""
    return text.replace("\n", "\\n")


def print_table(table: Table) -> None:
    if table.title:
        say(f"\n{one_line(table.title)}", "bold")
    grid = rich.table.Table(box=None, pad_edge=False)
    for column, heading in enumerate(table.headings):
        is_text = table.is_text(column)
        grid.add_column(
            Text(printable(one_line(heading))),
            justify="left" if is_text else "right",
            overflow="fold",
            no_wrap=not is_text,
        )
    for row in table.rows:
        # A figure may take two lines, with its interval on the second.
        grid.add_row(*(Text(printable(one_line(cell) if table.is_text(at) else cell)) for at, cell in enumerate(row)))
    Console().print(grid)
    if table.note:
        say(one_line(table.note))
