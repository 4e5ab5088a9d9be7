"""This module defines the commands `demo` and `build`."""

from pathlib import Path
from typing import Annotated

import typer

from mtqa import api
from mtqa.cli.conventions import (
    HOW_TO_RESUME,
    AudioDirOption,
    BudgetOption,
    DryRunOption,
    JsonOption,
    RecipeOption,
    RetryOption,
    WorkspaceOption,
    run_command,
)
from mtqa.cli.print_summary import print_estimate, print_summary
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.summary import Summary


def demo(
    context: typer.Context,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: WorkspaceOption = Path("data/demo"),
    as_json: JsonOption = False,
) -> None:
    """Build a small benchmark from synthetic music, offline."""
    _exit_if_nothing_kept(run_command(context, api.demo, _print_build, HOW_TO_RESUME))


def build(
    context: typer.Context,
    libraries: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="LIBRARY",
            help="Give every library: folders, manifests, hf://datasets/… or module:function. Default: the "
            "workspace's last list.",
        ),
    ] = None,
    workspace: WorkspaceOption = Path("data"),
    recipe: RecipeOption = MAIN_RECIPE,
    profile: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="Choose the models and the filter: offline, paper, verified or a TOML file. Default: the "
            "workspace's last value, or offline.",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this model in all of the profile's text LLM stages.")
    ] = None,
    pairs_per_track: Annotated[
        int | None,
        typer.Option(metavar="K", help="Number of partners for each track. Default: the workspace's last value, or 2."),
    ] = None,
    pairs: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|none",
            help="Use the pairs in a pairs.jsonl or multi_qa.json. `none` lets mtqa choose them again.",
        ),
    ] = None,
    splits: Annotated[
        str | None,
        typer.Option(
            metavar="SHARES|none",
            help="Make splits that share no track, as in train=0.8,test=0.2. `none` removes the splits.",
        ),
    ] = None,
    audio_dir: AudioDirOption = None,
    take_new_tags: Annotated[
        bool,
        typer.Option(
            "--take-new-tags",
            help="Use the genres and captions that an older mtqa did not read. Calls that use them are paid for again.",
        ),
    ] = False,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Continue even if many of the last build's tracks are gone.")
    ] = False,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="Random seed for choosing pairs. Default: the workspace's last value, or 0."),
    ] = None,
    concurrency: Annotated[
        int | None,
        typer.Option(metavar="N", help="Maximum number of calls at once. Default: the workspace's last value, or 16."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", help="Run a trial on N files. It fills the cache and exports to WORKSPACE/trial."),
    ] = None,
    retry_failed: RetryOption = False,
    dry_run: DryRunOption = False,
    budget: BudgetOption = None,
    batch: Annotated[
        bool | None,
        typer.Option(
            "--batch/--no-batch", help="Use OpenAI's Batch API, which costs half and may take a day for each stage."
        ),
    ] = None,
    dask: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Measure and caption on the Dask cluster whose scheduler has this address."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Build, resume or extend a benchmark.

    The workspace remembers the libraries and settings, so a bare `mtqa build` resumes.
    """
    _exit_if_nothing_kept(run_command(context, api.build, _print_build, HOW_TO_RESUME))


def _print_build(summary: Summary) -> None:
    if summary.estimate:
        print_estimate(summary, summary.estimate)
    else:
        print_summary(summary)


def _exit_if_nothing_kept(summary: Summary) -> None:
    if summary.state == "empty" or not (summary.kept or summary.estimate):
        raise typer.Exit(1)
