"""The commands that read a workspace."""

import json
from pathlib import Path
from typing import Annotated

import typer

import mtqa
from mtqa.cli.conventions import JsonOption, RecipeOption, WorkspaceOption, reporting_errors
from mtqa.cli.print_summary import print_status
from mtqa.cli.terminal import say
from mtqa.schemas.recipe import MAIN_RECIPE


def status(workspace: WorkspaceOption = Path("data"), as_json: JsonOption = False) -> None:
    """Show a workspace's progress, problems, runs and spending. It also works during a build."""
    with reporting_errors(as_json):
        found = mtqa.status(workspace)
    if as_json:
        print(found.model_dump_json())
    else:
        print_status(found)


def export(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write to this folder, which must be new, empty or an earlier export. Default: WORKSPACE/dataset.",
        ),
    ] = None,
    export_format: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="hf|official|inspect",
            help="Write for Hugging Face datasets (hf), the paper's runner (official) or Inspect.",
        ),
    ] = "hf",
    audio: Annotated[
        bool, typer.Option("--audio/--no-audio", help="Include the audio. Use --no-audio if you may not share it.")
    ] = True,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Write the dataset, with the latest overrides and ratings."""
    with reporting_errors(as_json):
        folder = mtqa.export_dataset(out, workspace=workspace, format=export_format, audio=audio, recipe=recipe)
    if as_json:
        print(json.dumps({"dataset": str(folder)}))
    else:
        say(f"Dataset: {folder}")
