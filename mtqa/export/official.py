"""The dataset as the runner of Jamendo-MT-QA's authors reads it. A track's name there is its opaque id."""

import json
import re
from pathlib import Path

from mtqa.export.card import render_card
from mtqa.export.contents import ONLY_SPLIT, Contents, Kept, Row
from mtqa.schemas.alignment import Alignment
from mtqa.schemas.quality import Quality
from mtqa.schemas.questions import Pair, Question
from mtqa.schemas.tracks import Track
from mtqa.store.runs import StoredRun

SUFFIXES = (".wav", ".mp3", ".flac", ".ogg")
_BOTH = re.compile(r"\b(?i:tracks) ([AB]) (and|or) ([AB])\b")
_SIDE = re.compile(r"\b(?i:track)\s+([AB])\b")  # not the article in "is this track a waltz"
_BARE = re.compile(r"\b[AB]\b(?![♭♯#]|[ -](?:major|minor|flat|sharp))")


def write_dataset(
    run: StoredRun,
    tracks: dict[str, Track],
    folder: Path,
    alignment: Alignment | None = None,
    has_audio: bool = True,
    quality: Quality | None = None,
) -> None:
    contents = Contents(run, tracks, has_audio)
    with contents.writing(folder, contents.audio_files(SUFFIXES)) as staging:
        (staging / "questions").mkdir()
        for split in contents.splits:
            # ASCII, since the runner opens the file in the system's own encoding.
            records = ",\n".join(json.dumps(_record(kept)) for kept in contents.of_split(split))
            name = "multi_qa.json" if split == ONLY_SPLIT else f"multi_qa.{split}.json"
            (staging / "questions" / name).write_bytes(f"[\n{records}\n]\n".encode())
        (staging / "README.md").write_bytes(render_card(contents, alignment, "official", quality))


def _record(kept: Kept) -> Row:
    pair = kept.pair
    questions = [
        {
            "item_id": question.item_id,
            "type": question.type,
            "question": _asked(question, pair),
            "answer": named(question.answer, pair),
            "reasoning": named(question.reasoning, pair),
            "attribute": question.attributes[0],
        }
        for question in kept.questions
    ]
    return {"pair_id": pair.pair_id, "audio1": pair.track_a, "audio2": pair.track_b, "qa_pairs": questions}


def _asked(question: Question, pair: Pair) -> str:
    """The runner gives a model only the two clips and this, so it must say which clip has which name."""
    text = named(question.question, pair)
    first, second = (" (A)", " (B)") if _BARE.search(text) else ("", "")
    ending = " Answer with the track's name." * (question.type == "short_answer")
    return f"The first track{first} is {pair.track_a}, and the second{second} is {pair.track_b}. {text}{ending}"


def named(text: str, pair: Pair) -> str:
    ids = {"A": pair.track_a, "B": pair.track_b}
    return _SIDE.sub(lambda side: ids[side[1]], _BOTH.sub(r"Track \1 \2 Track \3", text))
