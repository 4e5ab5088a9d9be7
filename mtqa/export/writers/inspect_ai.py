"""This format writes the dataset as samples for Inspect, with a task file that runs them."""

from collections.abc import Iterator
from pathlib import Path

from mtqa.export.card import render_card
from mtqa.export.contents import Contents, Row, write_lines
from mtqa.export.dataset import Dataset, ExportFormat
from mtqa.schemas.questions import SIDES

SUFFIXES = (".mp3", ".wav")
TASKS = Path(__file__).with_name("inspect_tasks.py.txt")
FORMS = {
    "yes_no": "Answer only yes or no.",
    "pick_track": "Answer only Track A or Track B.",
    "sentence": "Answer in one sentence.",
}


def _write(dataset: Dataset, folder: Path) -> None:
    contents = Contents(dataset)
    contents.write_audio(folder, files := contents.audio_files(SUFFIXES))
    for split in contents.splits:
        write_lines(folder / f"{split}.jsonl", _samples(contents, split, files))
    (folder / "task.py").write_bytes(TASKS.read_bytes())
    (folder / "README.md").write_bytes(render_card(contents, "inspect"))


def _samples(contents: Contents, split: str, files: dict[str, str]) -> Iterator[Row]:
    for kept in contents.kept_pairs(split):
        clips = []
        for side, track_id in zip(SIDES, kept.pair.track_ids, strict=True):
            file = files[track_id]
            clips += [{"type": "text", "text": f"{side}:"}, {"type": "audio", "audio": file, "format": file[-3:]}]
        for question in kept.questions:
            asked = {"type": "text", "text": f"{question.question}\n{FORMS[question.form]}"}
            yield {
                "id": question.item_id,
                "input": [{"role": "user", "content": [*clips, asked]}],
                "target": question.answer,
                "metadata": kept.pair.model_dump()
                | {"type": question.type, "attribute": question.attributes[0]}
                | kept.evidence_of(question),
            }


FORMAT = ExportFormat("inspect", "comparative", _write, needs_audio=True)
