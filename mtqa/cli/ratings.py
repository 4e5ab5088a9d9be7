"""The commands through which people check the judge."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import mtqa
from mtqa.cli.conventions import JsonOption, RunOption, WorkspaceOption, reporting_errors
from mtqa.cli.print_alignment import print_alignment
from mtqa.cli.terminal import print_table, say
from mtqa.errors import InputError
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.recipe import MAIN_RECIPE, checked_recipe, recipe_flag

SampleOption = Annotated[
    int | None, typer.Option(metavar="N", help="Number of pairs to rate. Default: the profile's value, or 100.")
]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="Give the rater's name.")]
SeedOption = Annotated[
    int | None,
    typer.Option(metavar="N", help="Random seed for drawing the sample. Default: the profile's value, or 0."),
]
RecipeOption = Annotated[
    str,
    typer.Option(
        metavar="comparative|retrieval",
        help="Choose ratings of comparative questions, or relevance grades of retrieval clips.",
    ),
]

ratings = typer.Typer(
    no_args_is_help=True, help="Export and import ratings, and choose which raters count.", rich_markup_mode=None
)


def audit(
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help="Listen on this port. Default: 8765, or a free port if that is taken."
        ),
    ] = None,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Listen on this address. On any but 127.0.0.1, visitors need a token."),
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            envvar="MTQA_AUDIT_TOKEN",
            help="Require this token from visitors. Default: a random one if the page is shared.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Accept another host name for this machine, such as a proxy's. May be repeated."
        ),
    ] = None,
    rate_only: Annotated[
        bool,
        typer.Option(
            "--rate-only", help="Serve only the rating pages, which hide the judge's scores and the tracks' names."
        ),
    ] = False,
    sample: SampleOption = None,
    seed: SeedOption = None,
    run: RunOption = None,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Serve a web page to browse, hear, override and rate pairs."""
    with (
        reporting_errors(as_json),
        mtqa.audit_page(
            workspace,
            host=host,
            port=port,
            token=token,
            allowed_hosts=allow_host or (),
            rate_only=rate_only,
            sample=sample,
            seed=seed,
            run=run,
        ) as page,
    ):
        if as_json:
            print(json.dumps({"url": page.url}), flush=True)
        else:
            say(f"The audit page is at {page.url}\nRatings and overrides are saved as they are made. Ctrl-C stops it.")
            if page.is_shared:
                say("Whoever has that link can use the page. It is not encrypted: use a network that you trust.")
        with suppress(KeyboardInterrupt):
            page.wait()


def align(
    run: RunOption = None,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Compare the judge's scores with people's ratings."""
    with reporting_errors(as_json):
        is_main = checked_recipe(recipe, (MAIN_RECIPE, "retrieval")) == MAIN_RECIPE
        if run is not None and not is_main:
            raise InputError("--run is for comparative questions. People grade the retrieval dataset as it stands.")
        found = mtqa.align(workspace, run=run) if is_main else mtqa.align_grades(workspace)
    if as_json:
        print(found.model_dump_json())
    elif isinstance(found, Alignment):
        print_alignment(found)
    else:
        say(f"Run {found.run_id}. Grader: {found.grader}", "bold")
        say(found.headline())
        if found.comparisons:
            print_table(found.table())
        else:
            say("`mtqa ratings export FILE --recipe retrieval --audio DIR` writes a sheet to fill in.")


@ratings.command("export")
def export_ratings(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Name the CSV file to write. It must not exist yet.")],
    rater: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write a sheet for this rater, without other raters' scores.")
    ] = None,
    audio: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the sheet's audio to this folder, named by id.")
    ] = None,
    sample: SampleOption = None,
    seed: SeedOption = None,
    run: RunOption = None,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Write the ratings to a CSV file. Unrated questions of the sample get blank rows."""
    with reporting_errors(as_json):
        found = mtqa.export_ratings(
            file, workspace=workspace, rater=rater, audio=audio, sample=sample, seed=seed, run=run, recipe=recipe
        )
    if as_json:
        print(found.model_dump_json())
    else:
        say(f"Wrote {found.file}. Ratings: {found.rated:,}. Rows to fill in: {found.blank:,}.")
        if found.audio:
            say(f"Audio: {found.audio}")


@ratings.command("import")
def import_ratings(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Give a CSV file with item_id, rater and the four scores.")
    ],
    rater: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this name for rows that have no rater.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Import a row even if its rater has changed that rating since.")
    ] = False,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Import ratings from a CSV file. If any row is wrong, nothing is imported."""
    with reporting_errors(as_json):
        found = mtqa.import_ratings(file, workspace=workspace, rater=rater, overwrite=overwrite, recipe=recipe)
    if as_json:
        print(found.model_dump_json())
    else:
        say(f"{found.describe()} `mtqa align{recipe_flag(recipe)}` gives the figures.")


@ratings.command()
def exclude(name: NameArgument, workspace: WorkspaceOption = Path("data"), as_json: JsonOption = False) -> None:
    """Leave a rater out of the figures. The ratings are kept, and each report says that a rater was left out."""
    _count(name, False, workspace, as_json)


@ratings.command()
def include(name: NameArgument, workspace: WorkspaceOption = Path("data"), as_json: JsonOption = False) -> None:
    """Count an excluded rater again."""
    _count(name, True, workspace, as_json)


def _count(name: str, is_counted: bool, workspace: Path, as_json: bool) -> None:
    with reporting_errors(as_json):
        choice = mtqa.count_rater(name, is_counted, workspace=workspace)
    if as_json:
        print(choice.model_dump_json())
    else:
        say(f"The ratings of {choice.rater} {'count' if is_counted else 'are left out'}.")
