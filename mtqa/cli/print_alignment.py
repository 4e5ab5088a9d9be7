"""The judge's alignment with people, for a terminal."""

from mtqa.cli.terminal import print_table, say
from mtqa.schemas.alignment import NOT_COMPARED, Agreement, Alignment, coefficient, percent

PAIRS_SHOWN = 10


def print_headline(alignment: Alignment) -> None:
    say(alignment.headline())
    _print_cautions(alignment)


def print_alignment(found: Alignment) -> None:
    say(f"Run {found.run_id}. Judge: {found.judge.describe() if found.judge else 'none'}", "bold")
    if found.questions:
        say(f"Raters: {found.raters}. Questions: {found.questions:,}. Pairs rated whole: {found.pairs:,}.")
        _print_figures(found)
    else:
        say(f"{NOT_COMPARED}\nRate the sample with `mtqa audit`, or in a sheet from `mtqa ratings export`.")
    if found.excluded_raters:
        say(f"Excluded: {', '.join(found.excluded_raters)}. `mtqa ratings include NAME` counts one again.")
    if found.left_out:
        say(f"Ratings left out, since this run lacks their questions or a verdict on them: {found.left_out:,}.")
    _print_cautions(found)
    if found.shortfalls == []:
        say("The profile's requirement is met.", "bold")


def _print_figures(found: Alignment) -> None:
    names = [criterion.name.replace("_", " ").capitalize() for criterion in found.criteria]
    _print_titled(
        ("Mean score", "Judge", "People"),
        [(name, f"{c.judge_mean:.2f}", f"{c.people_mean:.2f}") for name, c in zip(names, found.criteria, strict=True)],
    )
    _print_agreement("Judge against people", names, [criterion.judge_with_people for criterion in found.criteria])
    _print_agreement("Between people", names, [criterion.between_people for criterion in found.criteria])
    _print_titled(
        ("Mean difficulty", "Questions", "Judge", "People"),
        [(d.type, d.questions, f"{d.judge_mean:.2f}", f"{d.people_mean:.2f}") for d in found.difficulty],
    )
    cells = found.confusion
    _print_titled(
        (f"Pairs at {found.thresholds}", "People keep", "People drop"),
        [
            ("Judge keeps", cells.both_keep, cells.only_judge_keeps),
            ("Judge drops", cells.only_people_keep, cells.both_drop),
        ],
    )
    kept = found.kept_by_people.describe() if found.kept_by_people else "unknown, since none is rated whole"
    say(f"\nKept pairs that people would keep: {kept}.", "bold")
    for title, pairs in (
        ("Only the judge keeps", found.only_judge_keeps),
        ("Only people keep", found.only_people_keep),
    ):
        if pairs:
            say(f"{title}: {' '.join(pairs[:PAIRS_SHOWN])}{' and more' * (len(pairs) > PAIRS_SHOWN)}")


def _print_agreement(title: str, names: list[str], agreements: list[Agreement]) -> None:
    if agreements[0].comparisons:
        _print_titled(
            (title, "Comparisons", "Same score", "Weighted κ", "Ordinal α"),
            [
                (name, a.comparisons, percent(a.exact), coefficient(a.kappa), coefficient(a.alpha))
                for name, a in zip(names, agreements, strict=True)
            ],
        )


def _print_titled(headings: tuple[str, ...], rows: list[tuple[str | int, ...]]) -> None:
    say()
    print_table(headings, rows, left=headings[:1])


def _print_cautions(found: Alignment) -> None:
    for caution in found.cautions:
        say(f"Caution: {caution}")
    if found.shortfalls:
        say(f"The profile's requirement is not met: {'; '.join(found.shortfalls)}.", "bold")
