"""This format writes the dataset for the runner of Jamendo-MT-QA's authors, with opaque ids as track names."""

import json
from pathlib import Path

from mtqa.export.card import render_card
from mtqa.export.contents import ONLY_SPLIT, Contents, Kept, Row
from mtqa.export.dataset import Dataset, ExportFormat
from mtqa.schemas.benchmark import RUNNER_SUFFIXES, item_of

FIELDS = ("item_id", "type", "question", "answer", "reasoning", "attribute")


def _write(dataset: Dataset, folder: Path) -> None:
    contents = Contents(dataset)
    contents.write_audio(folder, contents.audio_files(RUNNER_SUFFIXES))
    (folder / "questions").mkdir()
    for split in contents.splits:
        # The file is ASCII, because the runner opens it in the system's own encoding.
        records = ",\n".join(json.dumps(_record(kept)) for kept in contents.kept_pairs(split))
        name = "multi_qa.json" if split == ONLY_SPLIT else f"multi_qa.{split}.json"
        (folder / "questions" / name).write_bytes(f"[\n{records}\n]\n".encode())
    (folder / "README.md").write_bytes(render_card(contents, "official"))


def _record(kept: Kept) -> Row:
    pair = kept.pair
    items = (item_of(pair, question).as_official() for question in kept.questions)
    both = zip(items, kept.questions, strict=True)
    questions = [{name: getattr(item, name) for name in FIELDS} | kept.evidence_of(question) for item, question in both]
    return {"pair_id": pair.pair_id, "audio1": pair.track_a, "audio2": pair.track_b, "qa_pairs": questions}


FORMAT = ExportFormat("official", "comparative", _write)
