"""The dataset as samples for Inspect, with a task file that runs them."""

from collections.abc import Iterator
from pathlib import Path

from mtqa.export.card import render_card
from mtqa.export.contents import Contents, Row, write_lines
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.quality import Quality
from mtqa.schemas.tracks import Track
from mtqa.store.runs import StoredRun

SUFFIXES = (".mp3", ".wav")
TASKS = Path(__file__).with_name("inspect_tasks.py.txt")
FORMS = {
    "yes_no": "Answer only yes or no.",
    "short_answer": "Answer only Track A or Track B.",
    "sentence": "Answer in one sentence.",
}


def write_dataset(
    run: StoredRun,
    tracks: dict[str, Track],
    folder: Path,
    alignment: Alignment | None = None,
    has_audio: bool = True,
    quality: Quality | None = None,
) -> None:
    contents = Contents(run, tracks, has_audio)
    files = contents.audio_files(SUFFIXES)
    with contents.writing(folder, files) as staging:
        for split in contents.splits:
            write_lines(staging / f"{split}.jsonl", _samples(contents, split, files))
        (staging / "task.py").write_bytes(TASKS.read_bytes())
        (staging / "README.md").write_bytes(render_card(contents, alignment, "inspect", quality))


def _samples(contents: Contents, split: str, files: dict[str, str]) -> Iterator[Row]:
    for kept in contents.of_split(split):
        clips = [
            part
            for side, file in (("A", files[kept.pair.track_a]), ("B", files[kept.pair.track_b]))
            for part in (
                {"type": "text", "text": f"Track {side}:"},
                {"type": "audio", "audio": file, "format": file[-3:]},
            )
        ]
        for question in kept.questions:
            asked = {"type": "text", "text": f"{question.question}\n{FORMS[question.type]}"}
            yield {
                "id": question.item_id,
                "input": [{"role": "user", "content": [*clips, asked]}],
                "target": question.answer,
                "metadata": vars(kept.pair) | {"type": question.type, "attribute": question.attributes[0]},
            }
