"""The commands that explain, compare and change the filter's decisions."""

from pathlib import Path
from typing import Annotated

import typer

import mtqa
from mtqa.cli.conventions import JsonOption, RunOption, WorkspaceOption, reporting_errors
from mtqa.cli.print_explanation import print_diff, print_explanation, print_item
from mtqa.cli.print_summary import print_outcome
from mtqa.cli.terminal import say
from mtqa.schemas.excerpts import ItemAccount

AllOption = Annotated[bool, typer.Option("--all", help="List every decision that changed, and not only the first 20.")]
Least = Annotated[
    int | None,
    typer.Option(metavar="1-5", help="Minimum score for this criterion. It takes precedence over --min-score."),
]


def explain(
    name: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="Give the id of a pair, question, track or item, the start of an id, or a track's name."
        ),
    ],
    brief: Annotated[bool, typer.Option("--brief", help="Leave out the captions, prompts and raw replies.")] = False,
    run: RunOption = None,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Show how a pair, question or track was made, and its cost."""
    with reporting_errors(as_json):
        found = mtqa.explain(name, workspace=workspace, run=run)
    if as_json:
        print(found.model_dump_json())
    elif isinstance(found, ItemAccount):
        print_item(found, brief)
    else:
        print_explanation(found, brief)


def diff(
    before: Annotated[
        int | None,
        typer.Argument(metavar="BEFORE", help="Number of the earlier run. Default: the previous dataset's run."),
    ] = None,
    after: Annotated[
        int | None, typer.Argument(metavar="AFTER", help="Number of the later run. Default: the current dataset's run.")
    ] = None,
    shows_all: AllOption = False,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """List the decisions that changed between two runs, and why."""
    with reporting_errors(as_json):
        found = mtqa.diff(before, after, workspace=workspace)
    if as_json:
        print(found.model_dump_json())
    else:
        print_diff(found, shows_all)


def refilter(
    policy: Annotated[str | None, typer.Option(metavar="paper|verified", help="Switch to this filter policy.")] = None,
    min_score: Annotated[int | None, typer.Option(metavar="1-5", help="Minimum score for all three criteria.")] = None,
    min_correctness: Least = None,
    min_comparative_validity: Least = None,
    min_reasoning_quality: Least = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the profile's policy and thresholds.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show which decisions would change, and change nothing.")
    ] = False,
    shows_all: AllOption = False,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Filter the pairs again, without calling a model.

    It uses the judge's stored scores and rewrites the dataset. Later builds use the new filter too.
    """
    with reporting_errors(as_json, "The dataset is as it was."):
        found = mtqa.refilter(
            workspace=workspace,
            policy=policy,
            min_score=min_score,
            min_correctness=min_correctness,
            min_comparative_validity=min_comparative_validity,
            min_reasoning_quality=min_reasoning_quality,
            reset=reset,
            dry_run=dry_run,
        )
    if as_json:
        print(found.model_dump_json())
    else:
        print_diff(found.diff, shows_all)
        say()
        print_outcome(found)
        say("This was a dry run: nothing has changed." if dry_run else f"Dataset: {found.dataset}")
    if not (found.kept or dry_run):
        raise typer.Exit(1)


def override(
    pair: Annotated[str, typer.Argument(metavar="PAIR", help="Give the pair's id, or the start of it.")],
    action: Annotated[
        str, typer.Argument(metavar="keep|drop|undo", help="Keep the pair, drop it, or undo an override.")
    ],
    by: Annotated[str, typer.Option(metavar="NAME", help="Name the person who decides. The name is not published.")],
    note: Annotated[
        str,
        typer.Option(
            metavar="TEXT", help="Give the reason, which keep and drop need. It is published with the dataset."
        ),
    ] = "",
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Keep or drop a pair by hand, or undo that."""
    with reporting_errors(as_json):
        made = mtqa.override(pair, action, by=by, note=note, workspace=workspace)
    if as_json:
        print(made.model_dump_json())
    else:
        say(f"{made.pair_id} is {made.outcome or 'left to the filter again'}.")
        say("`mtqa export` with its --recipe, or the next build, writes that into the dataset's folder.")
