"""This module routes a stage's requests to a dry run, to batch jobs or to live calls."""

from collections.abc import Container, Iterator
from contextlib import closing

from mtqa.engine.batch import BatchCalls
from mtqa.engine.batch_jobs import BatchJobs
from mtqa.engine.call_cache import Request
from mtqa.engine.requests import Requests, ServedStage
from mtqa.engine.scheduler import Scheduler
from mtqa.schemas.base import compact_json


def dispatch(
    served: ServedStage, requests: Requests, scheduler: Scheduler, is_batched: bool, only: Container[str] | None
) -> None:
    """Answer a stage's requests from the cache or the model.

    `only` limits the requests to those ids, such as a sample of pairs, but all replies of an open batch job are read.
    """

    def chosen() -> Iterator[Request]:
        wanted = (request for request in requests() if only is None or request.subject in only)
        return (request for request in wanted if not served.cache.stage.skips(request.subject))

    if served.run.is_dry:
        return _count_requests(served, chosen())
    with closing(BatchJobs(served, requests)) as jobs:
        if is_batched:
            return BatchCalls(served, jobs, chosen).ask()
        jobs.collect()  # A live call must not pay again for a reply that an open batch job will bring.
    return scheduler.ask(served, chosen())


def _count_requests(served: ServedStage, requests: Iterator[Request]) -> None:
    """For a dry run, record the cached answers as the stage's output, and add up the size of the other requests."""
    stage, keys = served.cache.stage, set()
    backlog = served.run.backlogs[stage.name]
    for key, request in served.cache.with_keys(requests):
        history = served.cache.lookup(key, request)
        if history.outcome:
            served.cache.finish_item(key, request, history.outcome, is_cached=True)
            continue
        stage.defer(request.subject)
        if key not in keys:
            keys.add(key)
            backlog.requests += 1
            backlog.characters += len(compact_json(served.messages(request, history)).decode())
            backlog.audio_seconds += request.audio_seconds
