"""This module reads profiles, which choose the model or rule for each stage, and the filter's policy.

docs/reference/profiles.md describes the file.
"""

import json
import os
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, SerializeAsAny, ValidationError, field_validator

from mtqa.errors import InputError
from mtqa.schemas.base import MAX_FAULTS, Record, describe
from mtqa.schemas.check_settings import CheckSettings
from mtqa.schemas.design import Design
from mtqa.schemas.design import WholeScore as WholeScore
from mtqa.schemas.licences import UNKNOWN, normalised
from mtqa.schemas.paths import absolute
from mtqa.schemas.prices import LIST_PRICES, Price
from mtqa.schemas.provider import is_local, made_by
from mtqa.schemas.recipe import MAIN_RECIPE, RECIPES, recipe_named
from mtqa.schemas.thresholds import Thresholds as Thresholds
from mtqa.schemas.toml_files import read_toml

BUILT_IN = {file.stem: file for file in sorted(Path(__file__).with_name("profiles").glob("*.toml"))}
TEXT_STAGES = ("track_qa", "compare", "judge")
STAGES = ("caption", *TEXT_STAGES)
JUDGES = ("judge", "judge_2", "judge_3", "judge_4", "judge_5")  # Each judge has its own stage.
TOKEN_CAPS = ("max_completion_tokens", "max_tokens")  # Ollama knows only the second.
Policy = Literal["paper", "verified"]
Name = Annotated[str, Field(min_length=1)]
Level = Annotated[float, Field(ge=0, le=1, strict=True)]


class Rules(Record):
    """These settings make a stage work by fixed rules, without calling a model."""

    maker: Literal["rules"]


class Measured(Record):
    """These settings make the caption stage write captions from measurements of the audio."""

    maker: Literal["measured"]


class LibraryCaptions(Record):
    """These settings make the caption stage take the captions that come with the library."""

    maker: Literal["library"]


class LibraryQuestions(Record):
    """These settings take the questions on single tracks from a table that comes with the library."""

    maker: Literal["library"]
    table: Name | None = None  # by default, the one called track_qa beside each library


class Local(Record):
    """These are the settings of a model that transformers runs on this machine."""

    maker: str
    model: Name
    revision: Name = "main"
    max_new_tokens: int = Field(1024, ge=1)
    batch_size: int = Field(8, ge=1)
    device: Name = "auto"
    dtype: Literal["auto", "bfloat16", "float16", "float32"] = "auto"
    attention: Literal["auto", "sdpa", "eager", "flash_attention_2", "flash_attention_3"] = "auto"


class LocalCaptioning(Local):
    """These are the settings of a local model that writes captions."""

    max_seconds: float | None = Field(None, ge=3, allow_inf_nan=False)  # per track; by default the model's limit


class Flamingo(LocalCaptioning):
    """These are the settings of Music Flamingo."""

    maker: Literal["flamingo"]
    model: Name = "nvidia/music-flamingo-2601-hf"


class Chat(Record):
    """These are the settings of a model behind the OpenAI API or a compatible server."""

    maker: Literal["openai"]
    model: Name
    base_url: str | None = None
    api_key_env: str = Field("OPENAI_API_KEY", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    provider: Name | None = None
    max_completion_tokens: int = Field(8192, ge=1)
    parameters: dict[str, Any] = Field(default_factory=dict)
    timeout: float = Field(300, gt=0)
    max_attempts: int = Field(3, ge=1)
    max_retries: int = Field(5, ge=0)

    @field_validator("base_url")
    @classmethod
    def _refuse_credentials(cls, url: str | None) -> str | None:
        if url and "@" in urlsplit(url).netloc:
            raise ValueError("profiles are stored, so give credentials through api_key_env and not in the URL")
        return url

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        if taken := parameters.keys() & {"model", "messages", "response_format", "stream", "n"}:
            raise ValueError(f"{', '.join(sorted(taken))} cannot be set here")
        try:
            json.dumps(parameters, allow_nan=False)
        except TypeError as error:
            raise ValueError("dates cannot be sent: put them in quotes") from error
        return parameters

    @property
    def token_caps(self) -> dict[str, Any]:
        """Return the request parameters that limit a reply's tokens, such as `max_completion_tokens`."""
        caps = {name: value for name, value in self.parameters.items() if name in TOKEN_CAPS}
        return caps or {"max_completion_tokens": self.max_completion_tokens}

    @property
    def max_output_tokens(self) -> int:
        caps = self.token_caps.values()
        return max(cap if isinstance(cap, int) and cap > 0 else self.max_completion_tokens for cap in caps)

    @property
    def is_standard_tier(self) -> bool:
        return self.parameters.get("service_tier") in (None, "auto", "default")


class AudioChat(Chat):
    """These are the settings of a served model that takes audio."""

    # As a 16 kHz WAV in base64, 420 s is 18 MB; Azure's limit is 20 MB.
    max_seconds: float = Field(420, ge=3)


TextMaker = Annotated[Rules | Chat, made_by(Rules, Chat), SerializeAsAny()]
CaptionMaker = Annotated[
    Measured | LibraryCaptions | LocalCaptioning | AudioChat,
    made_by(Measured, LibraryCaptions, Flamingo, AudioChat, local=LocalCaptioning),
    SerializeAsAny(),
]


class Calibration(Record):
    """This says which pairs people rate, and how well the judge must agree with them before the rest is judged."""

    sample: int = Field(default=100, ge=1, le=100_000, strict=True)
    seed: int = Field(default=0, strict=True)
    min_agreement: Level | None = None
    min_kappa: Level | None = None
    min_alpha: Level | None = None
    min_kept_share: Level | None = None

    @property
    def is_required(self) -> bool:
        return any(level is not None for name, level in self if name.startswith("min_"))


class Relations(Record):
    """These are the settings for building questions on how clips relate, with `--recipe relations`."""

    seconds: float = Field(default=10, ge=3, le=120)  # the length of each clip
    items: int = Field(default=100, ge=1, le=100_000, strict=True)  # the maximum for each relation and form


class Retrieval(Record):
    """These are the settings for building a text-to-music retrieval benchmark, with `--recipe retrieval`."""

    seconds: float = Field(default=30, ge=3, le=120)
    queries: int = Field(default=100, ge=1, le=100_000, strict=True)  # the maximum
    candidates: int = Field(default=50, ge=2, le=10_000, strict=True)  # for each query


class Profile(Design):
    """A profile names the model or rule for each stage, and holds the questions' design and the filter's settings."""

    name: str
    policy: Policy
    caption: CaptionMaker
    track_qa: Annotated[Rules | LibraryQuestions | Chat, made_by(Rules, LibraryQuestions, Chat), SerializeAsAny()]
    compare: TextMaker
    judge: TextMaker
    other_judges: list[TextMaker] = Field(default_factory=list, max_length=len(JUDGES) - 1)  # All must pass a pair.
    query: TextMaker = Rules(maker="rules")
    relevance: Annotated[Rules | AudioChat, made_by(Rules, AudioChat), SerializeAsAny()] = Rules(maker="rules")
    relations: Relations = Relations()
    retrieval: Retrieval = Retrieval()
    prices: dict[str, Price] = Field(default_factory=dict)  # by model
    thresholds: Thresholds = Thresholds()
    alignment: Calibration = Calibration()
    licences: list[str] | None = Field(default=None, min_length=1)  # the allowed licences; None allows all
    checks: CheckSettings = Field(default=CheckSettings(), exclude_if=lambda checks: checks == CheckSettings())

    @field_validator("licences")
    @classmethod
    def _check_licences(cls, names: list[str] | None) -> list[str] | None:
        for name in names or ():
            if name != UNKNOWN and not normalised(name):
                raise ValueError(f'{name!r} is not a licence that mtqa knows; try "CC BY-SA" or "{UNKNOWN}"')
        return names and [normalised(name) or name for name in names]

    @field_validator("prices", mode="before")
    @classmethod
    def _refuse_unquoted_dots(cls, prices: Any) -> Any:
        for name, price in prices.items() if isinstance(prices, dict) else ():
            if isinstance(price, dict) and any(isinstance(value, dict) for value in price.values()):
                raise ValueError(f'put a name with a dot in quotes, as in "{name}.{next(iter(price))}"')
        return prices

    @property
    def judges(self) -> dict[str, Rules | Chat]:
        """Return each judge's settings under the name of its stage."""
        return dict(zip(JUDGES, [self.judge, *self.other_judges], strict=False))

    @property
    def makers(self) -> dict[str, Record]:
        """Return the settings of the model or rule for each stage of a comparative build, in order."""
        return {stage: getattr(self, stage) for stage in STAGES} | self.judges

    def makers_of(self, recipe: str) -> dict[str, Record]:
        """Return the settings of the model or rule for each of a recipe's stages, in order.

        A run that is not a build, such as an evaluation, has none.
        """
        stages = recipe_named(recipe).model_stages if recipe in RECIPES else ()
        return {stage: getattr(self, stage) for stage in stages} | (self.judges if "judge" in stages else {})

    def price(self, model: str) -> Price | None:
        """Return a model's price in the profile, or else OpenAI's list price if it uses the standard service tier."""
        makers = (*self.makers.values(), self.query, self.relevance)
        is_standard = all(m.is_standard_tier for m in makers if isinstance(m, Chat) and m.model == model)
        return self.prices.get(model) or (LIST_PRICES.get(model) if is_standard else None)

    def with_model(self, model: str, recipe: str = MAIN_RECIPE) -> "Profile":
        """Return a copy of the profile with `model` in each stage that uses a text LLM.

        Judges after the first keep their own models, or all judges would be the same.
        """
        stages = self.makers_of(recipe).keys() & {*TEXT_STAGES, "query"}
        makers = {stage: maker for stage in stages if isinstance(maker := getattr(self, stage), Chat)}
        if not makers:
            raise InputError(
                f"--model replaces the model of a profile's LLM stages, and the profile {self.name} has none. "
                "Add --profile paper, or a profile file of your own."
            )
        return self.model_copy(update={stage: m.model_copy(update={"model": model}) for stage, m in makers.items()})


def role(stage: str) -> str:
    """Return the stage whose prompt and response schema a stage uses: "judge" for every judge, or else itself."""
    return "judge" if stage in JUDGES else stage


def load_profile(name_or_file: str) -> Profile:
    """Read a built-in profile or a TOML file, together with the profiles that it extends."""
    file = _find(name_or_file, Path())
    try:
        profile = Profile.model_validate({"name": file.stem} | _read(file, ()))
    except ValidationError as error:
        raise InputError(f"{file}: {describe(error)}") from error
    if faults := " ".join(islice(chain(profile.design_faults(), profile.checks.faults()), MAX_FAULTS)):
        raise InputError(f"{file}: {faults}")
    minimums = {name: own.min_score for name, own in profile.criteria.items()}
    return profile.model_copy(update={"thresholds": profile.thresholds.model_copy(update={"criteria": minimums})})


def built_in_name(name_or_file: str, folder: Path = Path()) -> str | None:
    """Return the built-in profile that a name means. Another letter case means it too, unless a file has that name."""
    name = name_or_file.lower()
    return name if name in BUILT_IN and (name == name_or_file or not (folder / name_or_file).is_file()) else None


def _find(name_or_file: str, folder: Path) -> Path:
    file = folder / os.path.expanduser(name_or_file)  # noqa: PTH111 (see `absolute`)
    file = BUILT_IN.get(built_in_name(name_or_file, folder) or "", file)
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises on a name that is too long)
        raise InputError(f"{file}: no such profile. Give --profile a TOML file, or one of {', '.join(BUILT_IN)}.")
    return file.resolve()


def _read(file: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if file in children:
        raise InputError(f"{file}: the profile extends itself.")
    own = read_toml(file)
    base = str(own.pop("extends", "offline"))
    merged = {} if file == BUILT_IN["offline"].resolve() else _read(_find(base, file.parent), (*children, file))
    own_checks = own["checks"] if isinstance(own.get("checks"), dict) else {}
    for name in ("checks", "question_types", "attributes", "criteria"):  # These sections hold tables.
        if isinstance(own.get(name), dict) and isinstance(merged.get(name), dict):
            own[name] = _merge_sections(merged[name], own[name])
    merged = _merge_sections(merged, own)
    for name, table in own_checks.items():
        if isinstance(table, dict) and "model" in table:
            _anchor_ear(merged["checks"][name], file.parent)
    if isinstance(own.get("caption"), dict) and "model" in own["caption"]:
        anchor_checkpoint(merged["caption"], file.parent)
    if isinstance(own.get("track_qa"), dict) and isinstance(table := own["track_qa"].get("table"), str) and table:
        merged["track_qa"]["table"] = str(absolute(table if table.startswith("~") else file.parent / table))
    return merged


def _merge_sections(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Lay a profile's keys over those that it extends. A section that keeps its maker changes only what it names."""
    merged = dict(inherited)
    for name, value in own.items():
        old = inherited.get(name)
        if (
            isinstance(value, dict)
            and isinstance(old, dict)
            and value.get("maker", old.get("maker")) == old.get("maker")
        ):
            value = old | value
        merged[name] = value
    return merged


def _anchor_ear(table: dict[str, Any], folder: Path) -> None:
    """Resolve the checkpoint folder or the Python file that an ear's table names against `folder`, in place."""
    if table.get("maker") == "class" and "/" in str(table["model"]):
        table["model"] = str(folder / table["model"])
    elif "maker" in table:
        anchor_checkpoint(table, folder)
    else:
        _anchor_folder(table, folder)


def anchor_checkpoint(caption: dict[str, Any], folder: Path) -> None:
    """If the settings' `model` is a checkpoint folder, resolve it against `folder` in place.

    With an absolute path, a build can resume from any working directory.
    """
    if is_local(caption.get("maker")):
        _anchor_folder(caption, folder)


def _anchor_folder(settings: dict[str, Any], folder: Path) -> None:
    if isinstance(model := settings["model"], str) and model:
        path = absolute(model if model.startswith("~") else folder / model)
        try:
            is_folder = path.is_dir()
        except OSError as error:  # The name may be too long for the file system.
            raise InputError(f"{path} cannot be used as a model: {error.strerror}. Fix the model's name.") from error
        if is_folder or model.startswith((".", "~")):
            settings["model"] = str(path)
