"""These commands explain, compare and change the filter's decisions."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mtqa import api
from mtqa.cli import flags
from mtqa.cli.conventions import run_command
from mtqa.cli.flags import argument, option, switch
from mtqa.cli.print_explanation import print_diff, print_explanation
from mtqa.cli.print_summary import print_outcome
from mtqa.cli.terminal import say
from mtqa.schemas.explanation import Refiltered
from mtqa.schemas.reviews import Override

AllOption = Annotated[bool, switch("--all", "List every decision that changed, and not only the first 20.")]
MinScoreOption = Annotated[
    int | None, option("1-5", "Minimum score for this criterion. It takes precedence over --min-score.")
]


def explain(
    context: typer.Context,
    name: Annotated[
        str, argument("ID", "Give the id of a pair, question, track or item, the start of an id, or a track's name.")
    ],
    brief: Annotated[bool, switch("--brief", "Leave out the captions, prompts and raw replies.")] = False,
    run: flags.Run = None,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Show how a pair, question or track was made, and its cost."""
    run_command(context, api.explain, partial(print_explanation, is_brief=brief))


def diff(
    context: typer.Context,
    before: Annotated[
        int | None, argument("BEFORE", "Number of the earlier run. Default: the previous dataset's run.")
    ] = None,
    after: Annotated[
        int | None, argument("AFTER", "Number of the later run. Default: the current dataset's run.")
    ] = None,
    show_all: AllOption = False,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """List the decisions that changed between two runs, and why."""
    run_command(context, api.diff, partial(print_diff, show_all=show_all))


def refilter(
    context: typer.Context,
    policy: Annotated[str | None, option("paper|verified", "Switch to this filter policy.")] = None,
    min_score: Annotated[int | None, option("1-5", "Minimum score for all three criteria.")] = None,
    min_correctness: MinScoreOption = None,
    min_comparative_validity: MinScoreOption = None,
    min_reasoning_quality: MinScoreOption = None,
    min_difficulty: Annotated[int | None, option("1-5", "Lowest difficulty that a kept question may have.")] = None,
    min_criterion: Annotated[
        list[str] | None, option("NAME=SCORE", "Minimum score for a criterion that the profile defines. Repeatable.")
    ] = None,
    reset: Annotated[bool, switch("--reset", "Go back to the profile's policy and thresholds.")] = False,
    dry_run: Annotated[bool, switch("--dry-run", "Show which decisions would change, and change nothing.")] = False,
    show_all: AllOption = False,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Filter the pairs again, without calling a model.

    It uses the judge's stored scores and rewrites the dataset. Later builds use the new filter too.
    """
    result = run_command(
        context, api.refilter, partial(_print_refiltered, show_all=show_all), "The dataset has not changed."
    )
    if not (result.kept or dry_run):
        raise typer.Exit(1)


def _print_refiltered(result: Refiltered, show_all: bool) -> None:
    print_diff(result.diff, show_all)
    say()
    print_outcome(result)
    say("This was a dry run: nothing has changed." if result.is_dry else f"Dataset: {result.dataset}")


def override(
    context: typer.Context,
    pair: Annotated[str, argument("PAIR", "Give the pair's id, or the start of it.")],
    action: Annotated[str, argument("keep|drop|undo", "Keep the pair, drop it, or undo an override.")],
    by: Annotated[str, option("NAME", "Name the person who decides. The name is not published.")],
    note: Annotated[
        str, option("TEXT", "Give the reason, which keep and drop need. It is published with the dataset.")
    ] = "",
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Keep or drop a pair by hand, or undo that."""
    run_command(context, api.override, _print_override)


def _print_override(override: Override) -> None:
    say(f"{override.pair_id} is {override.outcome or 'left to the filter again'}.")
    say("To update the dataset's folder, run `mtqa export` with the dataset's --recipe, or build again.")
