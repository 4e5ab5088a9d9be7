"""The dataset as a Hugging Face audiofolder. It holds no time, path or run id, so one store gives the same bytes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mtqa.export.card import render_card
from mtqa.export.folders import place_audio, replacing
from mtqa.export.sources import require_unchanged
from mtqa.schemas.base import compact_json
from mtqa.schemas.questions import Comparison, Decision, Judgement, Pair, TrackQA
from mtqa.schemas.tracks import Caption, Track
from mtqa.store.runs import StoredRun

SPLIT = "test"
Row = dict[str, Any]
# These three are legal in JSON, and split a line in Python's `splitlines`.
_LINE_BREAKS = [(chr(code).encode(), f"\\u{code:04x}".encode()) for code in (0x85, 0x2028, 0x2029)]


def write_dataset(run: StoredRun, tracks: dict[str, Track], folder: Path) -> None:
    pairs, decisions = dict(run.artifacts("pair", Pair)), dict(run.artifacts("filter", Decision))
    kept = {pair_id: pairs[pair_id] for pair_id, decision in decisions.items() if decision.outcome == "kept"}
    heard = {track_id: tracks[track_id] for pair in kept.values() for track_id in (pair.track_a, pair.track_b)}

    require_unchanged(run.connection, heard.values())
    with replacing(folder) as staging:
        (staging / SPLIT / "audio").mkdir(parents=True)
        for track in heard.values():
            name = f"{SPLIT}/{_file_name(track)}"
            place_audio(track.path, staging / name, earlier=folder / name)
        _write(staging / SPLIT / "metadata.jsonl", _questions(run, kept, tracks))
        _write(staging / "captions.jsonl", _captions(run))
        _write(staging / "track_qa.jsonl", _track_qa(run))
        _write(staging / "tracks.jsonl", (_track(track, track.track_id in heard) for track in tracks.values()))
        _write(staging / "pairs.jsonl", (vars(pair) | _outcome(decisions[i]) for i, pair in pairs.items()))
        (staging / "README.md").write_text(render_card(run, list(heard.values())), encoding="utf-8", newline="\n")


def _file_name(track: Track) -> str:
    """Opaque, because a file's name often gives its genre away."""
    suffix = track.path.suffix.lower()
    # The same formats, under the names that `datasets` knows as audio.
    return f"audio/{track.track_id}{ {'.m4a': '.mp4', '.oga': '.ogg'}.get(suffix, suffix) }"


def _questions(run: StoredRun, kept: dict[str, Pair], tracks: dict[str, Track]) -> Iterator[Row]:
    writers, judges = run.makers("compare"), run.makers("judge")
    files = {track_id: _file_name(track) for track_id, track in tracks.items()}
    for pair_id, comparison, judgement in run.beside(("compare", Comparison), ("judge", Judgement)):
        if pair_id not in kept or not judgement:
            continue
        pair = kept[pair_id]
        for question, verdict in zip(comparison.questions, judgement.verdicts, strict=True):
            yield {
                "item_id": question.item_id,
                **vars(pair),
                "audio_a_file_name": files[pair.track_a],
                "audio_b_file_name": files[pair.track_b],
                "type": question.type,
                "attribute": question.attributes[0],
                "attributes": question.attributes,
                "question": question.question,
                "answer": question.answer,
                "reasoning": question.reasoning,
                "difficulty": verdict.difficulty,
                "writer": writers[pair_id],
                "judge": judges[pair_id],
            }


def _captions(run: StoredRun) -> Iterator[Row]:
    sources = run.makers("caption")
    return ({"track_id": i, **vars(caption), "source": sources[i]} for i, caption in run.artifacts("caption", Caption))


def _track_qa(run: StoredRun) -> Iterator[Row]:
    writers = run.makers("track_qa")
    answers = run.artifacts("track_qa", TrackQA)
    return ({"track_id": i, **vars(item), "writer": writers[i]} for i, qa in answers for item in qa.items)


def _track(track: Track, has_audio: bool) -> Row:
    audio = f"{SPLIT}/{_file_name(track)}" if has_audio else None
    return {"track_id": track.track_id, **track.model_dump(exclude={"path", "caption"}), "audio": audio}


def _outcome(decision: Decision) -> Row:
    """A failure's message stays in the store: it can hold a server's words about the user's account."""
    return vars(decision) | ({"reason": None} if decision.outcome == "failed" else {})


def _write(file: Path, rows: Iterable[Row]) -> None:
    with file.open("wb") as out:
        for row in rows:
            line = compact_json(row)
            for character, escape in _LINE_BREAKS:
                line = line.replace(character, escape)
            out.write(line + b"\n")
