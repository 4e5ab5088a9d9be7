"""From what a user asks for and what the workspace remembers, to the settings of one run."""

from pathlib import Path

from mtqa.errors import InputError
from mtqa.schemas.options import BuildOptions, Settings
from mtqa.schemas.paths import absolute
from mtqa.schemas.profile import BUILT_IN, TEXT_STAGES, Chat, Profile, load_profile
from mtqa.store import counts
from mtqa.store.runs import StoredRun

NO_LIBRARY = "Name a folder of music or a manifest: mtqa build LIBRARY. To try it without one: mtqa demo."
FLAGS = {"model", "pairs_per_track", "seed", "concurrency", "batch", "budget"}


def resolve(options: BuildOptions, last: StoredRun | None) -> tuple[Settings, Profile]:
    remembered = _carried_over(last, is_bare=not options.libraries) if last else Settings()
    given = options.model_dump(include=FLAGS, exclude_none=True)
    if options.libraries:
        given["libraries"] = list(dict.fromkeys(str(absolute(library)) for library in options.libraries))
    if options.profile:
        name = options.profile if options.profile in BUILT_IN else str(absolute(Path(options.profile)))
        # What was changed in one profile is not carried over to another.
        dropped = () if name == remembered.profile else ("model", "policy", "thresholds")
        given = dict.fromkeys(dropped) | given | {"profile": name}
    settings = remembered.model_copy(update=given)
    if not settings.libraries:
        raise InputError(NO_LIBRARY)
    profile = with_filter(load_profile(settings.profile), settings)
    if not any(isinstance(getattr(profile, stage), Chat) for stage in TEXT_STAGES):
        if options.batch:
            raise InputError(
                f"--batch is for a profile's LLM stages, and the profile {profile.name} has none. Add --profile paper."
            )
        settings = settings.model_copy(update={"batch": False})
    return settings, profile.with_model(settings.model) if settings.model else profile


def with_filter(profile: Profile, settings: Settings) -> Profile:
    """With what `mtqa refilter` set."""
    rule = {"policy": settings.policy or profile.policy, "thresholds": settings.thresholds or profile.thresholds}
    return profile.model_copy(update=rule)


def _carried_over(last: StoredRun, is_bare: bool) -> Settings:
    """Resuming with a bare `mtqa build` must not double the price, nor lift the cap."""
    budget = last.settings.budget if is_bare and last.state != "finished" else None
    if budget is not None:
        budget = max(budget - counts.budget_used(last), 0)
    return last.settings.model_copy(
        update={"batch": last.settings.batch and last.state != "finished", "budget": budget}
    )
