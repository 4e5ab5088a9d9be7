"""This module gives the rows of a comparative dataset's tables, and writes such rows as Parquet."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from mtqa.export.column_types import write_parquet
from mtqa.export.contents import Contents, Row, design_of, tracks_of, write_lines
from mtqa.schemas.makers import without_folders
from mtqa.schemas.questions import Pair, TrackQA
from mtqa.schemas.tracks import Caption
from mtqa.store import counts
from mtqa.store.evidence import corrections
from mtqa.store.runs import StoredRun

TRACK_FIELDS = {"track_id", "genre", "artist", "title", "licence", "name", "url", "library", "source_id", "tags"}
# These are the types in DuckDB of the columns that are not text.
COLUMN_TYPES = {"difficulty": "BIGINT", "heard_seconds": "DOUBLE"}
COLUMN_TYPES |= dict.fromkeys(("is_overridden", "is_mended", "is_cut_off", "has_audio"), "BOOLEAN")
COLUMN_TYPES |= dict.fromkeys(("attributes", "track_ids", "options", "tags", "flags", "dropped", "audios"), "VARCHAR[]")


def column_types(names: Iterable[str]) -> dict[str, str]:
    """Return the type in DuckDB of each of these columns."""
    return {name: COLUMN_TYPES.get(name, "VARCHAR") for name in names}


def write_table(file: Path, rows: Iterator[Row]) -> dict[str, str]:
    """Write rows to a Parquet file, and return the columns with their types. Without any rows, write nothing."""
    if not (first := next(rows, None)):
        return {}
    write_lines(lines := file.with_suffix(".jsonl"), chain([first], rows))
    write_parquet(lines, file, columns := column_types(first))
    lines.unlink()
    return columns


def makers(run: StoredRun, stage: str) -> dict[str, str]:
    """Return what made each result of a stage, by its subject, under a name that can be published."""
    named = cache(without_folders)
    return {subject: named(maker) for subject, maker in run.makers(stage).items()}


def questions(contents: Contents, split: str, audio_of: Callable[[Pair], Row]) -> Iterator[Row]:
    """Yield a row for each question of a split. `audio_of` gives the columns that say where a pair's audio is."""
    writers, judges = makers(contents.run, "compare"), makers(contents.run, "judge")
    for kept in contents.kept_pairs(split):
        pair = kept.pair
        for question in kept.questions:
            yield {
                "item_id": question.item_id,
                **tracks_of(pair),
                **audio_of(pair),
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


def captions(run: StoredRun) -> Iterator[Row]:
    sources, corrected = makers(run, "caption"), corrections(run)
    for i, caption in run.artifacts("caption", Caption):
        shown = {"corrected_caption": corrected[i].caption if i in corrected else caption.caption} if corrected else {}
        yield {"track_id": i, **vars(caption), "source": sources[i], **shown}


def track_qa(run: StoredRun) -> Iterator[Row]:
    writers = makers(run, "track_qa")
    answers = run.artifacts("track_qa", TrackQA)
    return ({"track_id": i, **vars(item), "writer": writers[i]} for i, qa in answers for item in qa.items)


def tracks(contents: Contents, files: dict[str, str]) -> Iterator[Row]:
    for i, track in contents.tracks.items():
        fields = track.model_dump(include=TRACK_FIELDS)
        yield {"track_id": i, **fields, "split": contents.split_of(i), "audio": files.get(i)}


def pairs(contents: Contents) -> Iterator[Row]:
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
