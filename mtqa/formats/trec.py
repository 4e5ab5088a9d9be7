"""This module reads a retriever's ranked results (a run), and relevance judgements (qrels), in TREC's formats."""

import math
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from mtqa import text_files
from mtqa.errors import InputError
from mtqa.formats import spreadsheets, tables

QRELS = spreadsheets.Columns(("query_id", "corpus_id", "score"), keys=("query_id",), required=("corpus_id", "score"))


def is_run(file: Path) -> bool:
    """Return whether a file holds a retriever's ranked results in TREC's format, by its first line or its suffix."""
    cells = next(filter(None, map(str.split, text_files.first_lines(file))), [])
    has_run_line = len(cells) > 1 and cells[1] in ("Q0", "0") and not cells[0].startswith(("[", "{"))
    return has_run_line or (file.suffix.lower() in (".trec", ".run") and file.is_file())


def read_run(file: Path) -> dict[str, dict[str, float]]:
    """Return the retriever's scores in a TREC run file, by query and clip.

    As in trec_eval, the score decides the order, and the rank is ignored.
    """
    run: dict[str, dict[str, float]] = defaultdict(dict)
    for number, line in enumerate(text_files.read_text(file).splitlines(), start=1):
        if not (cells := line.split()):
            continue
        score = math.nan
        with suppress(ValueError):
            score = float(cells[4]) if len(cells) == 6 else score
        if not math.isfinite(score):
            raise InputError(f"{file}, line {number}: each line must be a query, Q0, clip, rank, score and tag.")
        if cells[2] in run[cells[0]]:
            raise InputError(f"{file}, line {number}: the query {cells[0]} lists the clip {cells[2]} twice.")
        run[cells[0]][cells[2]] = score
    return dict(run)


def read_qrels(file: Path) -> dict[str, dict[str, int]]:
    """Return relevance grades from 0 to 3 by query and clip.

    The file is in TREC's qrels format, or is a table with `query-id`, `corpus-id` and `score`.
    """
    if file.suffix.lower() in set(tables.SUFFIXES) - {".txt"}:
        table = tables.rows(file, QRELS)
        rows = [(place, [] if isinstance(row, str) else [row.get(n) for n in QRELS.names]) for place, row in table]
    else:
        lines = enumerate(map(str.split, text_files.read_text(file).splitlines()), start=1)
        rows = [(f"line {number}", [*cells[:1], *cells[2:]]) for number, cells in lines if cells]
    qrels: dict[str, dict[str, int]] = defaultdict(dict)
    for place, cells in rows:
        if len(cells) != 3 or None in cells or str(cells[2]).removesuffix(".0") not in ("0", "1", "2", "3"):
            raise InputError(f"{file}, {place}: a judgement is a query, a clip and a grade from 0 to 3.")
        qrels[str(cells[0])][str(cells[1])] = int(float(str(cells[2])))
    return dict(qrels)
