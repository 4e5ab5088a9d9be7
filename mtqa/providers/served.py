"""This module defines the interface of a model behind a server. `chat.py` implements it for the OpenAI API."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any
from urllib.parse import urlsplit

from mtqa.errors import InputError
from mtqa.schemas.calls import Message, Reply, Template
from mtqa.schemas.profile import TOKEN_CAPS, Chat
from mtqa.schemas.provider import provider_named

# This makes one call, and returns its response as an OpenAI chat completion. It raises CallError if no reply comes.
Send = Callable[[Template, list[Message]], Awaitable[Reply]]


class ServedModel(ABC):
    """This is a model behind a server. A subclass implements `connect`, and gets the cache, retries and budget."""

    def __init__(self, settings: Chat, server: str = "") -> None:
        """Name the model by its server's host and port, which are those of `base_url` unless `server` gives them."""
        self.settings, self.max_output_tokens = settings, settings.max_output_tokens
        server = server or host_and_port(settings.base_url or "", f"The base_url of the maker {settings.maker}")
        self.provider = settings.provider or server  # part of each cache key
        self.maker = f"{settings.model} at {self.provider}"

    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[Send]:
        """Open a connection for the calls of one stage, and give the function that makes a call."""

    def check(self) -> list[str]:
        """Raise InputError if the model cannot be used, without paying for anything. Returns any warnings."""
        return []

    def known_warnings(self) -> list[str]:
        """Return the warnings about the model that a dry run can give without contacting the server."""
        return []

    def template(
        self, instructions: str, response_schema: dict[str, Any] | None = None, audio: dict[str, Any] | None = None
    ) -> Template:
        """Return the part that all of a stage's requests share: the model, parameters, prompt and response schema."""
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


def served_model(settings: Chat) -> ServedModel:
    """Return the model that the settings name, made by the provider in their `maker` field, such as "openai"."""
    model: ServedModel = provider_named(settings.maker).model(settings)
    return model


def host_and_port(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"
    except ValueError:
        pass
    raise InputError(f"{source} is not a URL of the form http://host:port/v1.")
