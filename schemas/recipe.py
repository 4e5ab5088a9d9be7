"""This module defines a recipe, which is one kind of benchmark, and finds recipes by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mtqa import plugins
from mtqa.errors import InputError

if TYPE_CHECKING:  # These modules import this one.
    from mtqa.schemas.benchmark import Item
    from mtqa.schemas.excerpts import ClipAccount
    from mtqa.schemas.explanation import Step
    from mtqa.schemas.profile import Profile
    from mtqa.schemas.retrieval import GradeAlignment

MAIN_RECIPE = "comparative"
OTHER_RECIPES = tuple(name for name in plugins.names("mtqa.recipes") if name != MAIN_RECIPE)
RECIPES = (MAIN_RECIPE, *OTHER_RECIPES)

StoredRun = Any  # mtqa.store.runs.StoredRun, which this layer may not import


class ItemDetails(NamedTuple):
    """This holds the text, clips and calls that `mtqa explain` and the audit page show for one question or query."""

    kind: str
    text: str
    rule: str  # what sets the item's labels
    clips: Sequence["ClipAccount"] = ()
    steps: Sequence["Step"] = ()


@dataclass(frozen=True)
class Recipe:
    """A recipe says how to build one kind of benchmark.

    A file mtqa/recipes/NAME.py that sets `RECIPE` to an instance adds `--recipe NAME` to the commands.
    """

    # This names the function that runs the stages, as "module:function". It begins with `scan` and `measure`, has a
    # stage called "filter" that gives each item a Decision, and ends with `export` and `finish`.
    steps: str
    unit: str  # the plural of what the filter keeps or rejects, such as "pairs"
    stages: tuple[str, ...]  # the stages between measuring and the filter that a build's summary lists
    export_format: str  # the name of the format in which a build writes its dataset
    write_demo: Callable[[Path], list[Path]]  # writes the demo's music into a folder, and returns the libraries
    model_stages: tuple[str, ...] = ()  # the sections of the profile that name its makers
    prompts: tuple[str, ...] = ()  # the prompts that are copied into the workspace and read before any work
    refused_options: tuple[str, ...] = ("pairs_per_track", "pairs", "splits", "batch", "model", "keep")
    profile_fault: Callable[["Profile"], str | None] = lambda _: None  # says why a profile cannot be used
    uses_stems: bool = False  # whether a trial must take all the files of each song
    rating_log: str | None = None  # the store's table of people's ratings, whose new rows make an export out of date
    questions: Callable[[StoredRun], list["Item"]] | None = None  # gives the kept questions, for `mtqa evaluate`
    # The rest is for a recipe other than the main one, whose items the commands and the page show in a general way.
    list_items: Callable[[StoredRun], list[tuple[str, str, str]]] = lambda _: []  # gives each id, kind and text
    item_tracks: Callable[[StoredRun], dict[str, set[str]]] = lambda _: {}  # gives each item's tracks, for searching
    kind_heading: str = "Kind"
    explain_item: Callable[[StoredRun, str], ItemDetails] | None = None
    alignment: Callable[[StoredRun], "GradeAlignment"] | None = None  # compares its grader with people


def checked_recipe(name: str, among: tuple[str, ...] = RECIPES) -> str:
    """Return the name, or raise InputError if it is not among the recipes that the command takes."""
    if name not in among:
        raise InputError(f"This command has no --recipe {name!r}. Choose one of {', '.join(among)}.")
    return name


def recipe_named(name: str) -> Recipe:
    """Return the recipe of this name, or raise InputError if there is none."""
    recipe: Recipe = import_module(f"mtqa.recipes.{checked_recipe(name)}").RECIPE
    return recipe


def recipe_flag(recipe: str) -> str:
    """Return " --recipe NAME" to add to a command that a message suggests, or nothing for the default recipe."""
    return "" if recipe == MAIN_RECIPE else f" --recipe {recipe}"
