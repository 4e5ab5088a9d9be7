"""This module defines what an audio model is given: clips, and a text."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mtqa.audio.convert import write_decoded
from mtqa.audio.decode import RATE, Samples, as_wav, load
from mtqa.providers.chat_bodies import audio_part
from mtqa.schemas.benchmark import RUNNER_SUFFIXES, Item
from mtqa.schemas.predictions import Hearing

SILENT_SECONDS = 3  # audio models refuse a request without a clip


def mix_key(has_opposed_channels: bool) -> dict[str, str]:
    """Return the part of a cache key that sets a track's aligned channels apart from their plain mean."""
    return {"channels": "aligned"} if has_opposed_channels else {}


@dataclass(frozen=True)
class Clip:
    """A clip is a track's audio as a model gets it: whole, cut short or replaced by silence."""

    audio_id: str  # the hash of its audio
    name: str  # of the file that a user's class is given
    path: Path | None  # None is silence
    seconds: float
    cut_at: float | None = None
    has_opposed_channels: bool = False

    def within(self, max_seconds: float | None) -> "Clip":
        """Return the clip, cut to `max_seconds` if it is longer."""
        return replace(self, cut_at=max_seconds) if max_seconds and self.heard > max_seconds else self

    def silenced(self) -> "Clip":
        """Return silence under the same name, for the control without audio."""
        return Clip("silence", self.name, None, SILENT_SECONDS)

    @property
    def heard(self) -> float:
        """This is the number of seconds of the clip that a model gets."""
        return self.cut_at or self.seconds

    @property
    def hearing(self) -> Hearing:
        return Hearing(heard=self.heard, length=self.seconds)

    @property
    def key(self) -> dict[str, str | float | None]:
        """This identifies the clip within a cache key.

        It holds a length limit only if that cuts the clip, so raising the limit pays again only for the cut clips.
        """
        return {"audio": self.audio_id, "seconds": self.cut_at, **mix_key(self.has_opposed_channels)}

    def samples(self) -> Samples:
        whole = load(self.path) if self.path else np.zeros(SILENT_SECONDS * RATE, dtype=np.float32)
        return whole[: round(self.cut_at * RATE)] if self.cut_at else whole

    def audio_part(self) -> list[dict[str, Any]]:
        """Return the clip as the content of a chat message."""
        return audio_part(as_wav(self.samples()))

    def file_in(self, folder: Path) -> Path:
        """Put the clip into a folder under its name, and return its path.

        It is a link if the clip is a whole file in a format that the paper's evaluation script reads, and otherwise a
        WAV. Opposed channels are mixed first, or the model's own code would cancel them.
        """
        suffix = self.path.suffix.lower() if self.path and not (self.cut_at or self.has_opposed_channels) else ""
        stem = self.name.replace("\\", "/").rpartition("/")[2]
        file = folder / self.audio_id / f"{stem}{suffix if suffix in RUNNER_SUFFIXES else '.wav'}"
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            if self.path and suffix in RUNNER_SUFFIXES:
                file.symlink_to(self.path)
            elif self.path and suffix:
                write_decoded(self.path, file)
            else:
                file.write_bytes(as_wav(self.samples()))
        return file


@dataclass(frozen=True)
class AudioPrompt:
    """A prompt holds the clips and the question that a model gets in one call."""

    subject: str
    clips: dict[str, Clip]  # by their labels, in order
    question: str = ""
    kind: str = ""  # the form of the answer, as `Item.qa_type` names it; empty to ask for a caption
    has_placeholders: bool = False  # whether the question has an <audio> placeholder for each clip
    form_prompts: tuple[str, ...] = ()  # the prompts that say how to answer, if not just the kind's own

    @classmethod
    def asking(cls, item: Item, clips: dict[str, Clip], subject: str = "") -> "AudioPrompt":
        """Return the prompt that asks a benchmark's question. Its reply is stored under `subject`, or else its id."""
        return cls(
            subject or item.item_id, clips, item.shown_question, item.qa_type, bool(item.clips), item.form_prompts
        )
