"""These functions are the task that lmms-eval runs. An export holds a copy of this module and of all that it imports.

lmms-eval needs an older PyAV than mtqa does, so the two cannot be installed together. This module may therefore import
only what lmms-eval itself installs.
"""

import tempfile
import wave
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from mtqa.audio import polarity
from mtqa.metrics import overlap
from mtqa.questions.matching import grade_answer
from mtqa.questions.sentences import blank_if_no_answer, strip_thinking
from mtqa.schemas.benchmark import ORDINALS, Item
from mtqa.schemas.predictions import Prediction
from mtqa.schemas.question_spec import BUILT_IN_TYPES, LABELS

RATE = 16_000  # Hz
LOGGED = ("item_id", "pair_id", "track_ids", "type", "form", "attribute", "question", "answer", "options", "language")
Doc = dict[str, Any]


def doc_to_audio(folder: Path, seconds: int | None, doc: Doc) -> list[dict[str, Any]]:
    """Return a question's clips, or only their first `seconds`, as lmms-eval's simple models take them."""
    return [{"array": _samples(folder / name, seconds).copy(), "sampling_rate": RATE} for name in doc["audios"]]


def doc_to_text(doc: Doc) -> str:
    """Return the text for a model that gets all the clips first, and so must be told which is which."""
    clips = zip(ORDINALS, LABELS, doc["audios"], strict=False)
    order = " ".join(f"The {ordinal} is {label}." for ordinal, label, _ in clips)
    return f"{doc['instructions']}\n{order}\n{doc['prompt']}"


def doc_to_messages(folder: Path, seconds: int | None, doc: Doc) -> list[dict[str, Any]]:
    """Return the messages for a chat model, with each clip after its label."""
    content = [{"type": "text", "text": doc["instructions"]}]
    for label, name in zip(LABELS, doc["audios"], strict=False):
        file = _excerpt(folder / name, seconds) if seconds else folder / name
        content += [{"type": "text", "text": f"{label}:"}, {"type": "audio", "url": str(file)}]
    return [{"role": "user", "content": [*content, {"type": "text", "text": doc["prompt"]}]}]


def process_results(doc: Doc, results: list[str]) -> dict[str, Any]:
    """Score one reply. The key "mtqa" is no metric: it puts into lmms-eval's log what `mtqa score` needs."""
    item, reply = _item(doc), results[0]
    logged = {"mtqa": {name: doc[name] for name in LOGGED} | {"prediction": reply}}
    if item.choices:
        mark = {"score": float(grade_answer(item, reply)[1]["fair"]), "pair_id": item.pair_id}
        return logged | {"accuracy": mark, f"{item.type}_accuracy": mark}
    sentence = blank_if_no_answer(strip_thinking(Prediction(item=item, text=reply)))
    return logged | {"sentence_bleu": overlap.bleu_counts(item.answer, sentence.text, item.language)}


def accuracy(marks: list[dict[str, Any]]) -> float:
    """Return the share of replies that are right."""
    return float(np.mean([mark["score"] for mark in marks]))


def bleu(counts: list[list[int]]) -> float:
    """Return the corpus BLEU of the sentence answers."""
    return overlap.bleu(np.sum(counts, axis=0).tolist())


def _item(doc: Doc) -> Item:
    """Return a row as a question. Its language is given as a code, since looking a name up would need Babel."""
    track_a, track_b, *more = doc["track_ids"]
    return Item(
        **{name: doc[name] for name in ("item_id", "pair_id", "type", "question", "answer")},
        track_a=track_a,
        track_b=track_b,
        more_tracks=tuple(more),
        options=doc["options"] or (),
        own_form=None if doc["type"] in BUILT_IN_TYPES else doc["form"],
        language=doc["language_code"],
    )


@lru_cache(maxsize=2 * len(LABELS))  # The questions on one pair come together.
def _samples(file: Path, seconds: int | None) -> NDArray[np.float32]:
    """Decode a file to the mean of its channels, with any opposed one inverted.

    FFmpeg's own downmix would make stereo 3 dB louder than mono.
    """
    blocks: list[NDArray[Any]] = []
    resampler, shape, length = av.AudioResampler(), None, 0
    with av.open(str(file)) as container:
        for packet in container.demux(audio=0):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                continue
            for frame in frames:
                assert isinstance(frame, av.AudioFrame)
                if (this := (frame.sample_rate, frame.layout.name, frame.format.name)) != shape:
                    resampler, shape = av.AudioResampler("fltp", frame.layout, RATE), this
                frame.pts, length = None, length + frame.samples * RATE // frame.sample_rate
                blocks += [part.to_ndarray() for part in resampler.resample(frame)]
            if seconds and length > seconds * RATE:
                break
    blocks += [part.to_ndarray() for part in resampler.resample(None)]
    found = polarity.Polarity()
    for block in blocks:
        found.add(block, RATE)
    signs = found.signs() or [np.ones(len(block), np.float32) for block in blocks]
    mixes = list(map(polarity.mixed, blocks, signs, [*signs[:1], *signs]))
    return np.concatenate(mixes, dtype=np.float32)[: seconds and seconds * RATE]


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="mtqa-clips-")


@cache
def _excerpt(file: Path, seconds: int) -> Path:
    """Write the start of a track to a WAV file that lasts as long as this process, and return its path."""
    target = Path(tempfile.mkdtemp(dir=_temporary_folder().name), f"{file.stem}.wav")
    with wave.open(str(target), "wb") as out:
        out.setparams((1, 2, RATE, 0, "NONE", ""))
        out.writeframes((np.clip(_samples(file, seconds), -1, 1) * 32767).astype("<i2").tobytes())
    return target
