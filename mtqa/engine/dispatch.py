"""One stage's items to one chat model: as a dry run, in batches, or live."""

from collections.abc import Container, Iterator
from contextlib import closing

from mtqa.engine.batch import BatchCalls
from mtqa.engine.batch_jobs import BatchJobs
from mtqa.engine.call_cache import Request
from mtqa.engine.dry_run import count_requests
from mtqa.engine.online import OnlineCalls
from mtqa.engine.requests import Requests, StageRequests


def dispatch(
    stage_requests: StageRequests, requests: Requests, is_batched: bool = False, only: Container[str] | None = None
) -> None:
    """With `only`, an open batch's replies are still read for all items."""

    def chosen() -> Iterator[Request]:
        return (request for request in requests() if only is None or request.subject in only)

    if stage_requests.run.is_dry:
        return count_requests(stage_requests, chosen())
    with closing(BatchJobs(stage_requests, requests)) as jobs:
        if is_batched:
            return BatchCalls(stage_requests, jobs, chosen).ask()
        jobs.collect()  # a live call must not pay again for what an open batch will bring
    return OnlineCalls(stage_requests).ask(chosen())
