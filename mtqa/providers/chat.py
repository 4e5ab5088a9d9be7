"""This module calls chat models behind the OpenAI API or a compatible server, through the OpenAI SDK."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from mtqa.errors import InputError
from mtqa.providers.chat_bodies import request_body
from mtqa.providers.chat_errors import call_error, content_filter_reply, hide_key, reply
from mtqa.providers.chat_limits import quotas
from mtqa.providers.chat_listing import Listing, listed_models, shutdown_warning, unlisted_warning
from mtqa.providers.served import Send, ServedModel, host_and_port
from mtqa.replies.completions import END_CHARACTERS, MAX_RESPONSE_BYTES, oversize_record
from mtqa.schemas.base import compact_json
from mtqa.schemas.calls import CallError, Message, Reply, Template
from mtqa.schemas.profile import Chat
from mtqa.schemas.provider import Provider

if TYPE_CHECKING:
    import openai

OPENAI_URL = "https://api.openai.com/v1"
LIST_SECONDS = 20
MAX_BYTES_READ = 256_000_000  # An oversized response is read this far, to find the usage at its end.
# As the SDK's `with_streaming_response` does, this leaves a response's body for the caller to read.
STREAM: "openai.RequestOptions" = {"headers": {"X-Stainless-Raw-Response": "stream"}}


class ChatModel(ServedModel):
    """This is a model behind OpenAI's chat completions API or a compatible server."""

    def __init__(self, settings: Chat) -> None:
        self._url, source = _address(settings)
        self._server = host_and_port(self._url, source)
        super().__init__(settings, self._server)

    def check(self) -> list[str]:
        """Test the key and the model's name by listing the models, which is free. Returns any warnings."""
        name, models = self.settings.model, self._list_models()
        return list(filter(None, [unlisted_warning(self._server, name, models), shutdown_warning(name, models)]))

    def known_warnings(self) -> list[str]:
        """Return a warning if mtqa's own list of shutdown dates says that the model is, or soon will be, shut down."""
        return list(filter(None, [shutdown_warning(self.settings.model, [])]))

    def _list_models(self) -> Listing:
        self.key()  # A missing key is reported before the slow import.
        import openai

        try:
            with self.client(LIST_SECONDS) as client:
                return listed_models(client.get("/models", cast_to=object))
        except openai.APIConnectionError as error:
            raise InputError(
                f"Cannot reach {self._server} for {self.settings.model}. Check the network, and OPENAI_BASE_URL or "
                "the profile's base_url. To build without a server, use --profile offline."
            ) from error
        except openai.AuthenticationError as error:
            if "scope" in str(error):  # A restricted key may allow calls but not listing.
                return []
            raise InputError(
                f"{self._server} refused the key in {self.settings.api_key_env}. Set a valid one."
            ) from error
        except (openai.APIError, ValueError):
            return []  # This server cannot list its models, so the first call is the check.

    def client(self, seconds: float) -> "openai.OpenAI":
        """Return a synchronous client whose time-out is `seconds`."""
        import openai

        return openai.OpenAI(api_key=self.key(), base_url=self._url, max_retries=2, timeout=seconds)

    def body(self, template: Template, messages: list[Message]) -> dict[str, Any]:
        return request_body(template, messages) | self.settings.token_caps

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        import aiohttp
        import httpx2
        import openai

        key, key_variable, seconds = self.key(), self.settings.api_key_env, self.settings.timeout
        raw = openai.AsyncAPIResponse[bytes]
        # The SDK's own retries would multiply ours, and its time-out limits each read and not the whole call.
        async with openai.AsyncOpenAI(
            api_key=key,
            base_url=self._url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=LIST_SECONDS),
            http_client=openai.DefaultAioHttpClient(),
        ) as client:
            # For a relative path, the SDK would parse its URL three times on each call.
            url = str(client.base_url.copy_with(raw_path=client.base_url.raw_path + b"chat/completions"))

            async def send(template: Template, messages: list[Message]) -> Reply:
                # The SDK's own encoding would take a quarter of a call's CPU.
                body = compact_json(self.body(template, messages))
                try:
                    async with asyncio.timeout(seconds):
                        # `post` keeps the body as it came, and takes less CPU than `create`.
                        streamed = await client.post(url, content=body, cast_to=raw, options=STREAM)
                        response = await _read_body(streamed)
                except TimeoutError as error:
                    raise CallError(f"no reply within the profile's timeout of {seconds:g} s", "lost") from error
                except openai.APIError as error:
                    failure = call_error(error, key, key_variable)
                except (httpx2.HTTPError, aiohttp.ClientError) as error:  # These come from reading the body.
                    failure = CallError(f"the connection broke: {hide_key(str(error), key)}", "lost")
                else:
                    return reply(response, key, key_variable, quotas(streamed.headers))
                if refusal := content_filter_reply(failure):
                    return refusal
                # It is raised outside the handler, because the SDK's error holds the key and Prefect may store it.
                raise failure

            yield send

    def key(self) -> str:
        """Return the API key from the environment. Raises InputError if it is missing or malformed."""
        name = self.settings.api_key_env
        key = os.environ.get(name, "").strip()
        if not key:
            raise InputError(
                f"{name} is not set, and {self.maker} needs it. Set it to your key (to any text, for a server that "
                "takes none), or build without a key: --profile offline."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{name} holds characters that cannot be part of a key. Copy the key again.")
        return key


async def _read_body(streamed: "openai.AsyncAPIResponse[bytes]") -> str:
    """Read a response's body. If it is over the size limit, only its start and end are held in memory."""
    start, end, size = bytearray(), b"", 0
    try:
        async for chunk in streamed.iter_bytes():
            if size <= MAX_RESPONSE_BYTES:
                start += chunk
            end, size = (end + chunk)[-END_CHARACTERS:], size + len(chunk)
            if size > MAX_BYTES_READ:
                break
    finally:
        await streamed.close()
    if size <= MAX_RESPONSE_BYTES:
        return start.decode(errors="replace")
    return oversize_record(start[:END_CHARACTERS].decode(errors="replace"), end.decode(errors="replace"))


def _address(settings: Chat) -> tuple[str, str]:
    """Return the server's URL and where it was set.

    An empty URL is refused, so that it cannot send the key to OpenAI.
    """
    given = {"the profile's base_url": settings.base_url, "OPENAI_BASE_URL": os.environ.get("OPENAI_BASE_URL")}
    for source, url in given.items():
        if url is not None and not url.strip():
            raise InputError(
                f"{source} is set but empty, so mtqa cannot tell where to send your key. "
                f"Give it the server's URL, or remove it to use {OPENAI_URL}."
            )
        if url:
            return url, source
    return OPENAI_URL, "OpenAI's URL"


PROVIDER = Provider("openai", ChatModel)
