"""The dataset as a Hugging Face audiofolder. It holds no time, path or run id, so one store gives the same bytes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mtqa.export.card import render_card
from mtqa.export.folders import place_audio, replacing
from mtqa.export.sources import require_unchanged
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.base import compact_json
from mtqa.schemas.questions import Comparison, Judgement, Pair, TrackQA
from mtqa.schemas.reviews import REVISION_FILE, Ruling
from mtqa.schemas.tracks import Caption, Track
from mtqa.store import reviews
from mtqa.store.runs import StoredRun

SPLIT = "test"
Row = dict[str, Any]
# These three are legal in JSON, and split a line in Python's `splitlines`.
_LINE_BREAKS = [(chr(code).encode(), f"\\u{code:04x}".encode()) for code in (0x85, 0x2028, 0x2029)]


def write_dataset(run: StoredRun, tracks: dict[str, Track], folder: Path, alignment: Alignment | None = None) -> None:
    pairs, decisions = dict(run.artifacts("pair", Pair)), reviews.rulings(run)
    kept = {pair_id: pairs[pair_id] for pair_id, decision in decisions.items() if decision.outcome == "kept"}
    heard = {track_id: tracks[track_id] for pair in kept.values() for track_id in (pair.track_a, pair.track_b)}

    require_unchanged(run.connection, heard.values())
    with replacing(folder) as staging:
        (staging / SPLIT / "audio").mkdir(parents=True)
        for track in heard.values():
            name = f"{SPLIT}/{_file_name(track)}"
            place_audio(track.path, staging / name, earlier=folder / name)
        _write(staging / SPLIT / "metadata.jsonl", _questions(run, kept, tracks, decisions))
        _write(staging / "captions.jsonl", _captions(run))
        _write(staging / "track_qa.jsonl", _track_qa(run))
        _write(staging / "tracks.jsonl", (_track(track, track.track_id in heard) for track in tracks.values()))
        _write(staging / "pairs.jsonl", (vars(pair) | _outcome(decisions[i]) for i, pair in pairs.items()))
        card = render_card(run, list(heard.values()), alignment)
        (staging / "README.md").write_text(card, encoding="utf-8", newline="\n")
        if revision := reviews.revision(run.connection):
            (staging / REVISION_FILE).write_text(str(revision))


def _file_name(track: Track) -> str:
    return f"audio/{track.opaque_name}"


def _questions(
    run: StoredRun, kept: dict[str, Pair], tracks: dict[str, Track], decisions: dict[str, Ruling]
) -> Iterator[Row]:
    writers, judges = run.makers("compare"), run.makers("judge")
    files = {track_id: _file_name(track) for track_id, track in tracks.items()}
    for pair_id, comparison, judgement in run.beside(("compare", Comparison), ("judge", Judgement)):
        if pair_id not in kept:
            continue
        pair = kept[pair_id]
        # A person may keep a pair that has no verdict.
        difficulties = {verdict.item_id: verdict.difficulty for verdict in judgement.verdicts} if judgement else {}
        for question in comparison.questions:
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
                "difficulty": difficulties.get(question.item_id),
                "writer": writers[pair_id],
                "judge": judges.get(pair_id),
                "is_overridden": decisions[pair_id].overridden_by is not None,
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


def _outcome(decision: Ruling) -> Row:
    """A failure's message stays in the store: it can hold a server's words about the user's account. So do names."""
    return {
        "outcome": decision.outcome,
        "rule": decision.rule,
        "reason": None if decision.outcome == "failed" else decision.reason,
        "filter_outcome": decision.filter_outcome,
        "filter_rule": decision.filter_rule,
    }


def _write(file: Path, rows: Iterable[Row]) -> None:
    with file.open("wb") as out:
        for row in rows:
            line = compact_json(row)
            for character, escape in _LINE_BREAKS:
                line = line.replace(character, escape)
            out.write(line + b"\n")
