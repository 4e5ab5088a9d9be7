"""This module sends a stage's requests through OpenAI's Batch API, in rounds.

Each round submits the uncached requests, waits, and stores the replies under the same cache keys as live calls. The
next round submits the requests that expired, failed or got an invalid reply.
"""

import math
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterator
from typing import IO

from mtqa.engine import retries
from mtqa.engine.batch_jobs import BatchJobs, BatchResults
from mtqa.engine.call_cache import Answer, Request
from mtqa.engine.requests import Requests, ServedStage, no_reply_message
from mtqa.errors import StoppedError
from mtqa.providers import batch_api
from mtqa.schemas.base import compact_json
from mtqa.schemas.calls import CallError, Message
from mtqa.schemas.prices import dollars

QUEUE_SHARE = 0.8  # We fill only this share of the server's limit on queued tokens, because our count is rough.
# A round may use only this share of the budget until bills show that the server keeps to the price and token limit.
FIRST_ROUND_SHARE = 0.1
MIN_BUDGET_SHARE = 0.05  # A round can take a day, so it is not worth submitting a smaller share of the budget.


class BatchCalls:
    """This class answers one stage's requests through batch jobs."""

    def __init__(self, served: ServedStage, jobs: BatchJobs, requests: Requests) -> None:
        self._served, self._jobs, self._requests = served, jobs, requests
        self._cache, self._run = served.cache, served.run
        self._breaker = retries.CircuitBreaker(self._cache)
        self._finished_subjects: set[str] = set()
        # For each key, this holds the number of the round that first sent it, and whether an earlier run tried it.
        self._first_sent: dict[str, tuple[int, bool]] = {}
        self._errors: Counter[str] = Counter()
        # These are the tokens that the next round may queue, and the limit that the server has stated.
        self._queue_tokens = self._queue_cap = math.inf

    def ask(self) -> None:
        """Submit and collect rounds of batch jobs until each item (such as a pair) has an answer or has failed."""
        self._require_usable_replies(self._jobs.collect())  # An earlier run may have left open batches.
        while True:
            round_number = self._breaker.next_number()
            if not (tokens := self._submit(round_number)):
                return
            self._review_round(self._jobs.collect(), round_number, tokens)

    def _uncached_requests(self) -> Iterator[tuple[str, Request, list[Message]]]:
        """Yield the requests that need a call, and give the stage the cached answer or failure of the others."""
        keys = set()
        unfinished = (request for request in self._requests() if request.subject not in self._finished_subjects)
        for key, request in self._cache.with_keys(unfinished):
            history = self._cache.lookup(key, request)
            if outcome := history.outcome:
                self._finished_subjects.add(request.subject)
                is_new = isinstance(outcome, Answer) and outcome.call_id >= self._run.first_call_id
                self._cache.finish_item(key, request, outcome, is_cached=not is_new)
            elif key not in keys:
                keys.add(key)
                yield key, request, self._served.messages(request, history)

    def _submit(self, round_number: int) -> float:
        """Submit one round, as large as the budget and the server's queue allow, and return its number of tokens."""
        budget, writer, tokens, usd = self._run.budget, self._run.writer, 0.0, 0.0
        limit = budget.limit_usd or 0
        max_round_usd = FIRST_ROUND_SHARE * limit if limit and not self._cache.has_replies() else math.inf
        with tempfile.TemporaryFile() as lines:
            batch_file = _BatchFile(lines)
            for key, request, messages in self._uncached_requests():
                if not tokens:
                    self._served.before_paying()
                request_tokens = self._served.input_tokens(messages)
                request_usd = self._served.most_usd(request, messages, is_batch=True)
                if not budget.has_room(usd + request_usd):
                    if usd <= MIN_BUDGET_SHARE * limit and usd == batch_file.most_usd:
                        raise budget.stop(f"each request of the next batch could cost {dollars(request_usd)}")
                    break
                if tokens and (tokens + request_tokens > self._queue_tokens or usd + request_usd > max_round_usd):
                    break
                line = self._jobs.api.line(key, self._cache.template, messages)
                if batch_file.requests and not batch_file.has_room(line):
                    self._jobs.submit(batch_file.name, lines, batch_file.requests, batch_file.most_usd)
                    batch_file = _BatchFile(lines)
                batch_file.add(line, request_usd)
                stored = compact_json(messages).decode()
                writer.add("batch_requests", name=batch_file.name, key=key, subject=request.subject, messages=stored)
                writer.keep_up()
                self._first_sent.setdefault(key, (round_number, self._cache.was_tried(key)))
                tokens, usd = tokens + request_tokens, usd + request_usd
            if batch_file.requests:
                self._jobs.submit(batch_file.name, lines, batch_file.requests, batch_file.most_usd)
        return tokens

    def _review_round(self, collected: list[BatchResults], round_number: int, tokens: float) -> None:
        """Record a round's failures, and set the size of the next round or stop the run.

        The round's results are already stored.
        """
        results = {key: result for batch in collected for key, result in batch.results.items()}
        for key, result in results.items():
            if not isinstance(result, CallError):
                self._breaker.replied(round_number)
                self._first_sent[key] = round_number + 1, False
        self._require_usable_replies(collected)
        for key, result in results.items():
            if isinstance(result, CallError):
                self._errors[key] += 1
                if not result.may_pass or self._errors[key] > self._served.model.settings.max_retries:
                    self._breaker.got_no_reply(result, *self._first_sent[key])
                    self._cache.failed[key] = no_reply_message(result)
        self._queue_tokens = min(2 * self._queue_tokens, self._queue_cap)  # Other jobs may have filled the queue.
        for batch in collected:
            state = batch.state
            if state.is_queue_full and (batch.requests > 1 or results):
                self._queue_cap = QUEUE_SHARE * (state.queue_tokens or math.inf)
                self._queue_tokens = self._queue_cap if self._queue_cap < QUEUE_SHARE * tokens else tokens / 2
            elif state.status in ("failed", "cancelled") or not results:
                ending = f"failed: {state.reason}" if state.status == "failed" else f"ended as {state.status}"
                raise StoppedError(
                    f"{self._cache.maker}: after {len(batch.results)} of {batch.requests} requests, "
                    f"the batch {state.batch_id} {ending}"
                )

    def _require_usable_replies(self, collected: list[BatchResults]) -> None:
        """Stop the run if most first replies are unusable, since asking again would pay for most of the stage twice.

        Later attempts are not counted, because only the hard requests have them.
        """
        results = (item for batch in collected for item in batch.results.items())
        firsts = [r for key, r in results if not isinstance(r, CallError) and self._cache.count_replies(key) == 1]
        faults = [result for result in firsts if result]
        if len(faults) >= retries.MAX_BAD_REPLIES_IN_A_ROW and 2 * len(faults) > len(firsts):
            raise retries.bad_replies_error(self._cache.maker, f"{len(faults):,} of {len(firsts):,} items", faults[-1])


class _BatchFile:
    """This class fills the input file of one batch job."""

    def __init__(self, lines: IO[bytes]) -> None:
        self.name, self.requests, self.most_usd = f"mtqa-{uuid.uuid4().hex}", 0, 0.0
        self._lines = lines
        lines.seek(0)
        lines.truncate()

    def has_room(self, line: bytes) -> bool:
        return self.requests < batch_api.MAX_REQUESTS and self._lines.tell() + len(line) <= batch_api.MAX_BYTES

    def add(self, line: bytes, most_usd: float) -> None:
        self._lines.write(line)
        self.requests += 1
        self.most_usd += most_usd
