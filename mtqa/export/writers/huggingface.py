"""This format writes the dataset as a Hugging Face audiofolder, together with the output of every stage."""

from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

from mtqa.export.card import render_card
from mtqa.export.column_types import are_inferred, write_parquet
from mtqa.export.contents import Contents, Row, design_of, tracks_of, write_lines
from mtqa.export.dataset import Dataset, ExportFormat
from mtqa.schemas.questions import Pair, TrackQA
from mtqa.schemas.tracks import Caption
from mtqa.store import counts
from mtqa.store.evidence import corrections
from mtqa.store.runs import StoredRun

TRACK_FIELDS = {"track_id", "genre", "artist", "title", "licence", "name", "url", "library", "source_id", "tags"}
OPTIONAL_COLUMNS = ("difficulty", "judge", "options")  # of a question; these may be null
# These are the types in DuckDB of a question's columns that are not text.
COLUMN_TYPES = {"difficulty": "BIGINT", "is_overridden": "BOOLEAN", "is_mended": "BOOLEAN"}
COLUMN_TYPES |= dict.fromkeys(("attributes", "track_ids", "options"), "VARCHAR[]")


def _write(dataset: Dataset, folder: Path) -> None:
    contents = Contents(dataset)
    files = {i: f"{contents.split_of(i)}/audio/{track.opaque_name}" for i, track in contents.heard.items()}
    contents.write_audio(folder, files)
    metadata = _write_questions(contents, folder)
    write_lines(folder / "captions.jsonl", _captions(dataset.run))
    write_lines(folder / "track_qa.jsonl", _track_qa(dataset.run))
    write_lines(folder / "tracks.jsonl", _tracks(contents, files if dataset.has_audio else {}))
    write_lines(folder / "pairs.jsonl", _pairs(contents))
    (folder / "README.md").write_bytes(render_card(contents, "hf", metadata))


def _write_questions(contents: Contents, folder: Path) -> str:
    """Write each split's questions, and return the name of the file that `datasets` reads them from.

    That is Parquet if `datasets` would refuse the JSON, as when only one of two splits has a question with options.
    """
    files = {split: folder / split / "metadata.jsonl" for split in contents.splits}
    for split, file in files.items():
        write_lines(file, _questions(contents, split))
    if are_inferred(files.values(), OPTIONAL_COLUMNS):
        return "metadata.jsonl"
    columns = {name: COLUMN_TYPES.get(name, "VARCHAR") for name in next(_questions(contents, contents.splits[0]))}
    for file in files.values():
        write_parquet(file, file.with_suffix(".parquet"), columns)
        file.rename(file.with_stem("questions"))
    return "metadata.parquet"


def _questions(contents: Contents, split: str) -> Iterator[Row]:
    writers, judges = contents.run.makers("compare"), contents.run.makers("judge")
    files = {i: f"audio/{track.opaque_name}" for i, track in contents.heard.items()}
    for kept in contents.kept_pairs(split):
        pair = kept.pair
        audio = {f"audio_{side}_file_name": files[i] for side, i in zip(ascii_lowercase, pair.track_ids, strict=False)}
        for question in kept.questions:
            yield {
                "item_id": question.item_id,
                **tracks_of(pair),
                **(audio if contents.has_audio else {}),
                "type": question.type,
                "attribute": question.attributes[0],
                "attributes": question.attributes,
                "question": question.question,
                "answer": question.answer,
                "reasoning": question.reasoning,
                "difficulty": kept.difficulties.get(question.item_id),
                "writer": writers[pair.pair_id],
                "judge": judges.get(pair.pair_id) if question.item_id in kept.difficulties else None,
                "is_overridden": contents.decisions[pair.pair_id].overridden_by is not None,
                **kept.evidence_of(question),
                **design_of(pair, question),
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
    for pair_id, pair in contents.pairs.items():
        dropped = contents.mended[pair_id].dropped if pair_id in contents.mended else []
        yield _pair(contents, pair) | {"flags": flags.get(pair_id, []), "track_ids": pair.track_ids, "dropped": dropped}


def _pair(contents: Contents, pair: Pair) -> Row:
    """Return a pair's row. It leaves out people's names, and a failure's message, which may name the user's account."""
    decision = contents.decisions[pair.pair_id]
    return tracks_of(pair) | {
        "outcome": decision.outcome,
        "rule": decision.rule,
        "reason": None if decision.outcome == "failed" else decision.reason,
        "filter_outcome": decision.filter_outcome,
        "filter_rule": decision.filter_rule,
        "split": contents.split_of(pair.track_a),
    }


FORMAT = ExportFormat("hf", "comparative", _write)
