"""A dry run's pass over a stage: what the cache answers, and how large the requests for the rest would be."""

from collections.abc import Iterable

from mtqa.engine.call_cache import Ask
from mtqa.engine.requests import Inquiry, gave_up
from mtqa.schemas.base import compact_json


def survey(inquiry: Inquiry, asks: Iterable[Ask]) -> None:
    ledger = inquiry.ledger
    backlog = inquiry.run.backlogs[ledger.stage.name]
    keys = set()
    for key, ask in ledger.keyed(asks):
        history = inquiry.history(key, ask)
        if history.answer or inquiry.is_capped(history):
            ledger.settle(key, ask, history.answer or gave_up(history), is_cached=True)
            continue
        ledger.stage.defer(ask.subject)
        if key not in keys:
            keys.add(key)
            backlog.requests += 1
            backlog.characters += len(compact_json(inquiry.messages(ask, history)).decode())
            backlog.audio_seconds += ask.audio_seconds
