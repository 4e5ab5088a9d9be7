"""This module holds what every command does: call the API, print the result or error, and set the exit status."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

import typer
from pydantic import BaseModel

from mtqa.errors import AlignmentError, BudgetError, MtqaError
from mtqa.schemas.base import printable

HOW_TO_RESUME = "All finished work is stored. Run the same command again to resume."
OUTPUT_FLAGS = ("as_json", "brief", "show_all", "output_format")  # these change only what is printed
R = TypeVar("R", bound=BaseModel | dict[str, str])


def run_command(
    context: typer.Context, function: Callable[..., R], print_text: Callable[[R], None], next_step: str = ""
) -> R:
    """Call a function of the API with the command's arguments, and print its result or its error."""
    with reporting_errors(context.params["as_json"], next_step):
        result = function(**arguments(context))
    print_result(context, result, print_text)
    return result


def arguments(context: typer.Context) -> dict[str, Any]:
    """Return the arguments that the user gave a command, as keywords for its API function, without the output flags."""
    given = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    return {name: value for name, value in given.items() if name not in OUTPUT_FLAGS}


def print_result(context: typer.Context, result: R, print_text: Callable[[R], None]) -> None:
    """Print a result as JSON if --json was given, and otherwise as text."""
    if context.params["as_json"]:
        # Only UTF-8 can carry every character, and a program that reads JSON expects no other encoding.
        is_ascii = (sys.stdout.encoding or "").lower().replace("-", "") != "utf8"
        text = result.model_dump_json(ensure_ascii=is_ascii) if isinstance(result, BaseModel) else json.dumps(result)
        print(text, flush=True)
    else:
        print_text(result)


@contextmanager
def reporting_errors(as_json: bool, next_step: str = "") -> Iterator[None]:
    """Print an error without a traceback, and exit with its status. `next_step` says how to go on after a stop."""

    def exit_with(message: str, status: int) -> NoReturn:
        print(printable(message), file=sys.stderr)
        if as_json:
            print(json.dumps({"error": message, "exit_status": status}))
        raise typer.Exit(status)

    try:
        yield
    except MtqaError as error:
        is_stop = error.exit_status == 1
        # The messages of these two already say what to do next.
        next_step = "" if isinstance(error, BudgetError | AlignmentError) else next_step
        exit_with(f"Stopped: {error}\n{next_step}".strip() if is_stop else f"Error: {error}", error.exit_status)
    except OSError as error:
        exit_with(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}", 2)
    except BaseException as error:
        if not _is_interruption(error):
            raise
        exit_with(f"Interrupted. {next_step}".strip(), 1)


def _is_interruption(error: BaseException | None) -> bool:
    """Return whether an error comes from Ctrl-C or SIGTERM, which Prefect and DuckDB wrap in their own errors."""
    while error:
        if isinstance(error, KeyboardInterrupt) or type(error).__name__ in ("TerminationSignal", "InterruptException"):
            return True
        error = error.__cause__ or error.__context__
    return False
