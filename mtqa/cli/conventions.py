"""What every command does alike: `--workspace`, `--json`, errors and the exit status."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from mtqa.errors import AlignmentError, BudgetError, MtqaError
from mtqa.schemas.base import printable

WorkspaceOption = Annotated[Path, typer.Option("--workspace", metavar="DIR", help="Holds the store and the dataset.")]
RunOption = Annotated[int | None, typer.Option("--run", metavar="N", help="Another run; `mtqa status` lists them.")]
AudioDirOption = Annotated[
    list[Path] | None, typer.Option(metavar="DIR", help="Where a table's audio is, if not beside it. May be repeated.")
]
RecipeOption = Annotated[str, typer.Option(metavar="comparative|relations|retrieval", help="Which kind of benchmark.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
SeedOption = Annotated[int, typer.Option(metavar="N", help="Another seed gives another sample.")]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Make no model call: show what is cached, what is new and its cost.")
]
BudgetOption = Annotated[
    float | None, typer.Option(metavar="USD", help="The most that this run may spend, calls in flight included.")
]
ConcurrencyOption = Annotated[int, typer.Option(metavar="N", help="Calls in flight.")]
RetryOption = Annotated[
    bool, typer.Option("--retry-failed", help="Pay again for items that have used up their attempts.")
]

HOW_TO_RESUME = "All finished work is stored. Run the same command again to resume."


@contextmanager
def reporting_errors(as_json: bool, next_step: str = "") -> Iterator[None]:
    """`next_step` says how to go on after a stop."""

    def leave(message: str, status: int) -> NoReturn:
        print(printable(message), file=sys.stderr)
        if as_json:
            print(json.dumps({"error": message, "exit_status": status}))
        raise typer.Exit(status)

    try:
        yield
    except MtqaError as error:
        is_stop = error.exit_status == 1
        next_step = "" if isinstance(error, BudgetError | AlignmentError) else next_step  # they have their own
        leave(f"Stopped: {error}\n{next_step}".strip() if is_stop else f"Error: {error}", error.exit_status)
    except OSError as error:
        leave(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}", 2)
    except BaseException as error:
        if not _is_interruption(error):
            raise
        leave(f"Interrupted. {next_step}".strip(), 1)


def _is_interruption(error: BaseException | None) -> bool:
    """Prefect turns SIGTERM into an exception of its own, and DuckDB turns Ctrl-C in a query into an error."""
    while error:
        if isinstance(error, KeyboardInterrupt) or type(error).__name__ in ("TerminationSignal", "InterruptException"):
            return True
        error = error.__cause__ or error.__context__
    return False
