"""One stage's items to one chat model: as a dry run, in batches, or live."""

from collections.abc import Container, Iterator
from contextlib import closing

from mtqa.engine.batching import Batching
from mtqa.engine.consignments import Consignments
from mtqa.engine.consult import Consultation
from mtqa.engine.inquiry import Asks, Inquiry
from mtqa.engine.ledger import Ask
from mtqa.engine.survey import survey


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
