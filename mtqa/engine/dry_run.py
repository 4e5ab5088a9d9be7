"""A dry run's pass over a stage: what the cache answers, and how large the requests for the rest would be."""

from collections.abc import Iterable

from mtqa.engine.call_cache import Request
from mtqa.engine.requests import StageRequests, gave_up
from mtqa.schemas.base import compact_json


def count_requests(stage_requests: StageRequests, requests: Iterable[Request]) -> None:
    call_cache = stage_requests.call_cache
    backlog = stage_requests.run.backlogs[call_cache.stage.name]
    keys = set()
    for key, request in call_cache.keyed(requests):
        history = stage_requests.history(key, request)
        if history.answer or stage_requests.is_capped(history):
            call_cache.finish_item(key, request, history.answer or gave_up(history), is_cached=True)
            continue
        call_cache.stage.defer(request.subject)
        if key not in keys:
            keys.add(key)
            backlog.requests += 1
            backlog.characters += len(compact_json(stage_requests.messages(request, history)).decode())
            backlog.audio_seconds += request.audio_seconds
