"""This module prints the questions on which the evaluated models cast doubt."""

from mtqa.cli.terminal import one_line, say
from mtqa.schemas.suspects import Suspect, Suspects

SHOWN = 5  # of each list


def print_suspects(found: Suspects) -> None:
    """Print the strongest cases of each list that the evaluations allow, and what to do with them."""
    wrong, silent, always = found.same_wrong, found.right_in_silence, found.always_right_in_silence
    if not (wrong.of or silent.of):
        return
    say(f"\nWhat the models show ({one_line(', '.join(found.models))})", "bold")
    if wrong.of:
        say(f"Every model gave the same wrong answer, so the gold answer is suspect: {wrong.describe()}")
        for case in wrong.questions[:SHOWN]:
            _print_case(case, f"All {case.asked} models chose: {case.chosen}")
    if silent.of:
        say("\n" * bool(wrong.of) + f"A model was right with silence for audio: {silent.describe()}")
        if always.of:
            say(f"Every model was right with silence: {always.describe()}")
        for case in silent.questions[:SHOWN]:
            _print_case(case, f"Right with silence, {len(case.models)} of {case.asked}: {', '.join(case.models)}")
    if wrong.questions or silent.questions:
        is_cut = max(len(wrong.questions), len(silent.questions)) > SHOWN
        say("\nThe strongest cases are first." + " --json lists them all." * is_cut)
        say("Look at one with `mtqa explain ID`, and correct or drop it with `mtqa mend ID`.")


def _print_case(case: Suspect, finding: str) -> None:
    say(f"  {case.item_id}  {one_line(case.question)}")
    say(f"    Gold ({case.evidence}): {one_line(case.gold)}")
    say(f"    {one_line(finding)}")
