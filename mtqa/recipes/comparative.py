"""This recipe follows Jamendo-MT-QA, whose questions compare two tracks."""

from pathlib import Path

from mtqa.rules.abilities import design_fault
from mtqa.schemas.profile import STAGES
from mtqa.schemas.recipe import Recipe
from mtqa.store import reviews


def _write_demo(folder: Path) -> list[Path]:
    from mtqa.demo_library.pieces import write_demo_library

    return [write_demo_library(folder)]


RECIPE = Recipe(
    steps="mtqa.flows.comparative:steps",
    unit="pairs",
    stages=("pair", *STAGES),
    export_format="hf",
    write_demo=_write_demo,
    model_stages=STAGES,
    prompts=(*STAGES, "repair"),
    refused_options=(),
    profile_fault=design_fault,
    rating_log="rating_log",
    questions=reviews.kept_items,
)
