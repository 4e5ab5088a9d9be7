"""This module reads the settings of models named on the command line, as opposed to those in a build's profile."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from mtqa.errors import InputError
from mtqa.schemas.base import Record, describe
from mtqa.schemas.paths import absolute
from mtqa.schemas.prices import Price
from mtqa.schemas.profile import Chat, Local, Name, anchor_checkpoint
from mtqa.schemas.provider import DEFAULT_PROVIDER, made_by, providers
from mtqa.schemas.toml_files import read_toml

BASELINES = ("random", "majority", "measured")


class TextModel(Chat):
    """These are the settings of a model on a server that is named on the command line, with an optional price."""

    maker: Literal["openai"] = "openai"
    price: Price | None = None


class AudioModel(TextModel):
    """These are the settings of a model on a server that takes audio and is to be evaluated."""

    max_seconds: float | None = Field(None, ge=1)  # per clip; by default the clips share what fits in a request


class Qwen2Audio(Local):
    """These are the settings of Qwen2-Audio."""

    maker: Literal["qwen2-audio"]
    model: Name = "Qwen/Qwen2-Audio-7B-Instruct"
    max_new_tokens: int = Field(256, ge=1)


class OwnClass(Record):
    """These settings name a user's own class, as module:Class or path.py:Class."""

    maker: Literal["class"]
    model: str = Field(pattern=r"^(.*[\\/])?[^\W\d][\w.-]*:[^\W\d]\w*$")
    revision: Name | None = None  # replaces the hash of the source files in the cache key


class Rule(Record):
    """These settings name a baseline, such as random guessing, or the library's captions. Neither calls a model."""

    maker: Literal["random", "majority", "measured", "library"]


Tested = AudioModel | Local | OwnClass | Rule
_TESTED: TypeAdapter[Tested] = TypeAdapter(Annotated[Any, made_by(AudioModel, OwnClass, Rule, local=Local)])
_AUDIO: TypeAdapter[AudioModel | Local | OwnClass] = TypeAdapter(
    Annotated[Any, made_by(AudioModel, OwnClass, local=Local)]
)
_TEXT: TypeAdapter[TextModel] = TypeAdapter(Annotated[Any, made_by(TextModel)])


def tested_model(spec: str) -> Tested:
    """Return the settings of the model that a value of `--model` names."""
    maker, _, model = spec.partition(":")
    folder = absolute(spec).parent if (own := settings_in(spec)) else Path()
    if own:
        settings = {"maker": DEFAULT_PROVIDER} | own
    elif maker in (*providers(), *BASELINES, "library"):
        settings = {"maker": maker} | ({"model": model} if model else {})
    else:
        settings = {"maker": "class" if model else DEFAULT_PROVIDER, "model": spec}
    if "model" in settings:
        anchor_checkpoint(settings, folder)
    if own and settings["maker"] == "class" and "/" in str(settings.get("model")):
        settings["model"] = str(folder / settings["model"])
    try:
        return _TESTED.validate_python(settings)
    except ValidationError as error:
        raise InputError(f"{spec}: {describe(error)}") from error


def audio_model(table: dict[str, Any]) -> AudioModel | Local | OwnClass:
    """Return the settings of the audio model that a TOML table describes. Raise ValidationError if they are wrong."""
    return _AUDIO.validate_python({"maker": DEFAULT_PROVIDER} | table)


def short_name(settings: Tested) -> str:
    """Return a model's name without its folder or organisation."""
    return settings.maker if isinstance(settings, Rule) else re.split(r"[\\/]", settings.model)[-1]


def text_model(spec: str) -> TextModel:
    """Return the settings of a text LLM, given its name, `provider:name` or the path of a TOML file.

    A bare name means a model at the server of OPENAI_BASE_URL, or at OpenAI if that is not set.
    """
    maker, colon, model = spec.partition(":")
    named = {"maker": maker, "model": model} if colon and maker in providers() else {"model": spec}
    try:
        return _TEXT.validate_python({"maker": DEFAULT_PROVIDER} | (settings_in(spec) or named))
    except ValidationError as error:
        raise InputError(f"{spec}: {describe(error)}") from error


def settings_in(spec: str) -> dict[str, Any] | None:
    """Return the content of the TOML file that `spec` names, or None if `spec` does not end in .toml."""
    return read_toml(absolute(Path(spec))) if spec.lower().endswith(".toml") else None
