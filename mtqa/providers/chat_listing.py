"""This module warns about a model that a server does not list, or that will be shut down soon."""

import difflib
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from mtqa.schemas.prices import SHUTDOWNS

SHUTDOWN_WARNING_DAYS = 180  # A paper's review and revision take about this long, and may need a rebuild.

Listing = list[dict[str, Any]]


def listed_models(listing: object) -> Listing:
    """Return the entries of a response from `/models`, or none if it has an unexpected shape."""
    entries = listing.get("data") if isinstance(listing, dict) else None
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def unlisted_warning(server: str, wanted: str, models: Listing) -> str | None:
    """Return a warning if the server does not list the model.

    It is not an error, because Azure's deployments and OpenRouter's variants, such as name:nitro, work unlisted.
    """
    answers_to_any_name = any(model.get("owned_by") == "llamacpp" for model in models)
    if not models or answers_to_any_name or _find_model(wanted, models):
        return None
    names = sorted(str(model.get("id")) for model in models)
    nearest = ", ".join(difflib.get_close_matches(wanted, names, n=6, cutoff=0))
    return (
        f"{server} does not list a model {wanted}, so the first call will show whether it has one. "
        f"The nearest names that it lists: {nearest}."
    )


def shutdown_warning(wanted: str, models: Listing) -> str | None:
    """Return a warning if the model's shutdown is near or past, by the server's `shutdown_date` or else mtqa's list."""
    day = _parse_date(_find_model(wanted, models).get("shutdown_date")) or SHUTDOWNS.get(wanted)
    if not day or (left := (day - today()).days) > SHUTDOWN_WARNING_DAYS:
        return None
    ends = "was due to be" if left < 0 else "will be"
    return (
        f"{wanted} {ends} shut down on {day.day} {day:%B %Y}. "
        "Its stored replies stay, but after that day new calls need another model."
    )


def today() -> date:
    return datetime.now(UTC).date()


def _find_model(wanted: str, models: Listing) -> dict[str, Any]:
    """Return the named model's entry in a server's list of models, or an empty dict.

    The listed name may differ: Ollama adds ":latest", Gemini "models/", and Anthropic a date.
    """
    for model in models:
        name = str(model.get("id"))
        if wanted in (name, name.removesuffix(":latest"), name.removeprefix("models/"), re.sub(r"-\d{8}$", "", name)):
            return model
    return {}


def _parse_date(value: object) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(value)[:10])
    return None
