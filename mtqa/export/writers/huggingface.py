"""This format writes the dataset as a Hugging Face audiofolder, together with the output of every stage."""

from collections.abc import Iterator
from pathlib import Path

from mtqa.export.card import render_card
from mtqa.export.contents import Contents, Row, write_lines
from mtqa.export.dataset import Dataset, ExportFormat
from mtqa.schemas.questions import Pair, TrackQA
from mtqa.schemas.tracks import Caption
from mtqa.store import counts
from mtqa.store.evidence import corrections
from mtqa.store.runs import StoredRun

TRACK_FIELDS = {"track_id", "genre", "artist", "title", "licence", "name", "url", "library", "source_id", "tags"}


def _write(dataset: Dataset, folder: Path) -> None:
    contents = Contents(dataset)
    files = {i: f"{contents.split_of(i)}/audio/{track.opaque_name}" for i, track in contents.heard.items()}
    contents.write_audio(folder, files)
    for split in contents.splits:
        write_lines(folder / split / "metadata.jsonl", _questions(contents, split))
    write_lines(folder / "captions.jsonl", _captions(dataset.run))
    write_lines(folder / "track_qa.jsonl", _track_qa(dataset.run))
    write_lines(folder / "tracks.jsonl", _tracks(contents, files if dataset.has_audio else {}))
    write_lines(folder / "pairs.jsonl", _pairs(contents))
    (folder / "README.md").write_bytes(render_card(contents, "hf"))


def _questions(contents: Contents, split: str) -> Iterator[Row]:
    writers, judges = contents.run.makers("compare"), contents.run.makers("judge")
    files = {i: f"audio/{track.opaque_name}" for i, track in contents.heard.items()}
    for kept in contents.kept_pairs(split):
        pair = kept.pair
        audio = {"audio_a_file_name": files[pair.track_a], "audio_b_file_name": files[pair.track_b]}
        for question in kept.questions:
            yield {
                "item_id": question.item_id,
                **pair.model_dump(),
                **(audio if contents.has_audio else {}),
                "type": question.type,
                "attribute": question.attributes[0],
                "attributes": question.attributes,
                "question": question.question,
                "answer": question.answer,
                "reasoning": question.reasoning,
                "difficulty": kept.difficulties.get(question.item_id),
                "writer": writers[pair.pair_id],
                "judge": judges.get(pair.pair_id),
                "is_overridden": contents.decisions[pair.pair_id].overridden_by is not None,
                **kept.evidence_of(question),
            }


def _captions(run: StoredRun) -> Iterator[Row]:
    sources, corrected = run.makers("caption"), corrections(run)
    for i, caption in run.artifacts("caption", Caption):
        shown = {"corrected_caption": corrected[i].caption if i in corrected else caption.caption} if corrected else {}
        yield {"track_id": i, **vars(caption), "source": sources[i], **shown}


def _track_qa(run: StoredRun) -> Iterator[Row]:
    writers = run.makers("track_qa")
    answers = run.artifacts("track_qa", TrackQA)
    return ({"track_id": i, **vars(item), "writer": writers[i]} for i, qa in answers for item in qa.items)


def _tracks(contents: Contents, files: dict[str, str]) -> Iterator[Row]:
    for i, track in contents.tracks.items():
        fields = track.model_dump(include=TRACK_FIELDS)
        yield {"track_id": i, **fields, "split": contents.split_of(i), "audio": files.get(i)}


def _pairs(contents: Contents) -> Iterator[Row]:
    flags = counts.flags(contents.run)
    return (_pair(contents, pair) | {"flags": flags.get(i, [])} for i, pair in contents.pairs.items())


def _pair(contents: Contents, pair: Pair) -> Row:
    """Return a pair's row. It leaves out people's names, and a failure's message, which may name the user's account."""
    decision = contents.decisions[pair.pair_id]
    return pair.model_dump() | {
        "outcome": decision.outcome,
        "rule": decision.rule,
        "reason": None if decision.outcome == "failed" else decision.reason,
        "filter_outcome": decision.filter_outcome,
        "filter_rule": decision.filter_rule,
        "split": contents.split_of(pair.track_a),
    }


FORMAT = ExportFormat("hf", "comparative", _write)
