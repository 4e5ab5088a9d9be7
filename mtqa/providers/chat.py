"""Chat models behind the OpenAI API or a compatible server, through the OpenAI SDK."""

import asyncio
import difflib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from mtqa.errors import InputError
from mtqa.providers.chat_bodies import request_body
from mtqa.providers.chat_errors import call_error, reply
from mtqa.providers.chat_limits import quotas
from mtqa.schemas.base import compact_json
from mtqa.schemas.calls import CallError, Message, Reply, Template
from mtqa.schemas.profile import Chat

if TYPE_CHECKING:
    import openai

OPENAI_URL = "https://api.openai.com/v1"
LIST_SECONDS = 20
TOKEN_CAPS = ("max_completion_tokens", "max_tokens")  # Ollama knows only the second

Send = Callable[[Template, list[Message]], Awaitable[Reply]]  # raises CallError


class ChatModel:
    def __init__(self, settings: Chat) -> None:
        self.settings = settings
        self._url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        self._server = _host_and_port(self._url, "the profile's base_url" if settings.base_url else "OPENAI_BASE_URL")
        self.provider = settings.provider or self._server
        self.maker = f"{settings.model} at {self.provider}"
        caps = {name: value for name, value in settings.parameters.items() if name in TOKEN_CAPS}
        self._caps = caps or {"max_completion_tokens": settings.max_completion_tokens}
        self.most_output_tokens = max(
            cap if isinstance(cap, int) and cap > 0 else settings.max_completion_tokens for cap in self._caps.values()
        )

    def template(
        self, instructions: str, response_schema: dict[str, Any] | None = None, audio: dict[str, Any] | None = None
    ) -> Template:
        # Reasoning models refuse most sampling parameters, so only what the profile sets is sent.
        parameters = {name: value for name, value in self.settings.parameters.items() if name not in TOKEN_CAPS}
        return Template(
            provider=self.provider,
            model=self.settings.model,
            parameters=parameters,
            instructions=instructions,
            response_schema=response_schema,
            audio=audio,
        )

    def check(self) -> None:
        """Test the key and the model's name by listing the models, which is free."""
        self.key()  # before the slow import
        import openai

        try:
            with self.client(LIST_SECONDS) as client:
                listing = client.get("/models", cast_to=object)
        except openai.APIConnectionError as error:
            raise InputError(
                f"Cannot reach {self._server} for {self.settings.model}. Check the network, and OPENAI_BASE_URL or "
                "the profile's base_url. To build without a server, use --profile offline."
            ) from error
        except openai.AuthenticationError as error:
            if "scope" in str(error):  # a restricted key may be good for calls and not for listing
                return
            raise InputError(
                f"{self._server} refused the key in {self.settings.api_key_env}. Set a valid one."
            ) from error
        except (openai.APIError, ValueError):
            return  # this server cannot list its models, so the first call is the check
        self._check_listed(listing)

    def _check_listed(self, listing: object) -> None:
        entries = listing.get("data") if isinstance(listing, dict) else None
        models = [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
        if not models or any(model.get("owned_by") == "llamacpp" for model in models):  # it answers to any name
            return
        names, wanted = sorted(str(model.get("id")) for model in models), self.settings.model
        # Ollama adds ":latest", Gemini "models/", and Anthropic a date, to the name that a call may use.
        if any(
            wanted in (name, name.removesuffix(":latest"), name.removeprefix("models/"), _undated(name))
            for name in names
        ):
            return
        nearest = ", ".join(difflib.get_close_matches(wanted, names, n=6, cutoff=0))
        raise InputError(
            f"{self._server} has no model {wanted}; it may be retired. Name another with --model or in the profile. "
            f"The nearest that it lists: {nearest}."
        )

    def client(self, seconds: float) -> "openai.OpenAI":
        import openai

        return openai.OpenAI(api_key=self.key(), base_url=self._url, max_retries=2, timeout=seconds)

    def body(self, template: Template, messages: list[Message]) -> dict[str, Any]:
        return request_body(template, messages) | self._caps

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        import openai

        key, seconds = self.key(), self.settings.timeout
        raw = openai.AsyncAPIResponse[bytes]
        # The SDK's own retries would multiply ours, and its time-out is per read and so no deadline.
        async with openai.AsyncOpenAI(
            api_key=key,
            base_url=self._url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=LIST_SECONDS),
            http_client=openai.DefaultAioHttpClient(),
        ) as client:

            async def send(template: Template, messages: list[Message]) -> Reply:
                body = compact_json(
                    self.body(template, messages)
                )  # the SDK's own encoding is a quarter of a call's CPU
                try:
                    async with asyncio.timeout(seconds):
                        # `post` keeps the body as it came, and takes less CPU than `create`.
                        answer = await client.post("/chat/completions", content=body, cast_to=raw)
                except TimeoutError as error:
                    raise CallError(f"no reply within the profile's timeout of {seconds:g} s", "lost") from error
                except openai.APIError as error:
                    failure = call_error(error, key, self.settings.api_key_env)
                else:
                    return reply(answer.http_response.content.decode(errors="replace"), key, quotas(answer.headers))
                raise failure  # without the SDK's error behind it, which holds the key and which Prefect may store

            yield send

    def key(self) -> str:
        name = self.settings.api_key_env
        key = os.environ.get(name, "").strip()
        if not key:
            raise InputError(
                f"{name} is not set, and {self.maker} needs it. Set it to your key (to any text, for a server that "
                "takes none), or build without a key: --profile offline."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{name} holds characters that no key has. Copy the key again.")
        return key


def _undated(name: str) -> str:
    stem, _, end = name.rpartition("-")
    return stem if len(end) == len("20261211") and end.isdigit() else name


def _host_and_port(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"
    except ValueError:
        pass
    raise InputError(f"{source} is not a URL of the form http://host:port/v1.")
