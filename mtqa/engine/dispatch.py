"""One stage's items to one chat model: as a dry run, in batches, or live."""

from collections.abc import Container, Iterator
from contextlib import closing

from mtqa.engine.batch import Batching
from mtqa.engine.batch_jobs import Consignments
from mtqa.engine.call_cache import Ask
from mtqa.engine.dry_run import survey
from mtqa.engine.online import Consultation
from mtqa.engine.requests import Asks, Inquiry


def consult(inquiry: Inquiry, asks: Asks, is_batched: bool = False, only: Container[str] | None = None) -> None:
    """With `only`, an open batch's replies are still read for all items."""

    def chosen() -> Iterator[Ask]:
        return (ask for ask in asks() if only is None or ask.subject in only)

    if inquiry.run.is_dry:
        return survey(inquiry, chosen())
    with closing(Consignments(inquiry, asks)) as consignments:
        if is_batched:
            return Batching(inquiry, consignments, chosen).ask()
        consignments.land()  # a live call must not pay again for what an open batch will bring
    return Consultation(inquiry).ask(chosen())
