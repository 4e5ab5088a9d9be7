"""This module finds a model's price, and estimates the tokens that its calls will use."""

from mtqa.engine.run import Backlog
from mtqa.errors import InputError
from mtqa.schemas.calls import Usage
from mtqa.schemas.models import TextModel
from mtqa.schemas.prices import Price
from mtqa.schemas.profile import Chat, Profile
from mtqa.store.counts import CallStatistics

AUDIO_TOKENS_PER_SECOND = 10  # OpenAI's rate


def price_of(settings: Chat, profile: Profile) -> Price | None:
    """Return the price from the model's own TOML file, or else from the profile, or else OpenAI's list price."""
    own: Price | None = getattr(settings, "price", None)
    return own or (profile.price(settings.model) if settings.is_standard_tier else profile.prices.get(settings.model))


def require_price(settings: Chat, profile: Profile) -> None:
    """Refuse a run with a budget if the model's price is unknown."""
    if not price_of(settings, profile):
        example = "{ input = 1.25, output = 10 }"
        in_own_file = f"\nOr give it in the model's TOML file: price = {example}"
        alternative = in_own_file if isinstance(settings, TextModel) else ""
        raise InputError(
            f"--budget cannot be enforced, because the price of {settings.model} is unknown. Give it in the build's "
            f'profile, in dollars per million tokens:\n[prices]\n"{settings.model}" = {example}{alternative}'
        )


def expected_usage(
    fixed_characters: int, backlog: Backlog, past: CallStatistics, calls: int, output_cap: int, price: Price | None
) -> Usage:
    """Estimate the tokens of a stage's remaining calls.

    Until a model has been called, one that charges for writing to the provider's prompt cache is assumed to write all
    of its input there.
    """
    written_share = past.written_share if past.calls else bool(price and price.cache_write is not None)
    characters = backlog.characters / backlog.requests if backlog.requests else past.characters
    text = calls * (fixed_characters + characters) * past.tokens_per_character
    audio = round(backlog.audio_seconds * past.calls_per_item * AUDIO_TOKENS_PER_SECOND)
    return Usage(
        input_tokens=round(text) + audio,
        cached_tokens=round(text * past.cached_share),
        cache_write_tokens=round(text * written_share),
        audio_tokens=audio,
        output_tokens=round(calls * min(past.output_tokens, output_cap)),
    )
