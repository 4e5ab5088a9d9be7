"""How a run that does not finish is recorded."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

from mtqa.errors import AlignmentError, BudgetError, InputError
from mtqa.store import counts, runs

STATES: dict[type, str] = {BudgetError: "capped", AlignmentError: "waiting"}


@contextmanager
def ending(stored: runs.StoredRun) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        state = STATES.get(type(error), "stopped")
        with suppress(duckdb.Error):  # a full disk; the next build will mark the run
            # One that has paid is to be resumed, whatever stopped it.
            is_refused = isinstance(error, InputError) and not counts.has_paid(stored)
            runs.end_run(stored, "refused" if is_refused else state)
        raise
