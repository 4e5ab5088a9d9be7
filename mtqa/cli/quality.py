"""This module defines the command `check`, and prints its report."""

from pathlib import Path
from typing import Annotated

import typer

from mtqa import api
from mtqa.cli import flags
from mtqa.cli.conventions import HOW_TO_RESUME, run_command
from mtqa.cli.flags import option, switch
from mtqa.cli.print_summary import print_spending
from mtqa.cli.print_suspects import print_suspects
from mtqa.cli.terminal import one_line, print_table, say
from mtqa.schemas.checks import rejects, rule_title
from mtqa.schemas.summary import Checked


def check(
    context: typer.Context,
    file: flags.Benchmark = None,
    audio_dir: flags.AudioDir = None,
    judge: Annotated[bool, switch("--judge", "Test the LLM judge with planted errors. It costs money.")] = False,
    blind: Annotated[
        list[str] | None, option("MODEL", "Have this LLM answer without audio. It costs money. May be repeated.")
    ] = None,
    sample: Annotated[int, option("N", "Number of pairs or groups for --judge and --blind.")] = 100,
    seed: flags.Seed = 0,
    dry_run: flags.DryRun = False,
    budget: flags.Budget = None,
    concurrency: flags.Concurrency = 16,
    retry_failed: flags.Retry = False,
    run: flags.Run = None,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Check that the answers are true and need listening."""
    run_command(context, api.check, _print_checked, HOW_TO_RESUME)


def _print_checked(found: Checked) -> None:
    policy = f", kept by the policy {found.policy}" if found.policy else ""
    counts = f"{found.questions:,} questions on {found.pairs:,} {found.unit}s"
    say(f"Checked {one_line(found.source)}: {counts}{policy}.", "bold")
    say("In brackets are 95% intervals.")
    for table in found.tables():
        print_table(table)
    for flag in found.flags:
        if flag.examples and (rejects(flag.rule) or flag.rule == "doubted"):
            say(f"\n{rule_title(flag.rule)}. Examples:", "bold")
            for case in flag.examples:
                outcome = "" if not found.policy else ", kept" if case.is_kept else ", not kept"
                say(f"  {one_line(case.pair_id)}{outcome}: {one_line(case.question)}\n    {one_line(case.reason)}")
    if found.suspects:
        print_suspects(found.suspects)
    say("\nLimits", "bold")
    for limit in [*found.limits, *(found.suspects.advice if found.suspects else ())]:
        say(f"  {limit}")
    print_spending(found)
    say()
    for fault in [found.describe_evidence(), *found.faults]:
        say(one_line(fault), "bold")
