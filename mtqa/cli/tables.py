"""Summaries and the status, for a terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtqa.schemas.base import printable
from mtqa.schemas.summary import Status, Summary

PROBLEMS_SHOWN = 10
TITLES = {
    "scan": "Read files",
    "measure": "Measure",
    "pair": "Pair",
    "caption": "1 Caption",
    "track_qa": "2 Single-track QA",
    "compare": "3 Comparative QA",
    "judge": "4 Judge",
    "filter": "Filter",
}


def say(text: str = "", style: str = "") -> None:
    Console().print(Text(printable(text), style=style), soft_wrap=True)


def print_summary(summary: Summary) -> None:
    say()
    _print_outcome(summary)
    cached = sum(stage.cached for stage in summary.stages if stage.stage in ("caption", "track_qa", "compare", "judge"))
    say(f"Model calls: {summary.calls}. Results taken from the cache: {cached}.")
    if summary.tracks_left:
        say(f"Tracks that left the dataset: {summary.tracks_left}. What was made for them stays in the cache.")
    _print_problems(summary)
    if example := summary.example:
        say(f"\nExample: pair {example.pair_id}", "bold")
        say(f"  Track A: {_line(example.track_a)}\n  Track B: {_line(example.track_b)}")
        for question in example.questions:
            say(f"  Q: {_line(question.question)}\n  A: {_line(question.answer)}")
    say(f"\n{'Trial' if summary.is_trial else 'Dataset'}: {summary.dataset}")


def print_status(status: Status) -> None:
    say(f"Workspace: {status.workspace}")
    if status.settings:
        say(status.settings.describe())
    if status.building:
        say(f"\nA build is running (process {status.building.pid}). The rest is as it was before that began.", "bold")
        for stage in status.building.stages:
            say(f"  {TITLES.get(stage.stage, stage.stage):<20} {stage.done}/{stage.total}")
    if status.current:
        say(f"\nDataset, from run {status.current.run_id}: {status.current.dataset}", "bold")
        _print_run(status.current)
    else:
        say("\nNo build has finished here yet.")
    if (latest := status.latest) and not status.building:
        endings = {"finished": "finished", "refused": "was refused for bad input"}
        ending = endings.get(latest.state, "stopped early; run the same command to resume")
        say(f"\n{'Trial' if latest.is_trial else 'Build'} (run {latest.run_id}) {ending}.", "bold")
        _print_run(latest)
    if status.usage:
        say("\nModel calls and tokens, over all runs", "bold")
        _print_table(
            ("Model", "Calls", "Input", "cached", "Output", "reasoning"),
            (
                (
                    f"{u.model} at {u.provider}",
                    u.calls,
                    u.input_tokens,
                    u.cached_tokens,
                    u.output_tokens,
                    u.reasoning_tokens,
                )
                for u in status.usage
            ),
        )


def _print_run(summary: Summary) -> None:
    _print_table(
        ("Stage", "Done", "Cached", "Failed", "Calls", "Maker"),
        ((TITLES[s.stage], s.done, s.cached, s.failed, s.calls, ", ".join(s.makers)) for s in summary.stages),
    )
    if summary.state == "finished":
        _print_outcome(summary)
    for warning in summary.warnings:
        say(f"Warning: {warning}")
    _print_problems(summary)


def _print_outcome(summary: Summary) -> None:
    say(
        f"Kept {summary.kept} of {summary.pairs} pairs from {summary.tracks} tracks: {summary.questions} questions. "
        f"Rejected {summary.rejected}, failed {summary.failed}.",
        "bold",
    )
    if summary.rules:
        reasons = ", ".join(f"{rule.replace('_', ' ')} {count}" for rule, count in summary.rules.items())
        say(f"Not kept: {reasons}.")
    if not summary.kept and not summary.failed:
        say("Each pair's reason is in pairs.jsonl. More tracks, or a larger --pairs-per-track, give more pairs.")


def _print_problems(summary: Summary) -> None:
    if not summary.problems:
        return
    say(f"Problems: {len(summary.problems)}")
    for problem in summary.problems[:PROBLEMS_SHOWN]:
        where = "" if problem.stage in ("scan", "measure") else f"{TITLES[problem.stage]}, "
        say(f"  {where}{_line(problem.subject)}: {_line(problem.message)}")
    if (more := len(summary.problems) - PROBLEMS_SHOWN) > 0:
        say(f"  and {more} more; `mtqa status --json` lists them all")


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        is_text = heading in ("Stage", "Maker", "Model")
        table.add_column(heading, justify="left" if is_text else "right", overflow="fold", no_wrap=heading == "Stage")
    for row in rows:
        table.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else printable(cell)) for cell in row))
    Console().print(table)


def _line(text: str) -> str:
    return text.replace("\n", "\\n")
