"""These commands let people rate questions, and compare the judge with their ratings."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from mtqa import api
from mtqa.cli import flags
from mtqa.cli.conventions import arguments, print_result, reporting_errors, run_command
from mtqa.cli.flags import argument, option, switch
from mtqa.cli.print_alignment import print_alignment, print_grade_alignment
from mtqa.cli.terminal import one_line, print_table, say
from mtqa.errors import InputError
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.raters import Invitation, Rater, Raters
from mtqa.schemas.recipe import MAIN_RECIPE, checked_recipe, recipe_flag
from mtqa.schemas.retrieval import RATED_RECIPES
from mtqa.schemas.reviews import Exported, RaterChoice

SampleOption = Annotated[int | None, option("N", "Number of pairs to rate. Default: the profile's value, or 100.")]
NameArgument = Annotated[str, argument("NAME", "Give the rater's name.")]
SeedOption = Annotated[
    int | None, option("N", "Random seed for drawing the sample. Default: the profile's value, or 0.")
]
RecipeOption = Annotated[
    str,
    option("comparative|retrieval", "Choose ratings of comparative questions, or relevance grades of retrieval clips."),
]

ratings = typer.Typer(
    no_args_is_help=True,
    help="Invite raters, and export and import their ratings.",
    rich_markup_mode=None,
)


def audit(
    context: typer.Context,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help="Listen on this port. Default: 8765, or a free port if that is taken."
        ),
    ] = None,
    host: Annotated[
        str, option("ADDRESS", "Listen on this address. On any but 127.0.0.1, visitors need a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            envvar="MTQA_AUDIT_TOKEN",
            help="Require this token from visitors. Default: a random one if the page is shared.",
        ),
    ] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host",
            metavar="NAME",
            help="Accept another host name for this machine, such as a proxy's. May be repeated.",
        ),
    ] = None,
    rate_only: Annotated[
        bool,
        switch("--rate-only", "Serve only the rating pages, and hide the judge, the tracks' names and other raters."),
    ] = False,
    sample: SampleOption = None,
    seed: SeedOption = None,
    run: flags.Run = None,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Serve a web page to browse, hear, mend and rate questions."""
    with reporting_errors(as_json), api.audit_page(**arguments(context)) as page:
        print_result(context, {"url": page.url}, lambda _: _print_link(page.url, page.is_shared, rate_only))
        with suppress(KeyboardInterrupt):
            page.wait()


def _print_link(url: str, is_shared: bool, is_rate_only: bool) -> None:
    say(f"The audit page is at {url}\nRatings and overrides are saved as they are made. Ctrl-C stops it.")
    if is_rate_only:
        say("Whoever has that link can rate under a new name. `mtqa ratings invite NAME` makes a personal link.")
    elif is_shared:
        say("Whoever has that link can see and change everything. Give raters `mtqa ratings invite NAME` instead.")
    if is_shared:
        say("The page is not encrypted: use a network that you trust.")


def align(
    context: typer.Context,
    run: flags.Run = None,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Compare the judge's scores with people's ratings."""
    with reporting_errors(as_json):
        is_main = checked_recipe(recipe, RATED_RECIPES) == MAIN_RECIPE
        if run is not None and not is_main:
            raise InputError("--run is for comparative questions. People grade the retrieval dataset as it stands.")
        found = api.align(workspace, run=run) if is_main else api.align_grades(workspace)
    if isinstance(found, Alignment):
        print_result(context, found, print_alignment)
    else:
        print_result(context, found, print_grade_alignment)


@ratings.command()
def invite(
    context: typer.Context,
    name: NameArgument,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="Address at which raters reach the page. Default: where it last ran."
        ),
    ] = None,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Make a rater's personal link to the Rate page. It works until it is withdrawn."""
    run_command(context, api.invite_rater, _print_invitation)


def _print_invitation(invitation: Invitation) -> None:
    rater = invitation.rater
    say(f"The personal link of {rater.name} is:\n{invitation.url}")
    say("Send it to them alone. It cannot be shown again, and works whenever `mtqa audit` is running.")
    if urlsplit(invitation.url).hostname in ("127.0.0.1", "localhost", "::1"):
        say("That address works only on this machine, or through an SSH tunnel. --url gives another.")
    if questions := sum(rater.counts):
        say(f"That name is in use, so the link also opens its earlier work. Questions worked on: {questions:,}.")
    if rater.links > 1:
        say("Their earlier links still work. `mtqa ratings withdraw NAME` ends them all.")


@ratings.command()
def withdraw(
    context: typer.Context, name: NameArgument, workspace: flags.Workspace = Path("data"), as_json: flags.Json = False
) -> None:
    """Withdraw a rater's links at once. Their ratings are kept, and still count."""
    run_command(context, api.withdraw_rater, _print_withdrawal)


def _print_withdrawal(rater: Rater) -> None:
    say(f"The links of {rater.name} no longer work. `mtqa ratings invite NAME` makes a new one.")
    if rater.ratings and rater.is_counted:
        say("Their ratings still count. `mtqa ratings exclude NAME` leaves them out.")


@ratings.command("list")
def list_raters(context: typer.Context, workspace: flags.Workspace = Path("data"), as_json: flags.Json = False) -> None:
    """List the raters, with their links and their number of ratings."""
    run_command(context, api.list_raters, _print_raters)


def _print_raters(found: Raters) -> None:
    for table in found.tables():
        print_table(table)
    if not found.raters:
        say("Nobody has rated yet. `mtqa ratings invite NAME` makes a link for a rater.")


@ratings.command("export")
def export_ratings(
    context: typer.Context,
    file: Annotated[Path, argument("FILE", "Name the CSV file to write. It must not exist yet.")],
    rater: Annotated[str | None, option("NAME", "Write a sheet for this rater, without other raters' scores.")] = None,
    audio: Annotated[Path | None, option("DIR", "Copy the sheet's audio to this folder, named by id.")] = None,
    sample: SampleOption = None,
    seed: SeedOption = None,
    run: flags.Run = None,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Write the ratings to a CSV file. Unrated questions of the sample get blank rows."""
    run_command(context, api.export_ratings, _print_exported)


def _print_exported(sheet: Exported) -> None:
    say(f"Wrote {sheet.file}. Ratings: {sheet.rated:,}. Rows to fill in: {sheet.blank:,}.")
    if sheet.incomplete:
        say(f"Ratings that still need a score on a criterion that was added later: {sheet.incomplete:,}.")
    if sheet.audio:
        say(f"Audio: {sheet.audio}")
    for name, rubric in sheet.rubrics.items():
        say(f"Give raters the rubric of the column {name}: {one_line(rubric)}")


@ratings.command("import")
def import_ratings(
    context: typer.Context,
    file: Annotated[Path, argument("FILE", "Give a CSV file with item_id, rater and a column for each score.")],
    rater: Annotated[str | None, option("NAME", "Use this name for rows that have no rater.")] = None,
    overwrite: Annotated[
        bool, switch("--overwrite", "Import a row even if its rater has changed that rating since.")
    ] = False,
    recipe: RecipeOption = MAIN_RECIPE,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Import ratings from a CSV file. If any row is wrong, nothing is imported."""
    next_step = f"`mtqa align{recipe_flag(recipe)}` gives the figures."
    run_command(context, api.import_ratings, lambda imported: say(f"{imported.describe()} {next_step}"))


@ratings.command()
def exclude(
    context: typer.Context, name: NameArgument, workspace: flags.Workspace = Path("data"), as_json: flags.Json = False
) -> None:
    """Leave a rater out of the figures. The ratings are kept, and each report says that a rater was left out."""
    run_command(context, partial(api.count_rater, is_counted=False), _print_rater_choice)


@ratings.command()
def include(
    context: typer.Context, name: NameArgument, workspace: flags.Workspace = Path("data"), as_json: flags.Json = False
) -> None:
    """Count an excluded rater again."""
    run_command(context, partial(api.count_rater, is_counted=True), _print_rater_choice)


def _print_rater_choice(choice: RaterChoice) -> None:
    say(f"The ratings of {choice.rater} {'count' if choice.is_counted else 'are left out'}.")
