"""This module defines providers (ways to reach a model, such as "openai"), and reads a profile's choice of one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from pydantic import BeforeValidator, ValidationInfo, create_model

from mtqa import plugins
from mtqa.errors import InputError
from mtqa.schemas.base import Record

DEFAULT_PROVIDER = "openai"


@dataclass(frozen=True)
class Provider:
    """A provider is one way to reach a model, which users choose with `maker` in a profile or in `--model`.

    To add one, set `PROVIDER` to an instance in a file in mtqa/providers/.
    """

    maker: str  # what a user writes for `maker`, and before the colon in `--model`
    model: Callable[[Any], Any]  # takes the settings, and gives a ServedModel, a LocalCaptioner or a LocalAudioModel
    local_settings: type[Record] | None = None  # a subclass of Local; a served model has the settings of Chat


def providers() -> dict[str, Provider]:
    """Return each provider under the name that a profile's `maker` uses for it, such as "openai"."""
    return {provider.maker: provider for provider in plugins.records("mtqa.providers", "PROVIDER")}


def provider_named(maker: str) -> Provider:
    """Return the provider of this name. Raises InputError if a stored profile names one that has been removed."""
    if maker not in providers():
        raise InputError(f"The run's profile names the maker {maker}, and this copy of mtqa has no provider for it.")
    return providers()[maker]


def is_local(maker: object) -> bool:
    """Return whether a profile's `maker` value, such as "flamingo", names a model that runs on this machine."""
    return any(provider.maker == maker and provider.local_settings for provider in providers().values())


def made_by(*kinds: type[Record], local: type[Record] | None = None) -> BeforeValidator:
    """Return a validator that reads a profile's TOML table into the settings class that its `maker` key names.

    It accepts the classes in `kinds`, any provider of served models if `kinds` has OpenAI's, and any local provider
    whose settings extend `local`. The providers are imported only for a `maker` that is not among `kinds`.
    """
    known = {maker: kind for kind in kinds for maker in get_args(kind.model_fields["maker"].annotation)}

    def with_providers() -> dict[str, type[Record]]:
        found = dict(known)
        for maker, provider in providers().items():
            if own := provider.local_settings:
                found |= {maker: own} if local and issubclass(own, local) else {}
            elif served := known.get(DEFAULT_PROVIDER):
                found.setdefault(maker, _for_any_maker(served))
        return found

    def read(table: Any, info: ValidationInfo) -> Any:
        if isinstance(table, Record):
            return table
        maker = table.get("maker") if isinstance(table, dict) else None
        makers = known if isinstance(maker, str) and maker in known else with_providers()
        if info.mode == "json" and maker not in makers:  # a stored profile must open although its provider is gone
            kind = local if local and "device" in table else known[DEFAULT_PROVIDER]
            return _for_any_maker(kind).model_validate(table, extra="ignore")
        if not isinstance(maker, str) or maker not in makers:
            fault = "it names no maker" if maker is None else f"there is no maker {maker!r} for it"
            raise ValueError(f"{fault}. Set maker to one of {', '.join(makers)}")
        return makers[maker].model_validate(table)

    return BeforeValidator(read)


@cache
def _for_any_maker(kind: type[Record]) -> type[Record]:
    return create_model(kind.__name__, __base__=kind, maker=(str, ...))
