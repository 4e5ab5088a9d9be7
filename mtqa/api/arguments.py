"""Convert and validate the arguments that several public functions share."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict, TypeVar

from pydantic import ValidationError

from mtqa.errors import InputError
from mtqa.schemas.base import KeyPath, Record, describe
from mtqa.schemas.design import plain_name

Location = str | Path
Headings = Mapping[str, str] | Iterable[str] | str
R = TypeVar("R", bound=Record)
NOT_FLAGS = ("libraries", "file", "quiet")


class RunKeywords(TypedDict, total=False):
    """These keywords are taken by `check`, `evaluate`, `score` and `leaderboard`, which may call a model."""

    seed: int
    concurrency: int
    budget: float | None
    retry_failed: bool
    dry_run: bool
    quiet: bool


def as_paths(locations: Location | Iterable[Location]) -> list[Path]:
    """Return one location, or several, as a list of paths."""
    return [Path(place) for place in ([locations] if isinstance(locations, str | Path) else locations)]


def as_strings(names: str | Path | Iterable[str | Path]) -> list[str]:
    """Return one name or path, or several, as a list of strings."""
    return list(map(str, [names] if isinstance(names, str | Path) else names))


def as_headings(given: Headings) -> list[str]:
    """Return the values of --column, such as "path=mp3_file", from a dict of fields and headings or from such texts."""
    return (
        [f"{field}={heading}" for field, heading in given.items()] if isinstance(given, Mapping) else as_strings(given)
    )


def validate_options(kind: type[R], given: Mapping[str, object]) -> R:
    """Build the options from a function's arguments. Raise InputError, naming each wrong one by its flag."""

    def flag(path: KeyPath) -> str:
        name = str(path[0])
        return f"--{name.replace('_', '-')}" if name in kind.model_fields and name not in NOT_FLAGS else name

    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(describe(error, flag)) from error


def named_scores(given: Mapping[str, int] | Sequence[str] | str) -> dict[str, int]:
    """Return scores by the name of their criterion, from a dict or from texts such as "plain_language=4"."""
    if isinstance(given, Mapping):
        return {plain_name(name): score for name, score in given.items()}
    scores = {}
    for text in [given] if isinstance(given, str) else given:
        name, _, score = text.partition("=")
        if not score.strip().isdecimal():
            raise InputError(f"--min-criterion takes a name and a score, as in plain_language=4, and not {text!r}.")
        scores[plain_name(name)] = int(score)
    return scores
