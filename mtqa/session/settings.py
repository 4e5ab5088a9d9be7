"""This module combines what a user asks for with what the workspace remembers, to give the settings of one run."""

from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.libraries import absolute_name
from mtqa.schemas.options import NONE, READER, BuildOptions, Settings, split_shares
from mtqa.schemas.paths import absolute
from mtqa.schemas.profile import Chat, Profile, built_in_name, load_profile
from mtqa.schemas.recipe import MAIN_RECIPE, RECIPES, recipe_named
from mtqa.store import counts, runs
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun
from mtqa.text_files import codec_named

NO_LIBRARY = "Name a folder of music or a manifest: mtqa build LIBRARY. To try it without one: mtqa demo."
FLAGS = {"model", "pairs_per_track", "seed", "concurrency", "batch", "budget"}


def resolve_recipe(options: BuildOptions, connection: Connection, recipe: str) -> tuple[Settings, Profile]:
    """Return the settings and the profile for a build of a recipe.

    A recipe's first build takes the libraries of an earlier recipe, but not its profile, which may cost money.
    """
    record = recipe_named(recipe)
    if wrong := [name for name in record.refused_options if getattr(options, name)]:
        raise InputError(f"--{wrong[0].replace('_', '-')} is not for --recipe {recipe}. Leave it out.")
    built = {name: run for name in RECIPES if (run := runs.remembered_run(connection, name))}
    defaults = Settings(recipe=recipe)
    if built and recipe not in built and not options.libraries:
        other = next(iter(built.values()))
        if recipe == MAIN_RECIPE:
            raise InputError(
                f"This workspace has no comparative questions. Resume with mtqa build --recipe {other.recipe}, "
                "or name a library."
            )
        defaults = defaults.model_copy(
            update=other.settings.model_dump(include={"libraries", "audio_dirs", "columns", "encoding"})
        )
    settings, profile = resolve(options, built.get(recipe), defaults)
    if fault := record.profile_fault(profile):
        raise InputError(f"{settings.profile}: {fault}")
    return settings, profile


def resolve(options: BuildOptions, last: StoredRun | None, defaults: Settings) -> tuple[Settings, Profile]:
    """Apply the options to the last build's settings, or else to the defaults, and load the profile."""
    remembered = _remembered_settings(last, is_bare=not options.libraries) if last else defaults
    given = options.model_dump(include=FLAGS, exclude_none=True)
    if options.libraries:
        given["libraries"] = list(dict.fromkeys(map(absolute_name, options.libraries)))
        if set(given["libraries"]).isdisjoint(remembered.libraries):  # The remembered values were for other music.
            given |= {"audio_dirs": [], "pairs": None, "columns": [], "encoding": None}
    given |= _source_settings(options) | ({} if options.keep is None else {"keep": options.keep or None})
    if options.profile:
        name = built_in_name(options.profile) or str(absolute(Path(options.profile)))
        # What was changed in one profile is not carried over to another.
        dropped = () if name == remembered.profile else ("model", "policy", "thresholds")
        given = dict.fromkeys(dropped) | given | {"profile": name}
    settings = remembered.model_copy(update=given)
    if not settings.libraries:
        raise InputError(NO_LIBRARY)
    if settings.pairs and (options.pairs_per_track or options.splits not in (None, NONE)):
        raise InputError(
            f"The pairs are those of {settings.pairs}, so --pairs-per-track and --splits do not apply. "
            f"--pairs {NONE} lets mtqa choose them."
        )
    if settings.keep and options.pairs_per_track:
        raise InputError(
            f"With --keep {settings.keep}, mtqa makes as many pairs as it needs, so --pairs-per-track does not apply. "
            f"--keep {NONE} keeps all that pass."
        )
    profile = with_filter(load_profile(settings.profile), settings)
    if not any(isinstance(maker, Chat) for stage, maker in profile.makers.items() if stage != "caption"):
        if options.batch:
            raise InputError(
                f"--batch is for a profile's LLM stages, and the profile {profile.name} has none. Add --profile paper."
            )
        settings = settings.model_copy(update={"batch": False})
    return settings, profile.with_model(settings.model, settings.recipe) if settings.model else profile


def _source_settings(options: BuildOptions) -> dict[str, Any]:
    given: dict[str, Any] = {"takes_new_tags": True, "tags_taken_by": READER} if options.take_new_tags else {}
    if options.audio_dir is not None:
        folders = [options.audio_dir] if isinstance(options.audio_dir, Path) else options.audio_dir
        given["audio_dirs"] = [str(absolute(folder)) for folder in folders if str(folder) != NONE]
    if options.column is not None:
        given["columns"] = [text for text in options.column if text != NONE]
    if options.encoding is not None:
        given["encoding"] = None if options.encoding == NONE else codec_named(options.encoding)
    if options.splits is not None:
        given["splits"] = {} if options.splits == NONE else split_shares(options.splits)
    if options.pairs is not None:
        is_cleared = str(options.pairs) == NONE
        given |= {"pairs": None} if is_cleared else {"pairs": str(absolute(options.pairs)), "splits": {}}
    return given


def with_filter(profile: Profile, settings: Settings) -> Profile:
    """Return the profile with the policy and thresholds that `mtqa refilter` set, if it set any."""
    thresholds = profile.thresholds
    if own := settings.thresholds:  # Of the difficulty and the profile's own criteria, these hold only what was set.
        criteria = {name: own.criteria.get(name, minimum) for name, minimum in thresholds.criteria.items()}
        thresholds = own.model_copy(
            update={"criteria": criteria, "difficulty": own.difficulty or thresholds.difficulty}
        )
    return profile.model_copy(update={"policy": settings.policy or profile.policy, "thresholds": thresholds})


def _remembered_settings(last: StoredRun, is_bare: bool) -> Settings:
    """Return the settings that the next build inherits.

    An unfinished build passes on `--batch` and the rest of its budget, so that resuming with a bare `mtqa build`
    neither doubles the price nor lifts the limit.
    """
    budget = last.settings.budget if is_bare and last.state != "finished" else None
    if budget is not None:
        budget = max(budget - counts.budget_used(last), 0)
    batch = last.settings.batch and last.state != "finished"
    return last.settings.model_copy(update={"batch": batch, "budget": budget})
