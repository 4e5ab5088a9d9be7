"""The command that checks a benchmark."""

from pathlib import Path
from typing import Annotated

import typer

import mtqa
from mtqa.cli import conventions as given
from mtqa.cli.print_summary import print_spending
from mtqa.cli.terminal import line, print_table, say
from mtqa.schemas.checks import REJECTING, RULE_TITLES
from mtqa.schemas.summary import Checked


def check(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="Give a benchmark file, such as multi_qa.json. Default: the workspace's dataset."
        ),
    ] = None,
    audio_dir: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Look for the benchmark file's audio here. May be repeated."),
    ] = None,
    judge: Annotated[
        bool, typer.Option("--judge", help="Test the LLM judge with planted errors. It costs money.")
    ] = False,
    blind: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Have this LLM answer without audio. It costs money. May be repeated."),
    ] = None,
    sample: Annotated[int, typer.Option(metavar="N", help="Number of pairs for --judge and --blind.")] = 100,
    seed: given.SeedOption = 0,
    dry_run: given.DryRunOption = False,
    budget: given.BudgetOption = None,
    concurrency: given.ConcurrencyOption = 16,
    retry_failed: given.RetryOption = False,
    run: given.RunOption = None,
    workspace: given.WorkspaceOption = Path("data"),
    as_json: given.JsonOption = False,
) -> None:
    """Check that the answers are true and need listening."""
    with given.reporting_errors(as_json, given.HOW_TO_RESUME):
        found = mtqa.check(
            file,
            workspace=workspace,
            audio_dir=audio_dir or (),
            judge=judge,
            blind=blind or (),
            sample=sample,
            seed=seed,
            dry_run=dry_run,
            budget=budget,
            concurrency=concurrency,
            retry_failed=retry_failed,
            run=run,
        )
    if as_json:
        print(found.model_dump_json())
    else:
        _print(found)


def _print(found: Checked) -> None:
    policy = f", kept by the policy {found.policy}" if found.policy else ""
    say(f"Checked {line(found.source)}: {found.questions:,} questions on {found.pairs:,} pairs{policy}.", "bold")
    say("In brackets are 95% intervals.")
    for table in found.tables():
        print_table(table)
    for flag in found.flags:
        if flag.examples and flag.rule in REJECTING:
            say(f"\n{RULE_TITLES[flag.rule]}, as in", "bold")
            for case in flag.examples:
                fate = "" if not found.policy else ", kept" if case.is_kept else ", not kept"
                say(f"  {line(case.pair_id)}{fate}: {line(case.question)}\n    {line(case.reason)}")
    say("\nLimits", "bold")
    for limit in found.limits:
        say(f"  {limit}")
    print_spending(found)
    say()
    for fault in found.faults or [found.headline()]:
        say(line(fault), "bold")
