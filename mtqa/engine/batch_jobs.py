"""This module submits each batch job exactly once, and stores its results, whichever run submitted it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import IO, TypeVar

from pydantic import BaseModel
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from mtqa.engine.call_cache import Answer, Call, CallCache, Request
from mtqa.engine.requests import Requests, ServedStage
from mtqa.errors import StoppedError
from mtqa.providers.batch_api import BatchApi, BatchState, DamagedError, GoneError
from mtqa.schemas.calls import BadReplyError, CallError, Reply
from mtqa.schemas.summary import OpenBatch
from mtqa.store import batches
from mtqa.store.cache import template as load_template
from mtqa.store.runs import now

T = TypeVar("T")

FIRST_POLL_SECONDS, MAX_POLL_SECONDS = 1.0, 60.0
POLL_SHARE = 0.1  # The interval between polls grows by this share of the time waited so far.
# A request that is free to repeat gets this many attempts, which take two minutes. A long stage adds up to an hour.
MAX_ATTEMPTS = 8
LISTING_DELAY_SECONDS = 30.0  # An interrupted submission may take this long to appear in the server's list.
MAX_SUBMISSIONS = 3


@dataclass(frozen=True)
class BatchResults:
    """This holds the outcome of a batch job that has ended.

    `results` maps each cache key to the error if no reply came, the reason if the reply is unusable, or else None.
    """

    state: BatchState
    requests: int
    results: dict[str, CallError | str | None]


class BatchJobs:
    """This class submits and fetches one stage's batch jobs. It contacts the server only if there is such a job."""

    def __init__(self, served: ServedStage, requests: Requests) -> None:
        self._served, self._requests = served, requests
        self._cache, self._run, self._connection = served.cache, served.run, served.run.connection
        self._started = time.monotonic()

    @cached_property
    def api(self) -> BatchApi:
        return BatchApi(self._served.model)

    def close(self) -> None:
        if "api" in vars(self):
            self.api.close()

    def submit(self, name: str, lines: IO[bytes], requests: int, most_usd: float) -> None:
        """Upload a file of requests and start its batch job.

        The job is recorded in the store first, so that a killed build cannot leave a job that the store does not know.
        """
        file_id = self._with_retries(partial(self.api.upload, name, lines), "upload a batch")
        self._run.writer.add(
            "batches",
            name=name,
            run_id=self._run.stored.run_id,
            stage=self._cache.stage.name,
            template_id=self._cache.template_id,
            requests=requests,
            most_usd=most_usd,
            input_file_id=file_id,
            submitted_at=now(),
        )
        self._run.writer.flush()
        for _ in range(MAX_SUBMISSIONS):
            try:
                batch_id: str | None = self.api.create(name, file_id)
            except CallError as error:
                failure = error
                if not error.may_pass:
                    break
                batch_id = self._find(file_id, LISTING_DELAY_SECONDS)
            if batch_id:
                batches.confirm(self._connection, name, batch_id)
                self._run.progress.say(f"Submitted the batch {batch_id}: {requests:,} requests.")
                return
            batches.update_submitted_at(self._connection, name)
        self._end(name, "not submitted")
        raise StoppedError(f"{self._cache.maker}: cannot submit a batch: {failure}")

    def collect(self) -> list[BatchResults]:
        """Wait for the stage's open batch jobs, and store their results.

        A job with another prompt or model is fetched if it is ready, but is not waited for.
        """
        started = time.monotonic()
        collected: list[BatchResults | None] = []
        relevant = [batch for batch in batches.open_batches(self._connection) if self._is_relevant(batch)]
        pending = [found for batch in relevant if (found := self._confirm_submission(batch))]
        while pending:
            done = 0
            waiting: list[OpenBatch] = []
            for batch in pending:
                try:
                    state = self._with_retries(partial(self.api.state, str(batch.batch_id)), f"read {batch.batch_id}")
                    if state.has_ended:
                        collected.append(self._store(batch, state))
                    elif batch.template_id == self._cache.template_id:
                        done += state.done
                        waiting.append(batch)
                except StoppedError as error:
                    if not isinstance(error.__cause__, GoneError):
                        raise
                    self._give_up(batch, error)
            if pending := waiting:
                self._run.progress.wait(
                    f"Waiting for {', '.join(str(batch.batch_id) for batch in pending)}: {done:,} of "
                    f"{sum(batch.requests for batch in pending):,} requests done. It is safe to stop and resume."
                )
                time.sleep(min(FIRST_POLL_SECONDS + POLL_SHARE * (time.monotonic() - started), MAX_POLL_SECONDS))
        self._run.progress.wait(None)
        return [batch for batch in collected if batch]

    def _end(self, name: str, ending: str) -> None:
        batches.end(self._connection, name, ending)
        self._run.budget.reserved_usd.pop(name, None)

    def _is_relevant(self, batch: OpenBatch) -> bool:
        """Return whether a batch job may hold replies for this stage.

        Another stage's job counts if it has the same model and prompt, since the profile may have changed.
        """
        if batch.template_id == self._cache.template_id:
            return True
        is_same_stage = batch.stage == self._cache.stage.name
        provider = self._cache.template.provider
        return is_same_stage and load_template(self._connection, batch.template_id).provider == provider

    def _confirm_submission(self, batch: OpenBatch) -> OpenBatch | None:
        """Return the job with its id on the server, or close its record and return None if it was never submitted.

        A build may have been killed just before or just after submitting it.
        """
        if batch.batch_id:
            return batch
        age = (datetime.now(UTC) - batch.submitted_at.replace(tzinfo=UTC)).total_seconds()
        if batch_id := self._find(batch.input_file_id, min(LISTING_DELAY_SECONDS - age, LISTING_DELAY_SECONDS)):
            batches.confirm(self._connection, batch.name, batch_id)
            return batch.model_copy(update={"batch_id": batch_id})
        self._end(batch.name, "not submitted")
        return None

    def _find(self, file_id: str, seconds: float) -> str | None:
        """Return the id of the job that was made from a file, waiting up to `seconds` for the server to list it."""
        deadline = time.monotonic() + seconds
        while True:
            is_last = time.monotonic() >= deadline
            batch_id = self._with_retries(partial(self.api.find, file_id), "find out whether a batch was submitted")
            if batch_id or is_last:
                return batch_id
            self._run.progress.wait("Waiting to see whether the server accepted a batch despite an interruption.")
            time.sleep(FIRST_POLL_SECONDS)

    def _store(self, batch: OpenBatch, state: BatchState) -> BatchResults | None:
        """Store an ended job's results and close its record.

        Return the results only if the job used the stage's current model, prompt and parameters.
        """
        results = self._fetch(batch, state)
        requests = batches.unstored_requests(self._connection, batch)
        replies = sum(not isinstance(results[key], CallError) for key in requests.keys() & results.keys())
        is_current = batch.template_id == self._cache.template_id
        cache = self._cache if is_current else self._cache.for_template(batch.template_id)
        collected = BatchResults(state, batch.requests, {})

        def store_if_new(key: str, request: Request) -> None:
            if key in requests and key in results:
                _, messages = requests.pop(key)
                most_usd = self._served.most_usd(request, messages, is_batch=True)
                call = Call(key, request, messages, most_usd, batch.batch_id)
                result = self._store_result(cache, call, results.pop(key))
                if request.read is not _leave_unread:  # A reply that nothing has read is not known to be unusable.
                    collected.results[key] = result

        for key, request in cache.with_keys(self._requests() if is_current and results else ()):
            store_if_new(key, request)
        # The rest is paid for and so is stored too, although the library or prompt has changed, or its round is later.
        for key, (subject, _) in list(requests.items()):
            store_if_new(key, Request(subject, None, _leave_unread))
        self._run.writer.flush()
        self._end(batch.name, state.status)
        self._run.progress.say(f"The batch {state.batch_id} {state.status}: {replies:,} of {batch.requests:,} replies.")
        return collected if is_current else None

    def _store_result(self, cache: CallCache, call: Call, result: Reply | CallError) -> CallError | str | None:
        self._run.writer.keep_up()
        if isinstance(result, CallError):
            cache.store_error(call, result)
            return result
        read = cache.store_reply(call, result)
        return None if isinstance(read, Answer) else str(read)

    def _fetch(self, batch: OpenBatch, state: BatchState) -> dict[str, Reply | CallError]:
        purpose = f"fetch the results of {batch.batch_id}"
        try:
            return self._with_retries(partial(self.api.results, state, must_be_whole=True), purpose)
        except StoppedError as error:
            if not isinstance(error.__cause__, DamagedError):
                raise
            if not self._may_give_up(batch):
                raise StoppedError(
                    f"{error}. --retry-failed keeps what can be read, and pays again for the rest."
                ) from None
        return self._with_retries(partial(self.api.results, state, must_be_whole=False), purpose)

    def _may_give_up(self, batch: OpenBatch) -> bool:
        """Return whether to abandon a lost or damaged batch job and pay for its requests again.

        That needs --retry-failed and an earlier run's job, or a run could submit and abandon jobs for ever.
        """
        return self._run.retry_failed and batch.run_id != self._run.stored.run_id

    def _give_up(self, batch: OpenBatch, error: StoppedError) -> None:
        if self._may_give_up(batch):
            self._end(batch.name, "given up")
        elif batch.template_id == self._cache.template_id:
            raise StoppedError(
                f"{self._cache.maker}: the server does not know the batch {batch.batch_id} or its files. Use the key "
                "that submitted it, or give it up with --retry-failed, which pays again for its requests."
            ) from error

    def _with_retries(self, send: Callable[[], T], purpose: str) -> T:
        attempts = MAX_ATTEMPTS + min(POLL_SHARE * (time.monotonic() - self._started) / MAX_POLL_SECONDS, 60)
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, CallError) and error.may_pass),
            stop=stop_after_attempt(int(attempts)),
            wait=wait_exponential(FIRST_POLL_SECONDS, MAX_POLL_SECONDS),
            reraise=True,
        )
        try:
            return retrying(send)
        except CallError as error:
            raise StoppedError(f"{self._cache.maker}: cannot {purpose}: {error}") from error


def _leave_unread(_: str) -> BaseModel:
    raise BadReplyError("no item of the run that fetched it asked this", "unread")
