"""Print how far the judge or grader agrees with people."""

from mtqa.cli.terminal import one_line, print_table, say
from mtqa.schemas.alignment import NOT_COMPARED, Alignment
from mtqa.schemas.retrieval import GradeAlignment
from mtqa.schemas.summary import Summary

PAIRS_SHOWN = 10


def print_headline(summary: Summary) -> None:
    """Print, in a few lines, how far a run's judge or grader agrees with people."""
    if summary.alignment:
        say(summary.alignment.headline())
        _print_cautions(summary.alignment)
    if summary.items and summary.items.alignment:
        say(summary.items.alignment.headline())


def print_alignment(found: Alignment) -> None:
    say(f"Run {found.run_id}. Judge: {found.judge.describe() if found.judge else 'none'}", "bold")
    if found.questions:
        _print_figures(found)
    else:
        say(f"{NOT_COMPARED}\nRate the sample with `mtqa audit`, or in a sheet from `mtqa ratings export`.")
    if found.excluded_raters:
        say(f"Excluded: {', '.join(found.excluded_raters)}. `mtqa ratings include NAME` counts one again.")
    if found.left_out:
        say(f"Ratings left out because this run lacks their question or its verdict: {found.left_out:,}.")
    for draft in found.unrated[:PAIRS_SHOWN]:
        say(f"Question {draft.item_id}: {one_line(draft.describe())}")
    if more := len(found.unrated[PAIRS_SHOWN:]):
        say(f"And {more:,} more such remarks, which --json and the Alignment page list.")
    _print_cautions(found)
    if found.shortfalls == []:
        say("The profile's requirement is met.", "bold")


def print_grade_alignment(found: GradeAlignment) -> None:
    say(f"Run {found.run_id}. Grader: {found.grader}", "bold")
    say(found.headline())
    if found.comparisons:
        print_table(found.table())
    else:
        say("`mtqa ratings export FILE --recipe retrieval --audio DIR` writes a sheet to fill in.")


def _print_figures(found: Alignment) -> None:
    say(found.describe_counts())
    for table in found.tables():
        print_table(table)
    say(f"\n{found.describe_wrong_answers()}")
    for title, pairs in (
        ("Only the judge keeps", found.only_judge_keeps),
        ("Only people keep", found.only_people_keep),
    ):
        if pairs:
            say(f"{title}: {' '.join(pairs[:PAIRS_SHOWN])}{' and more' * (len(pairs) > PAIRS_SHOWN)}")


def _print_cautions(found: Alignment) -> None:
    for caution in found.cautions:
        say(f"Caution: {caution}")
    if found.shortfalls:
        say(f"The profile's requirement is not met: {'; '.join(found.shortfalls)}.", "bold")
