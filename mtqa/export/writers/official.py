"""The dataset as the runner of Jamendo-MT-QA's authors reads it. A track's name there is its opaque id."""

import json
from pathlib import Path

from mtqa.export.card import render_card
from mtqa.export.contents import ONLY_SPLIT, Contents, Kept, Row
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.benchmark import RUNNERS_SUFFIXES, item_of
from mtqa.schemas.quality import Quality
from mtqa.schemas.tracks import Track
from mtqa.store.runs import StoredRun

FIELDS = ("item_id", "type", "question", "answer", "reasoning", "attribute")


def write_dataset(
    run: StoredRun,
    tracks: dict[str, Track],
    folder: Path,
    alignment: Alignment | None = None,
    has_audio: bool = True,
    quality: Quality | None = None,
) -> None:
    contents = Contents(run, tracks, has_audio)
    with contents.writing(folder, contents.audio_files(RUNNERS_SUFFIXES)) as staging:
        (staging / "questions").mkdir()
        for split in contents.splits:
            # ASCII, since the runner opens the file in the system's own encoding.
            records = ",\n".join(json.dumps(_record(kept)) for kept in contents.of_split(split))
            name = "multi_qa.json" if split == ONLY_SPLIT else f"multi_qa.{split}.json"
            (staging / "questions" / name).write_bytes(f"[\n{records}\n]\n".encode())
        (staging / "README.md").write_bytes(render_card(contents, alignment, "official", quality))


def _record(kept: Kept) -> Row:
    pair = kept.pair
    items = (item_of(pair, question).as_official() for question in kept.questions)
    questions = [{name: getattr(item, name) for name in FIELDS} for item in items]
    return {"pair_id": pair.pair_id, "audio1": pair.track_a, "audio2": pair.track_b, "qa_pairs": questions}
