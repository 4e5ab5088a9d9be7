"""This module declares the flags that several commands share, and the three usual kinds of flag."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mtqa.schemas.recipe import RECIPES


def option(metavar: str, text: str) -> Any:
    """Declare a flag that takes a value, which the help shows as `metavar`."""
    return typer.Option(metavar=metavar, help=text)


def switch(name: str, text: str) -> Any:
    """Declare a flag that takes no value."""
    return typer.Option(name, help=text)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text)


Workspace = Annotated[
    Path, typer.Option("--workspace", metavar="DIR", help="Folder that holds the cache, the settings and the dataset.")
]
Run = Annotated[
    int | None,
    typer.Option("--run", metavar="N", help="Use this run instead of the current one. `mtqa status` lists the runs."),
]
AudioDir = Annotated[
    list[Path] | None, option("DIR", "Look for audio here if it is not beside the file that lists it. May be repeated.")
]
Column = Annotated[
    list[str] | None,
    option("FIELD=HEADING", "Read a manifest's field from this column, as in path=mp3_file. May be repeated."),
]
Encoding = Annotated[
    str | None, option("NAME", "Read tables, playlists and tags that are not Unicode in this encoding, such as cp1250.")
]
Recipe = Annotated[str, option("|".join(RECIPES), "Choose the kind of benchmark.")]
Json = Annotated[bool, switch("--json", "Print the result as one JSON object.")]
Benchmark = Annotated[
    Path | None, argument("FILE", "Give a benchmark file, such as multi_qa.json. Default: the workspace's dataset.")
]
Seed = Annotated[int, option("N", "Random seed for drawing the sample.")]
DryRun = Annotated[bool, switch("--dry-run", "Call no model. Show what is cached, what is new and what it would cost.")]
Budget = Annotated[float | None, option("USD", "Stop before this run could spend more US dollars than this.")]
Concurrency = Annotated[int, option("N", "Maximum number of calls at once.")]
Retry = Annotated[
    bool, switch("--retry-failed", "Try items that have used up their attempts again. This pays for them again.")
]
Audio = Annotated[bool, switch("--audio/--no-audio", "Include the audio. Use --no-audio if you may not share it.")]
Licence = Annotated[
    str | None,
    typer.Option("--licence", "--license", metavar="NAME", help="State this licence for the texts, such as cc-by-4.0."),
]
