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

SampleOption = Annotated[int | None, typer.Option(metavar="N", help="Pairs to rate (the profile's: at first 100).")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The rater.")]
SeedOption = Annotated[int | None, typer.Option(metavar="N", help="Another seed gives another sample.")]
RecipeOption = Annotated[str, typer.Option(metavar="comparative|retrieval", help="Ratings of questions, or grades.")]

ratings = typer.Typer(
    no_args_is_help=True, help="Ratings to and from CSV, and which raters count.", rich_markup_mode=None
)


def audit(
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="By default 8765, or a free one if that is taken.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="To listen on. Any other needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(metavar="TEXT", envvar="MTQA_AUDIT_TOKEN", help="In place of a new, random one.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further name under which people reach this machine.")
    ] = None,
    rate_only: Annotated[bool, typer.Option("--rate-only", help="Serve nothing that shows scores or names.")] = False,
    sample: SampleOption = None,
    seed: SeedOption = None,
    run: RunOption = None,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Serve the audit page: browse, listen, override and rate."""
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
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new CSV file.")],
    rater: Annotated[
        str | None, typer.Option(metavar="NAME", help="A sheet for this rater, with no other's scores.")
    ] = None,
    audio: Annotated[Path | None, typer.Option(metavar="DIR", help="Put the sheet's tracks here, named by id.")] = None,
    sample: SampleOption = None,
    seed: SeedOption = None,
    run: RunOption = None,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Write the ratings, and blank rows for the rest of the sample."""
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
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file with item_id, rater and the four scores.")],
    rater: Annotated[str | None, typer.Option(metavar="NAME", help="For the rows that name none.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Also where that takes back a later rating.")] = False,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: WorkspaceOption = Path("data"),
    as_json: JsonOption = False,
) -> None:
    """Store a sheet's ratings. One bad row refuses the whole file."""
    with reporting_errors(as_json):
        found = mtqa.import_ratings(file, workspace=workspace, rater=rater, overwrite=overwrite, recipe=recipe)
    if as_json:
        print(found.model_dump_json())
    else:
        say(f"{found.describe()} `mtqa align{recipe_flag(recipe)}` gives the figures.")


@ratings.command()
def exclude(name: NameArgument, workspace: WorkspaceOption = Path("data"), as_json: JsonOption = False) -> None:
    """Leave a rater out of the figures. The ratings stay, and each report says that a rater was left out."""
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
