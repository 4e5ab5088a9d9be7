"""This module defines the command `mend`."""

from pathlib import Path
from typing import Annotated

import typer

from mtqa import api
from mtqa.cli import flags
from mtqa.cli.conventions import run_command
from mtqa.cli.flags import argument, option, switch
from mtqa.cli.terminal import one_line, say
from mtqa.schemas.explanation import Mended
from mtqa.schemas.question_spec import OPTION_LETTERS
from mtqa.schemas.questions import Question

FLIPS_SHOWN = 5


def mend(
    context: typer.Context,
    name: Annotated[str, argument("ID", "Give a question's id or the start of it, or a pair's id with --type.")],
    by: Annotated[str, option("NAME", "Name the person who mends it. The name is not published.")],
    note: Annotated[str, option("TEXT", "Give the reason, which all but --undo need. It is not published.")] = "",
    drop: Annotated[bool, switch("--drop", "Take this question out, and keep the rest of its pair.")] = False,
    question: Annotated[str | None, option("TEXT", "Reword the question.")] = None,
    answer: Annotated[
        str | None, option("TEXT", "Correct the answer. For multiple choice, give an option's letter or text.")
    ] = None,
    options: Annotated[
        list[str] | None,
        typer.Option("--option", metavar="LETTER=TEXT", help="Reword one option, such as B=Slower. May be repeated."),
    ] = None,
    reasoning: Annotated[
        str | None, option("TEXT", "Give a new reasoning. Without one, a new question or answer loses the old one.")
    ] = None,
    keep_reasoning: Annotated[
        bool, switch("--keep-reasoning", "Keep the old reasoning, because the new wording means the same.")
    ] = False,
    attributes: Annotated[
        list[str] | None,
        typer.Option("--attribute", metavar="NAME", help="Name what the question now compares. May be repeated."),
    ] = None,
    undo: Annotated[bool, switch("--undo", "Go back to the question as it was written.")] = False,
    type: Annotated[str | None, option("NAME", "Choose the pair's question of this type, such as yes_no.")] = None,
    export: Annotated[
        bool, switch("--export/--no-export", "Rewrite the dataset's folder. Use --no-export for a series of mends.")
    ] = True,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Drop, reword or correct one question of a pair.

    The rest of the pair stays. It checks the question against the audio again and rewrites the dataset.
    No model is called.
    """
    run_command(context, api.mend, _print_mended, "`mtqa status` says whether the mend was saved.")


def _print_mended(found: Mended) -> None:
    entry = found.mend
    done = {"change": f"now has the id {entry.mended_id}", "drop": "is dropped", "undo": "is no longer mended"}
    say(f"Question {entry.item_id} of {found.unit} {entry.pair_id} {done[entry.action]}.", "bold")
    if found.after:
        _print_question(found.after)
    if found.check:
        say(f"Evidence: {found.check.evidence}")
        for finding in found.check.findings:
            say(f"  {one_line(finding.describe())}")
        for flag in found.check.flags:
            if not any(flag.rule == own.status and flag.reason.endswith(own.heard) for own in found.check.findings):
                say(f"  Flag: {one_line(flag.reason)}")
    if found.is_contradicted:
        say("WARNING: the audio contradicts this question. Listen again; --undo takes a mend back.", "bold red")
    if found.decision:
        was = found.decision_before.outcome if found.decision_before else found.decision.outcome
        change = f" (it was {was})" * (was != found.decision.outcome)
        verb = "will be" if found.is_waiting else "is"
        say(f"The {found.unit} {verb} {found.decision.outcome}{change}: {one_line(found.decision.reason)}", "bold")
    for flip in found.other_flips[:FLIPS_SHOWN]:
        change = f"goes from {flip.before.outcome} to {flip.after.outcome}"
        say(f"Also, {found.unit} {flip.pair_id} {change}: {one_line(flip.after.reason)}")
    if (more := len(found.other_flips) - FLIPS_SHOWN) > 0:
        say(f"Other decisions that change: {more:,}. --json lists them.")
    for note in found.notes:
        say(one_line(note))
    if found.is_waiting and found.decision:
        say("The workspace is in use, so the mend is saved and waits. The next build or `mtqa export` applies it.")
    elif found.is_waiting:
        say("The mend is saved. The next build applies it, and checks it against the audio.")
    elif found.dataset:
        say(f"Dataset: {found.dataset}")
    else:
        say("To update the dataset's folder, run `mtqa export`.")


def _print_question(question: Question) -> None:
    say(f"  Q: {one_line(question.question)}")
    for letter, text in zip(OPTION_LETTERS, question.options or (), strict=False):
        say(f"     ({letter}) {one_line(text)}")
    say(f"  A: {one_line(question.answer)}")
    if question.reasoning:
        say(f"  Reasoning: {one_line(question.reasoning)}")
