"""This module reads and writes predictions in the format of the paper's evaluation script."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.formats import benchmark_file, stemma, tables
from mtqa.formats.cells import field_list
from mtqa.formats.spreadsheets import Columns, require_valid
from mtqa.formats.suffixes import plain_id
from mtqa.schemas.benchmark import Item
from mtqa.schemas.predictions import FAILED, Hearing, Prediction

BY_ID = Columns(
    ("id", "item_id", "prediction", "rotated_predictions"), keys=("id", "item_id"), required=("prediction",)
)


def read_predictions(file: Path) -> list[Prediction]:
    """Read a file in which each row holds a question, its gold answer and a prediction."""
    found = []
    for place, item, row in benchmark_file.rows(file):
        try:
            if "prediction" not in row:
                raise ValueError("it has no prediction; for a benchmark's own file, use mtqa evaluate or mtqa check")
            text = benchmark_file.field_text(row, "prediction")
            found.append(
                Prediction(item=item, text=text, hearings=_read_hearings(row), rotations=_rotations(item, row))
            )
        except ValueError as error:
            raise InputError(f"{file}, {place}: {error}.") from error
    return _require_even(file, found)


def read_by_id(file: Path, gold: Path) -> list[Prediction]:
    """Read a file of ids and predictions, and match them to the questions of the benchmark file `gold`.

    A question without a prediction counts as answered wrongly.
    """
    items = {item.item_id: item for item in benchmark_file.read_benchmark(gold)}
    found: dict[str, Prediction] = {}
    for place, row in require_valid(file, tables.rows(file, BY_ID)):
        try:
            item_id = benchmark_file.field_text(row, "item_id", "id")
            item_id = item_id if item_id in items else plain_id(item_id)
            if item_id not in items or item_id in found:
                raise ValueError(f"the id {item_id[:40]!r} is {'repeated' if item_id in found else f'not in {gold}'}")
            if "prediction" not in row:
                raise ValueError("it has no prediction")
            item, text = items[item_id], benchmark_file.field_text(row, "prediction")
            found[item_id] = Prediction(item=item, text=text, rotations=_rotations(item, row))
        except ValueError as error:
            raise InputError(f"{file}, {place}: {error}.") from error
    if not found:
        raise InputError(f"{file}: it holds no prediction.")
    _require_even(file, list(found.values()))
    return [found.get(i) or Prediction(item=item, text=f"{FAILED} no prediction>") for i, item in items.items()]


def _rotations(item: Item, row: dict[str, Any]) -> list[str]:
    """Return a row's replies under the other rotations of its options, which `--rotate-options` records."""
    replies, needed = field_list(row, "rotated_predictions"), len(item.options[1:])
    if replies and len(replies) != needed:
        raise ValueError(f"it has {len(replies)} rotated_predictions, and its options have {needed} other rotations")
    return replies


def _require_even(file: Path, predictions: list[Prediction]) -> list[Prediction]:
    """Raise InputError if only some multiple-choice questions were rotated, since the rest would count too easily."""
    plain = [found.item for found in predictions if found.item.options and not found.rotations]
    if plain and any(found.rotations for found in predictions):
        raise InputError(
            f"{file}: the question {plain[0].item_id} has no rotated_predictions, though others have. "
            "Give them for every multiple-choice question, or for none."
        )
    return predictions


def _read_hearings(row: dict[str, Any]) -> list[Hearing]:
    """Return how much of each track the model heard. Only files that mtqa wrote record this."""
    with suppress(KeyError, TypeError, ValueError):
        both = zip(row["heard_seconds"], row["track_seconds"], strict=True)
        return [Hearing(heard=heard, length=length) for heard, length in both]
    return []


def write_predictions(file: Path, predictions: Iterable[Prediction]) -> None:
    """Write predictions as ASCII JSON, since the paper's scorer opens the file in the system's own encoding."""
    file.parent.mkdir(parents=True, exist_ok=True)
    records = ",\n".join(json.dumps(_prediction_record(prediction)) for prediction in predictions)
    (partial := file.with_suffix(".partial")).write_bytes(f"[\n{records}\n]\n".encode())
    partial.replace(file)


def _prediction_record(prediction: Prediction) -> dict[str, Any]:
    item = prediction.item
    heard = {
        "heard_seconds": [hearing.heard for hearing in prediction.hearings],
        "track_seconds": [hearing.length for hearing in prediction.hearings],
    }
    if item.clips:
        return stemma.record(item) | {"prediction": prediction.text} | heard
    designed = {
        "form": item.own_form,
        "options": item.options,
        "language": item.language,
        "rotated_predictions": prediction.rotations,
    }
    return {
        "pair_id": item.pair_id,
        **{f"audio{number}": name for number, name in enumerate(item.heard, start=1)},
        "qa_type": item.type,
        "question": item.question,
        "gold_answer": item.answer,
        "prediction": prediction.text,
        "item_id": item.item_id,
        "attribute": item.attribute,
        **heard,
        **{name: value for name, value in designed.items() if value},
    }
