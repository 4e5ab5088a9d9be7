"""This module reads and writes predictions in the format of the paper's evaluation script."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.formats import benchmark_file, stemma, tables
from mtqa.formats.spreadsheets import Columns, require_valid
from mtqa.schemas.predictions import FAILED, Hearing, Prediction

BY_ID = Columns(("id", "item_id", "prediction"), keys=("id", "item_id"), required=("prediction",))


def read_predictions(file: Path) -> list[Prediction]:
    """Read a file in which each row holds a question, its gold answer and a prediction."""
    found = []
    for place, item, row in benchmark_file.rows(file):
        try:
            if "prediction" not in row:
                raise ValueError("it has no prediction; for a benchmark's own file, use mtqa evaluate or mtqa check")
            text = benchmark_file.field_text(row, "prediction")
            found.append(Prediction(item=item, text=text, hearings=_read_hearings(row)))
        except ValueError as error:
            raise InputError(f"{file}, {place}: {error}.") from error
    return found


def read_by_id(file: Path, gold: Path) -> list[Prediction]:
    """Read a file of ids and predictions, and match them to the questions of the benchmark file `gold`.

    A question without a prediction counts as answered wrongly.
    """
    items, texts = {item.item_id: item for item in benchmark_file.read_benchmark(gold)}, {}
    for place, row in require_valid(file, tables.rows(file, BY_ID)):
        try:
            item_id = benchmark_file.field_text(row, "item_id", "id")
            if item_id not in items or item_id in texts:
                raise ValueError(f"the id {item_id[:40]!r} is {'repeated' if item_id in texts else f'not in {gold}'}")
            if "prediction" not in row:
                raise ValueError("it has no prediction")
            texts[item_id] = benchmark_file.field_text(row, "prediction")
        except ValueError as error:
            raise InputError(f"{file}, {place}: {error}.") from error
    return [Prediction(item=item, text=texts.get(i, f"{FAILED} no prediction>")) for i, item in items.items()]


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
    return {
        "pair_id": item.pair_id,
        "audio1": item.track_a,
        "audio2": item.track_b,
        "qa_type": item.type,
        "question": item.question,
        "gold_answer": item.answer,
        "prediction": prediction.text,
        "item_id": item.item_id,
        "attribute": item.attribute,
        **heard,
    }
