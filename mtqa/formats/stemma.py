"""This module reads and writes questions on how clips relate, in STEMMA-Bench's format, and finds their audio."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.formats import tables
from mtqa.formats.spreadsheets import Columns
from mtqa.schemas.audio_formats import SUFFIXES
from mtqa.schemas.benchmark import CLOSED, Item
from mtqa.schemas.paths import absolute
from mtqa.schemas.relations import AUDIO_MARK, SLOTS
from mtqa.schemas.tracks import Skipped

FIELDS = ("id", "task", "audios")
AUDIO_COLUMNS = Columns(("id", "file"), keys=("id",))


def item(item_id: str, pair_id: str, task: str, question: str, answer: str, audios: Any) -> Item:
    """Build a question from the fields of a STEMMA-Bench row. Raise ValueError if they do not make a valid one."""
    if not isinstance(audios, list) or not all(isinstance(name, str) and name for name in audios):
        raise ValueError("audios must be a list of ids")
    if len(audios) not in (2, 1 + len(SLOTS)) or question.count(AUDIO_MARK) != len(audios):
        raise ValueError(f"a question has two or five audios, and an {AUDIO_MARK} mark for each")
    kind = "yes_no" if len(audios) == 2 else "choice"
    if (answer := answer.lower() if kind == "yes_no" else answer.upper()) not in CLOSED[kind]:
        raise ValueError(f"the answer must be one of {', '.join(CLOSED[kind])}")
    if not item_id:
        raise ValueError("it has no id")
    sides = {"track_a": audios[0], "track_b": audios[1], "clips": audios}
    asked = {"type": kind, "question": question, "answer": answer, "attribute": task or None}
    return Item.model_validate({"item_id": item_id, "pair_id": pair_id or item_id} | sides | asked)


def record(asked: Item) -> dict[str, Any]:
    """Return a question as a STEMMA-Bench row."""
    texts = {"id": asked.item_id, "task": asked.attribute, "question": asked.question, "answer": asked.answer}
    return texts | {"audios": asked.clips, "pair_id": asked.pair_id}


def find_clips(file: Path, items: Iterable[Item], folders: list[Path]) -> tuple[dict[str, Path], list[Skipped]]:
    """Return each clip's audio file by the clip's id, and a report of the clips that are missing.

    A clip's file is the one that mtqa's export lists, or else its id read as a path within one of `folders`. The last
    component of that path is never matched alone, since many ids share it.
    """
    root, folders = file.parent.parent, list(map(absolute, folders))
    listed: dict[str, str] = {}
    if (metadata := root / "metadata" / "audio.jsonl").is_file():
        rows = (row for _, row in tables.rows(metadata, AUDIO_COLUMNS) if isinstance(row, dict))
        listed = {str(row.get("id")): row["file"] for row in rows if isinstance(row.get("file"), str)}
    files, missing = {}, []
    for name in dict.fromkeys(name for asked in items for name in asked.clips):
        places = [(root, listed[name])] if name in listed else []
        places += [(folder, name + suffix) for folder in folders for suffix in SUFFIXES]
        if found := next((home / own for home, own in places if _is_file_inside(home, own)), None):
            files[name] = found
        else:
            missing.append(name)
    if not files:
        raise InputError(
            f"{file}: its clips are not here. Give --audio-dir a folder that has {missing[0]}.wav and so on."
        )
    message = f"clips not found: {len(missing):,}, such as"
    return files, [Skipped(subject=str(file), message=f"{message} {name}") for name in missing[:1]]


def _is_file_inside(folder: Path, name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts and os.path.isfile(folder / name)  # noqa: PTH113
