"""This module calls OpenAI's Batch API through the OpenAI SDK. A request that fails raises CallError."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, Final

from mtqa.errors import InputError
from mtqa.providers.chat import ChatModel
from mtqa.providers.chat_errors import call_error, content_filter_reply, hide_key, reply, status_error
from mtqa.providers.served import ServedModel
from mtqa.replies.completions import parse_object, storable_response
from mtqa.schemas.base import compact_json
from mtqa.schemas.calls import CallError, Message, Reply, Template

if TYPE_CHECKING:
    from openai.types import Batch

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000  # in one file
ENDPOINT: Final = "/v1/chat/completions"
FINAL_STATUSES = ("completed", "expired", "cancelled", "failed")
IDLE_TIMEOUT_SECONDS = 120  # how long a connection may carry no data
NEVER_RAN = ("batch_expired", "batch_cancelled")


class GoneError(CallError):
    """The server knows no such batch or file."""


class DamagedError(CallError):
    """A batch's files lack some of its results."""


@dataclass(frozen=True)
class BatchState:
    """This holds what the server reports about a batch job."""

    batch_id: str
    status: str
    done: int  # completed requests
    files: list[str]  # the ids of the files of replies and of errors
    reason: str  # why it failed
    is_queue_full: bool
    queue_tokens: int | None  # the account's limit on queued tokens, if the refusal states it

    @property
    def has_ended(self) -> bool:
        return self.status in FINAL_STATUSES


class BatchApi:
    """This class is a client of one model's Batch API."""

    def __init__(self, model: ServedModel) -> None:
        if not isinstance(model, ChatModel):
            raise InputError(f"{model.maker} has no Batch API. Build with --no-batch.")
        self._model, self._client = model, model.client(IDLE_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._client.close()

    def check(self) -> None:
        """Check that the server can list batch jobs.

        That is free, and the only way to find an interrupted submission.
        """
        try:
            with self._translating_errors():
                _ = self._client.batches.list(limit=1).data
        except CallError as error:
            raise InputError(
                f"{self._model.provider} has no Batch API that works with this key ({error}). "
                "Try again, or build with --no-batch."
            ) from error

    def line(self, key: str, template: Template, messages: list[Message]) -> bytes:
        """Return one request as a line of a batch file."""
        request = {"custom_id": key, "method": "POST", "url": ENDPOINT, "body": self._model.body(template, messages)}
        return compact_json(request) + b"\n"

    def upload(self, name: str, lines: IO[bytes]) -> str:
        """Upload a batch file and return its id. Uploading is free, and so safe to repeat."""
        with self._translating_errors():
            lines.seek(0)
            return self._client.files.create(file=(f"{name}.jsonl", lines), purpose="batch").id

    def create(self, name: str, file_id: str) -> str:
        """Start a batch job and return its id, without retrying.

        After a temporary error the job may exist anyway, which `find` shows.
        """
        with self._translating_errors():
            batches = self._client.with_options(max_retries=0).batches
            return batches.create(
                input_file_id=file_id, endpoint=ENDPOINT, completion_window="24h", metadata={"mtqa": name}
            ).id

    def find(self, file_id: str) -> str | None:
        """Return the id of the batch job that was made from a file, if there is one."""
        with self._translating_errors():
            return next((b.id for b in self._client.batches.list(limit=100) if b.input_file_id == file_id), None)

    def state(self, batch_id: str) -> BatchState:
        with self._translating_errors():
            return self._read_state(self._client.batches.retrieve(batch_id))

    def results(self, state: BatchState, must_be_whole: bool) -> dict[str, Reply | CallError]:
        """Download a job's replies and errors, by cache key. A request that never ran is left out."""
        found: dict[str, Reply | CallError] = {}
        for file_id in state.files:
            with self._translating_errors():
                lines = self._client.files.content(file_id).content.splitlines()
            for row in (parse_object(line.decode(errors="replace")) for line in lines if line.strip()):
                if "custom_id" not in row:
                    if must_be_whole:  # Continuing without this line would pay for its request again.
                        raise DamagedError(f"the file {file_id} arrived damaged", "transient")
                elif (result := self._read_result(row)) and not isinstance(found.get(row["custom_id"]), Reply):
                    found[row["custom_id"]] = result
        if must_be_whole and len(found) < state.done:
            raise DamagedError(f"its files hold {len(found)} of its {state.done} replies", "transient")
        return found

    def _read_result(self, row: dict[str, Any]) -> Reply | CallError | None:
        response, key = row.get("response") or {}, self._model.key()
        error = row.get("error") or {}
        if not response and error.get("code") in NEVER_RAN:
            return None
        body, status = json.dumps(response.get("body") or {"error": error}), response.get("status_code") or 500
        key_variable = self._model.settings.api_key_env
        try:
            if status == 200:
                return reply(body, key, key_variable, {})
        except CallError as fault:
            return fault
        failure = status_error(status, hide_key(storable_response(body), key), key_variable)
        return content_filter_reply(failure) or failure

    def _read_state(self, batch: "Batch") -> BatchState:
        errors = (batch.errors and batch.errors.data) or []
        reason = hide_key("; ".join(str(error.message or error.code) for error in errors[:3]), self._model.key())
        limit = re.search(r"Limit: (\d[\d,]*)", reason)
        return BatchState(
            batch_id=batch.id,
            status=batch.status,
            done=batch.request_counts.completed if batch.request_counts else 0,
            files=[file_id for file_id in (batch.output_file_id, batch.error_file_id) if file_id],
            reason=reason or "the server gives no reason",
            is_queue_full=any(error.code == "token_limit_exceeded" for error in errors),
            queue_tokens=int(limit[1].replace(",", "")) if limit else None,
        )

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        import openai

        try:
            yield
        except openai.APIError as error:
            found = call_error(error, self._model.key(), self._model.settings.api_key_env)
            if isinstance(error, openai.NotFoundError):
                raise GoneError("HTTP 404", "fatal", found.body) from None
            raise found from None
        # The SDK returns a proxy's HTML page with status 200 as a string.
        except (AttributeError, ValueError) as error:
            raise CallError("the server sent something that is not a Batch API response", "transient") from error
