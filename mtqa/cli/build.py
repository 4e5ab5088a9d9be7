"""This module defines the commands `demo` and `build`."""

from pathlib import Path
from typing import Annotated

import typer

from mtqa import api
from mtqa.cli import flags
from mtqa.cli.conventions import HOW_TO_RESUME, run_command
from mtqa.cli.flags import argument, option, switch
from mtqa.cli.print_summary import print_estimate, print_summary
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.summary import Summary


def demo(
    context: typer.Context,
    recipe: flags.Recipe = MAIN_RECIPE,
    workspace: flags.Workspace = Path("data/demo"),
    as_json: flags.Json = False,
) -> None:
    """Build a small benchmark from synthetic music, offline."""
    _exit_if_too_little_kept(run_command(context, api.demo, _print_build, HOW_TO_RESUME))


def build(
    context: typer.Context,
    libraries: Annotated[
        list[Path] | None,
        argument(
            "LIBRARY",
            "Give every library: folders, manifests, playlists, hf://datasets/… or module:function. Default: the "
            "workspace's last list.",
        ),
    ] = None,
    workspace: flags.Workspace = Path("data"),
    recipe: flags.Recipe = MAIN_RECIPE,
    profile: Annotated[
        str | None,
        option(
            "NAME|FILE",
            "Choose the models and the filter: offline, paper, verified or a TOML file. Default: the "
            "workspace's last value, or offline.",
        ),
    ] = None,
    model: Annotated[str | None, option("NAME", "Use this model in all of the profile's text LLM stages.")] = None,
    pairs_per_track: Annotated[
        int | None, option("K", "Number of partners for each track. Default: the workspace's last value, or 2.")
    ] = None,
    keep: Annotated[
        str | None,
        option("N|none", "Build in rounds until exactly N pairs are kept. `none` keeps all that pass again."),
    ] = None,
    pairs: Annotated[
        str | None,
        option("FILE|none", "Use the pairs in a pairs.jsonl or multi_qa.json. `none` lets mtqa choose them again."),
    ] = None,
    splits: Annotated[
        str | None,
        option("SHARES|none", "Make splits that share no track, as in train=0.8,test=0.2. `none` removes the splits."),
    ] = None,
    audio_dir: flags.AudioDir = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    take_new_tags: Annotated[
        bool,
        switch(
            "--take-new-tags",
            "Use the files, tags and measurements that an older mtqa missed or read otherwise. This may cost calls.",
        ),
    ] = False,
    allow_missing: Annotated[
        bool, switch("--allow-missing", "Continue even if many of the last build's tracks are gone.")
    ] = False,
    seed: Annotated[
        int | None, option("N", "Random seed for choosing pairs. Default: the workspace's last value, or 0.")
    ] = None,
    concurrency: Annotated[
        int | None, option("N", "Maximum number of calls at once. Default: the workspace's last value, or 16.")
    ] = None,
    limit: Annotated[
        int | None, option("N", "Run a trial on N files. It fills the cache and exports to WORKSPACE/trial.")
    ] = None,
    retry_failed: flags.Retry = False,
    dry_run: flags.DryRun = False,
    budget: flags.Budget = None,
    batch: Annotated[
        bool | None,
        switch("--batch/--no-batch", "Use OpenAI's Batch API, which costs half and may take a day for each stage."),
    ] = None,
    dask: Annotated[
        str | None, option("ADDRESS", "Measure and caption on the Dask cluster whose scheduler has this address.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Build, resume or extend a benchmark.

    The workspace remembers the libraries and settings, so a bare `mtqa build` resumes.
    """
    _exit_if_too_little_kept(run_command(context, api.build, _print_build, HOW_TO_RESUME))


def _print_build(summary: Summary) -> None:
    if summary.estimate:
        print_estimate(summary, summary.estimate)
    else:
        print_summary(summary)


def _exit_if_too_little_kept(summary: Summary) -> None:
    if summary.state == "empty" or not (summary.estimate or (summary.kept and not summary.shortfall)):
        raise typer.Exit(1)
