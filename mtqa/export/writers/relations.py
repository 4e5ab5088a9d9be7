"""This format writes the questions on relations in the layout of STEMMA-Bench."""

from collections import Counter
from pathlib import Path

from mtqa.export.clips import Clips
from mtqa.export.contents import Row, write_lines
from mtqa.export.dataset import Dataset, ExportFormat
from mtqa.schemas.relations import RelationItem, Song, group_of
from mtqa.store import items

FILES = {"choice": "test.jsonl", "yes_no": "yes_no.jsonl"}


def _write(dataset: Dataset, folder: Path) -> None:
    run = dataset.run
    kept = items.kept_relations(run)
    rows = dict(sorted({row.audio_id: row for item in kept for row in item.clips}.items()))
    songs = run.some("catalogue", Song, {row.song for row in rows.values()})
    clips = Clips(dataset, rows.values())
    counts = Counter((item.relation, item.form) for item in kept)
    relations = {name: group_of(name) for name, _ in sorted(counts)}
    by_annotation = Counter(song.is_annotated for song in songs.values())
    clips.write(folder, "audio", counts=counts, relations=relations, songs=by_annotation)
    for form, name in FILES.items():
        write_lines(folder / "data" / name, (_question(item) for item in kept if item.form == form))
    metadata = (
        {"id": audio_id, "file": f"audio/{row.clip_id}.wav" if dataset.has_audio else None}
        | clips.span(row)
        | row.model_dump(include={"song", "section", "label", "stem", "bpm", "key", "genres", "instruments"})
        | {"section_start": section.start, "section_end": section.end, "is_annotated": row.is_annotated}
        for audio_id, row in rows.items()
        for section in [songs[row.song].sections[row.section]]
    )
    write_lines(folder / "metadata" / "audio.jsonl", metadata)


def _question(item: RelationItem) -> Row:
    asked = {"id": item.item_id, "task": item.task, "question": item.question, "answer": item.answer}
    return asked | {"audios": [row.audio_id for row in item.clips]}


FORMAT = ExportFormat("stemma", "relations", _write)
