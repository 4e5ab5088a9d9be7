"""The commands that score models."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import mtqa
from mtqa.cli import conventions as given
from mtqa.cli.print_summary import print_spending
from mtqa.cli.terminal import line, print_table, say
from mtqa.errors import InputError
from mtqa.formats import spreadsheets
from mtqa.schemas.base import markdown_text, printable
from mtqa.schemas.ranking import RunScore
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.scores import Leaderboard, Standings

MatchingOption = Annotated[
    str,
    typer.Option(
        metavar="fair|exact|official",
        help="Choose how answers are matched. exact is the rule that the paper states, and official is the rule "
        "in the paper's code.",
    ),
]
JudgeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="MODEL", help="Have this LLM score the sentence answers. It costs money. May be repeated."),
]
BertOption = Annotated[bool, typer.Option("--bertscore", help="Add BERTScore, which downloads roberta-large.")]
BertModelOption = Annotated[
    str | None, typer.Option(metavar="NAME|DIR", help="Use this model for BERTScore instead of roberta-large.")
]
BertLayerOption = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="Use this layer of the BERTScore model. Needed if bert-score does not know the model."
    ),
]
NOT_OPTIONS = ("file", "files", "as_json", "form")


def evaluate(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="Give a benchmark file, such as multi_qa.json. Default: the workspace's dataset."
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="Run this model: openai:NAME, qwen2-audio, flamingo, module:Class, FILE.toml, random, majority, "
            "measured or library. May be repeated. Default: the baselines.",
        ),
    ] = None,
    comparator: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Have --model caption the tracks, and this LLM answer from the captions (the paper's Cap path).",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Show the model under this name on the leaderboard.")
    ] = None,
    controls: Annotated[
        bool, typer.Option("--controls", help="Ask the closed questions again without audio, and with A and B swapped.")
    ] = False,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Evaluate on a random sample of N pairs. Default: all pairs.")
    ] = None,
    seed: given.SeedOption = 0,
    recipe: Annotated[
        str, typer.Option(metavar="comparative|relations", help="Choose the dataset to evaluate on.")
    ] = MAIN_RECIPE,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="Evaluate on this split of the dataset. Default: test.")
    ] = None,
    audio_dir: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Look for the benchmark file's audio here. May be repeated."),
    ] = None,
    max_seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Give the model only the first S seconds of each track.")
    ] = None,
    matching: MatchingOption = "fair",
    judge: JudgeOption = None,
    bertscore: BertOption = False,
    bertscore_model: BertModelOption = None,
    bertscore_layer: BertLayerOption = None,
    dry_run: given.DryRunOption = False,
    budget: given.BudgetOption = None,
    concurrency: given.ConcurrencyOption = 16,
    retry_failed: given.RetryOption = False,
    workspace: given.WorkspaceOption = Path("data"),
    as_json: given.JsonOption = False,
) -> None:
    """Run models on the benchmark, and show the leaderboard."""
    with given.reporting_errors(as_json, given.HOW_TO_RESUME):
        found = mtqa.evaluate(file, **_options(context))
    _report(found, as_json)


def score(
    context: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS", help="Give a file of predictions, as the paper's runner writes them, or a TREC run."
        ),
    ],
    gold: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Read the right answers from this file: qrels for a TREC run, or test.jsonl for predictions with ids.",
        ),
    ] = None,
    matching: MatchingOption = "fair",
    judge: JudgeOption = None,
    bertscore: BertOption = False,
    bertscore_model: BertModelOption = None,
    bertscore_layer: BertLayerOption = None,
    dry_run: given.DryRunOption = False,
    budget: given.BudgetOption = None,
    concurrency: given.ConcurrencyOption = 16,
    retry_failed: given.RetryOption = False,
    workspace: given.WorkspaceOption = Path("data"),
    as_json: given.JsonOption = False,
) -> None:
    """Score a file of predictions, or a retriever's run. It needs no build."""
    from mtqa.formats.trec import is_run

    with given.reporting_errors(as_json, given.HOW_TO_RESUME):
        if (is_trec := is_run(file)) and (judge or bertscore or bertscore_model or matching != "fair"):
            raise InputError(f"{file} is a TREC run, and --judge, --bertscore and --matching are for answers.")
        found = (
            mtqa.score_run(file, gold=gold, workspace=workspace) if is_trec else mtqa.score(file, **_options(context))
        )
    if as_json:
        print(found.model_dump_json())
    elif isinstance(found, RunScore):
        print_table(found.table())
        for warning in found.warnings:
            say(warning)
    else:
        _print(Leaderboard(benchmark=str(file), matching=found.matching, scores=[found], differences=[]))
        print_spending(found)


def leaderboard(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PREDICTIONS", help="Give files of predictions. Default: those that `mtqa evaluate` has stored."
        ),
    ] = None,
    form: Annotated[
        str, typer.Option("--format", metavar="table|markdown|csv", help="Print the leaderboard in this format.")
    ] = "table",
    compare: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="ONE ANOTHER", help="Test the difference between these two models on every metric."),
    ] = None,
    matching: MatchingOption = "fair",
    judge: JudgeOption = None,
    bertscore: BertOption = False,
    bertscore_model: BertModelOption = None,
    bertscore_layer: BertLayerOption = None,
    dry_run: given.DryRunOption = False,
    budget: given.BudgetOption = None,
    workspace: given.WorkspaceOption = Path("data"),
    as_json: given.JsonOption = False,
) -> None:
    """Rank models, with confidence intervals and paired tests."""
    with given.reporting_errors(as_json, given.HOW_TO_RESUME):
        if form not in ("table", "markdown", "csv"):
            raise InputError(f"--format is table, markdown or csv, and not {form}.")
        found = mtqa.leaderboard(files or (), **_options(context))
    if as_json or form == "table":
        _report(found, as_json)
    elif form == "markdown":
        print(printable("\n\n".join(map(_markdown, found.leaderboards))))
    else:
        rows = [row for board in found.leaderboards for row in board.rows()]
        sys.stdout.buffer.write(spreadsheets.csv_bytes(list({name: None for row in rows for name in row}), rows))


def _options(context: typer.Context) -> dict[str, Any]:
    """The flags have the names of the functions' keywords."""
    return {name: value for name, value in context.params.items() if name not in NOT_OPTIONS and value is not None}


def _report(found: Standings, as_json: bool) -> None:
    if as_json:
        print(found.model_dump_json())
        return
    for board in found.leaderboards:
        _print(board)
    print_spending(found)
    if found.files:
        say(f"\nPredictions: {found.files[0].parent}")


def _print(board: Leaderboard) -> None:
    say(f"\nOn {line(board.benchmark)}, with {board.matching} matching. Under each score is its 95% interval.", "bold")
    for table in board.tables(is_narrow=True):
        print_table(table)
    for number, warning in enumerate(board.warnings):
        say("\n" * (not number) + line(warning))


def _markdown(board: Leaderboard) -> str:
    parts = [
        f"## On {markdown_text(board.benchmark)}",
        f"With {board.matching} matching. In brackets are 95% intervals.",
        *(table.markdown(with_title_and_note=True) for table in board.tables()),
    ]
    return "\n\n".join(filter(None, [*parts, "\n".join(f"- {markdown_text(text)}" for text in board.warnings)]))
