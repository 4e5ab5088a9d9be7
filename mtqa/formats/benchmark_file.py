"""This module reads a benchmark's questions from a file.

The file is Jamendo-MT-QA's `multi_qa.json`, with the questions nested by pair or flat, a table with similar columns, or
a file of STEMMA-Bench, a benchmark on how clips relate.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.formats import stemma, tables
from mtqa.formats.pair_list import SIDES
from mtqa.formats.spreadsheets import Columns, letters, require_valid
from mtqa.formats.suffixes import without_suffix
from mtqa.schemas.benchmark import Item
from mtqa.schemas.questions import QUESTION_TYPES

FIELDS = ("pair_id", "item_id", "qa_pairs", "qa_type", "type", "question", "answer", "reasoning", "attribute")
PREDICTION_FIELDS = ("gold_answer", "prediction", "heard_seconds", "track_seconds")
COLUMNS = Columns(names=(*SIDES[0], *SIDES[1], *FIELDS, *PREDICTION_FIELDS, *stemma.FIELDS), keys=(*SIDES[0], "audios"))
TYPES = {letters(name): name for name in QUESTION_TYPES}


def read_benchmark(file: Path) -> list[Item]:
    return [item for _, item, _ in rows(file)]


def rows(file: Path) -> Iterator[tuple[str, Item, dict[str, Any]]]:
    """Yield each question of a benchmark file as its location, such as "line 3", the question, and its raw row.

    One bad row raises InputError for the whole file, since scores on the rest would mislead. A repeated id gets a
    number added.
    """
    seen: Counter[str] = Counter()
    forms = set()
    for place, row in _question_rows(file):
        try:
            item = _parse_item(row)
            forms.add(bool(item.clips))
            if len(forms) > 1:
                raise ValueError("it mixes comparative questions with questions on relations")
        except ValueError as error:
            raise InputError(f"{file}, {place}: {error}.") from error
        unique_id = item.item_id
        while unique_id in seen:
            seen[item.item_id] += 1
            unique_id = f"{item.item_id}:{seen[item.item_id]}"
        seen[unique_id] = 1
        yield place, item.model_copy(update={"item_id": unique_id}), row
    if not seen:
        raise InputError(f"{file}: it holds no question.")


def _question_rows(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield one row for each question, also where a pair's questions are nested under `qa_pairs`."""
    for place, row in require_valid(file, tables.rows(file, COLUMNS)):
        if not isinstance(nested := row.get("qa_pairs"), list):
            yield place, row
            continue
        for number, value in enumerate(nested, start=1):
            if isinstance(inner := tables.record(value, COLUMNS), str):
                raise InputError(f"{file}, {place}, question {number}: {inner}.")
            yield f"{place}, question {number}", row | inner


def _parse_item(row: dict[str, Any]) -> Item:
    if row.get("audios") is not None and not field_text(row, *SIDES[0]):
        unique_id, pair_id, task, question = (field_text(row, name) for name in ("id", "pair_id", "task", "question"))
        return stemma.item(unique_id, pair_id, task, question, field_text(row, "gold_answer", "answer"), row["audios"])
    one, another = (without_suffix(field_text(row, *names)) for names in SIDES)
    kind = field_text(row, "qa_type", "type")
    question, answer = field_text(row, "question"), field_text(row, "gold_answer", "answer")
    if not one or not another:
        raise ValueError("a question needs audio1 and audio2, or track_a and track_b")
    if letters(kind) not in TYPES:
        raise ValueError(f"the type is {kind[:40]!r}, and must be one of {', '.join(QUESTION_TYPES)}")
    if not question or not answer:
        raise ValueError(f"it has no {'answer' if question else 'question'}")
    pair_id = field_text(row, "pair_id") or f"{one}__{another}"
    return Item(
        item_id=field_text(row, "item_id") or f"{pair_id}:{TYPES[letters(kind)]}",
        pair_id=pair_id,
        track_a=one,
        track_b=another,
        type=TYPES[letters(kind)],
        question=question,
        answer=answer,
        reasoning=field_text(row, "reasoning") if isinstance(row.get("reasoning"), str) else "",
        attribute=field_text(row, "attribute") or None,
    )


def field_text(row: dict[str, Any], *names: str) -> str:
    """Return a row's text in the first of the columns `names` that has a value, or an empty string."""
    for name in names:
        if isinstance(value := row.get(name), dict | list):
            raise ValueError(f"{name} must be text")
        if value not in (None, ""):
            return str(value).strip().encode(errors="replace").decode()
    return ""
