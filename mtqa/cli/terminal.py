"""Lines and tables for a terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtqa.schemas.base import printable
from mtqa.schemas.tables import Table as Report


def say(text: str = "", style: str = "") -> None:
    Console().print(Text(printable(text), style=style), soft_wrap=True)


def line(text: str) -> str:
    """Users' text that cannot pass for a further line of ours."""
    return text.replace("\n", "\\n")


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str | int]], left: Sequence[str] = (), wrapped: Sequence[str] = ()
) -> None:
    """The columns in `left` and `wrapped` hold text, and the others figures."""
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        justify = "left" if heading in (*left, *wrapped) else "right"
        table.add_column(Text(printable(heading)), justify=justify, overflow="fold", no_wrap=heading not in wrapped)  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else printable(cell)) for cell in row))
    Console().print(table)


def print_report(table: Report) -> None:
    say(f"\n{table.title}", "bold")
    print_table(
        table.headings,
        [(*map(line, row[: table.labels]), *row[table.labels :]) for row in table.rows],
        wrapped=table.headings[: table.labels],
    )
    if table.note:
        say(line(table.note))
