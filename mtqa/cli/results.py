"""This module defines the commands `status` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from mtqa import api
from mtqa.cli.conventions import (
    JsonOption,
    RecipeOption,
    WorkspaceOption,
    arguments,
    print_result,
    reporting_errors,
    run_command,
)
from mtqa.cli.print_summary import print_status
from mtqa.cli.terminal import say
from mtqa.schemas.recipe import MAIN_RECIPE


def status(context: typer.Context, workspace: WorkspaceOption = Path("data"), as_json: JsonOption = False) -> None:
    """Show a workspace's progress, problems, runs and spending. It also works during a build."""
    run_command(context, api.status, print_status)


def export(
    context: typer.Context,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write to this folder, which must be new, empty or an earlier export. Default: WORKSPACE/dataset.",
        ),
    ] = None,
    format: Annotated[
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
        folder = api.export_dataset(**arguments(context))
    print_result(context, {"dataset": str(folder)}, lambda _: say(f"Dataset: {folder}"))
