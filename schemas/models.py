"""Models that a command names, where a build would take them from its profile."""

from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from mtqa.errors import InputError
from mtqa.schemas.base import describe
from mtqa.schemas.paths import absolute
from mtqa.schemas.prices import Price
from mtqa.schemas.profile import Chat, read_toml


class TextModel(Chat):
    maker: Literal["openai"] = "openai"
    price: Price | None = None


def text_model(spec: str) -> TextModel:
    """A model's name at the server of OPENAI_BASE_URL, or a TOML file with its settings."""
    try:
        return TextModel.model_validate(settings_in(spec) or {"model": spec.removeprefix("openai:")})
    except ValidationError as error:
        raise InputError(f"{spec}: {describe(error)}") from error


def settings_in(spec: str) -> dict[str, Any] | None:
    return (read_toml(absolute(Path(spec))) or {"model": ""}) if spec.lower().endswith(".toml") else None
