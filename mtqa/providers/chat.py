"""Chat models behind the OpenAI API or a compatible server, through the OpenAI SDK."""

import asyncio
import base64
import difflib
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from mtqa.errors import InputError
from mtqa.providers.chat_errors import call_error
from mtqa.schemas.calls import BadReplyError, CallError, Message, Template, Usage
from mtqa.schemas.profile import Chat

OPENAI_URL = "https://api.openai.com/v1"
LIST_SECONDS = 20
TOKEN_CAPS = ("max_completion_tokens", "max_tokens")  # Ollama knows only the second

Send = Callable[[Template, list[Message]], Awaitable[str]]  # gives the raw response; raises CallError


class ChatModel:
    def __init__(self, settings: Chat) -> None:
        self.settings = settings
        self._url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        self._server = _host_and_port(self._url, "the profile's base_url" if settings.base_url else "OPENAI_BASE_URL")
        self.provider = settings.provider or self._server
        self.maker = f"{settings.model} at {self.provider}"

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
        key = self._key()
        import openai

        try:
            with openai.OpenAI(api_key=key, base_url=self._url, max_retries=2, timeout=LIST_SECONDS) as client:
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

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Send]:
        import openai

        key, seconds = self._key(), self.settings.timeout
        cap = {name: value for name, value in self.settings.parameters.items() if name in TOKEN_CAPS}
        cap = cap or {"max_completion_tokens": self.settings.max_completion_tokens}
        # The SDK's own retries would multiply ours, and its time-out is per read and so no deadline.
        async with openai.AsyncOpenAI(
            api_key=key,
            base_url=self._url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=LIST_SECONDS),
            http_client=openai.DefaultAioHttpClient(),
        ) as client:

            async def send(template: Template, messages: list[Message]) -> str:
                try:
                    async with asyncio.timeout(seconds):
                        # `post` keeps the body as it came, and takes less CPU than `create`.
                        body = await client.post(
                            "/chat/completions", body=_body(template, messages) | cap, cast_to=bytes
                        )
                except TimeoutError as error:
                    raise CallError(f"no reply within the profile's timeout of {seconds:g} s", "lost") from error
                except openai.APIError as error:
                    raise call_error(error, key, self.settings.api_key_env) from None
                response = body.decode(errors="replace")
                if _choice(response) is None:  # such as a proxy's HTML page with status 200
                    raise CallError("the server sent something that is no chat completion", "transient", response)
                return response

            yield send

    def _key(self) -> str:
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


def audio_part(wav: bytes) -> list[dict[str, Any]]:
    return [{"type": "input_audio", "input_audio": {"data": base64.b64encode(wav).decode(), "format": "wav"}}]


def reply_text(response: str) -> str:
    """What the model said. Raises BadReplyError where it refused, was cut off or said nothing."""
    choice = _choice(response) or {"message": {}}
    text, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    if refusal or choice.get("finish_reason") == "content_filter":
        raise BadReplyError(f"the model refused: {str(refusal or 'content filter')[:200]}", "refused")
    if choice.get("finish_reason") == "length":
        raise BadReplyError("the reply was cut off; raise max_completion_tokens in the profile", "cut_off")
    if isinstance(text, list):  # some servers reply in parts
        text = "".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
    if not isinstance(text, str) or not text.strip():
        raise BadReplyError("the reply was empty")
    return text.encode(errors="replace").decode()


def usage(response: str) -> Usage:
    counts = json.loads(response).get("usage")
    return Usage(
        input_tokens=_count(counts, "prompt_tokens"),
        cached_tokens=_count(counts, "prompt_tokens_details", "cached_tokens"),
        output_tokens=_count(counts, "completion_tokens"),
        reasoning_tokens=_count(counts, "completion_tokens_details", "reasoning_tokens"),
    )


def _count(value: Any, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**40 else 0


def _choice(response: str) -> dict[str, Any] | None:
    try:
        choice = json.loads(response)["choices"][0]
        return dict(choice) if isinstance(choice["message"], dict) else None
    except (ValueError, LookupError, TypeError):
        return None


def _body(template: Template, messages: list[Message]) -> dict[str, Any]:
    # The fixed instructions come first, where the server can cache them.
    if template.audio:  # audio models are trained on the request and the clip in one message
        first, *rest = messages
        parts = [{"type": "text", "text": template.instructions}, *first["content"]]
        messages = [{"role": "user", "content": parts}, *rest]
    else:
        messages = [{"role": "system", "content": template.instructions}, *messages]
    body = {"model": template.model, "messages": messages, **template.parameters}
    if template.response_schema:
        schema = {"name": "reply", "strict": True, "schema": template.response_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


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
