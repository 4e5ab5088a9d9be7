"""This module lays a leaderboard out as the tables that the terminal, the card and the audit page show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mtqa.schemas.metric_forms import ROTATED, form_of
from mtqa.schemas.relations import GROUPS, relation_of
from mtqa.schemas.tables import Table

if TYPE_CHECKING:
    from mtqa.schemas.scores import Figure, Leaderboard

NARROW_WIDTH = 60  # characters for the figures of a narrow table, beside the models' names
INTERVAL_WIDTH = len("100.0–100.0")
ERROR_TITLES = {
    "comparative_collapse": "Collapse",
    "attribute_hallucination": "Hallucination",
    "granularity_mismatch": "Granularity",
    "none": "Other",
}


def leaderboard_tables(board: Leaderboard, is_narrow: bool) -> Iterator[Table]:
    """Return the tables that have rows. `Leaderboard.tables` says what narrow tables are."""
    metrics = board.metrics
    closed = [metric for metric in metrics if form_of(metric).is_accuracy]
    types = [metric for metric in closed if metric.removesuffix(ROTATED) not in ("closed", *GROUPS)]
    parts = [
        *_closed_parts(board, closed, types),
        ("Choices by group, % right", [metric for metric in closed if metric in GROUPS]),
        ("Sentences", metrics[len(closed) :]),
    ]
    sentence = _sentence_metric(board)
    tables = [
        *(
            _scores_table(board, *part, is_narrow)
            for part in (parts if is_narrow else [("Scores", metrics)])
            if part[1]
        ),
        _controls_table(board, is_narrow),
        _paired_tests_table(board),
        _breakdown(board, sentence, "Type", [score.by_sentence_type for score in board.scores]),
        *(_attribute_table(board, metric) for metric in (*types, sentence)),
        _error_kinds_table(board),
    ]
    return (table for table in tables if table.rows)


def _is_on_relations(board: Leaderboard) -> bool:
    return any(relation_of(name) != name for score in board.scores for name in score.by_attribute)


def _closed_parts(board: Leaderboard, closed: list[str], types: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield the title and the metrics of each narrow table of accuracies. Many types need several tables."""
    if not board.chance:
        yield "Closed questions, % right", [metric for metric in closed if metric not in GROUPS]
        return
    yield "Closed questions, % right", [metric for metric in closed if metric not in types]
    part: list[str] = []
    for metric in types:
        if part and sum(max(len(board.form(m).heading), INTERVAL_WIDTH) + 2 for m in (*part, metric)) > NARROW_WIDTH:
            yield "By type, % right", part
            part = []
        part.append(metric)
    yield "By type, % right", part


def _scores_table(board: Leaderboard, title: str, metrics: list[str], is_narrow: bool) -> Table:
    has_closed, chance = "closed" in metrics, board.chance
    rows = [
        (
            *(score.name, score.path, f"{score.pairs:,}"),
            *(_cell(score.figures.get(metric), metric, is_narrow) for metric in metrics),
            *[f"{sum(score.unreadable.values()):,}"] * has_closed,
        )
        for score in board.scores
    ]
    if any(levels := [_chance_cell(chance.get(metric)) for metric in metrics]):
        rows.append(("(chance)", "", "", *levels, *[""] * has_closed))
    headings = (
        "Model",
        "Path",
        "Anchors" if _is_on_relations(board) else board.unit.capitalize(),
        *(board.form(metric).heading for metric in metrics),
        *["Unreadable"] * has_closed,
    )
    if is_narrow and not has_closed:
        return Table(title, (headings[0], *headings[3:]), [(row[0], *row[3:]) for row in rows])
    note = (
        "Rotated: multiple choice counts only if it is right under every rotation of its options. Its chance is "
        "that of a new guess each time. A guess that keeps to one option's text scores the plain chance."
    )
    return Table(title, headings, rows, note * ("closed" + ROTATED in metrics), labels=2)


def _controls_table(board: Leaderboard, is_narrow: bool) -> Table:
    titles = {
        "no_audio": "No audio",
        "listening": "Listening adds",
        "swapped": "Swapped",
        "consistent": "Consistent",
    }
    rows = [
        (
            score.name,
            *(_cell(score.controls.get(name), "closed", is_narrow, name == "listening") for name in titles),
        )
        for score in board.scores
        if score.controls
    ]
    note = "Consistent: the same readable answer, about the same tracks, with A and B swapped."
    if board.chance:
        note = "Swapped: each track and option has another place. Consistent: the same readable answer even so."
    return Table("Controls, % of closed questions", ("Model", *titles.values()), rows, note)


def _paired_tests_table(board: Leaderboard) -> Table:
    rows: list[tuple[str, ...]] = [
        (d.one, d.another, board.form(d.metric).heading, _cell(d.figure, d.metric, False, True), f"{d.p_value:.2g}")
        for d in board.differences
    ]
    return Table("Paired tests", ("Model", "Against", "On", "Difference", "p"), rows, labels=3)


def _sentence_metric(board: Leaderboard) -> str:
    """Return the name of the main metric for sentence answers: the first judge's score, or else ROUGE-L."""
    return next((metric for metric in board.metrics if metric.startswith("judge ")), "rougeL")


def _attribute_table(board: Leaderboard, metric: str) -> Table:
    by = "Task" if _is_on_relations(board) else "Attribute"
    return _breakdown(board, metric, by, [score.by_attribute for score in board.scores])


def _breakdown(board: Leaderboard, metric: str, by: str, parts: list[dict[str, dict[str, Figure]]]) -> Table:
    """Return a table of one metric, with a column for each model's `parts`, such as its attributes.

    If the models answered different numbers of questions, as after a sample, each figure has its own count.
    """
    names = sorted({name for found in parts for name, own in found.items() if metric in own})
    figures = {name: [found.get(name, {}).get(metric) for found in parts] for name in names}
    counts = {name: {figure.questions for figure in own if figure} for name, own in figures.items()}
    has_one_count = all(len(own) == 1 for own in counts.values())

    def cell(figure: Figure | None) -> str:
        return figure.spelt(metric)[0] + f" (n={figure.questions:,})" * (not has_one_count) if figure else ""

    rows = [
        (relation_of(name).replace("_", " "), *[f"{max(counts[name]):,}"] * has_one_count, *map(cell, figures[name]))
        for name in names
    ]
    headings = (by, *["Questions"] * has_one_count, *(score.name for score in board.scores))
    note = "" if has_one_count else "n is the number of such questions that the model answered."
    return Table(f"{form_of(metric).heading}, by {by.lower()}", headings, rows, note)


def _error_kinds_table(board: Leaderboard) -> Table:
    rows = [
        (score.name, judge, *(f"{kinds.get(kind, 0):,}" for kind in ERROR_TITLES))
        for score in board.scores
        for judge, kinds in score.error_kinds.items()
    ]
    return Table("Sentences judged under 3, by main fault", ("Model", "Judge", *ERROR_TITLES.values()), rows, labels=2)


def _chance_cell(level: float | None) -> str:
    return "" if level is None else f"{100 * level:.1f}" if level >= 0.0005 else "<0.1"


def _cell(figure: Figure | None, metric: str, is_narrow: bool, is_signed: bool = False) -> str:
    if not figure:
        return ""
    value, interval = figure.spelt(metric, is_signed)
    return f"{value}\n{interval}" if is_narrow else f"{value} ({interval})"
