"""What a model under test is given: some clips, and a text."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mtqa.audio.convert import write_wav
from mtqa.audio.decode import RATE, Samples, as_wav, load
from mtqa.schemas.benchmark import RUNNERS_SUFFIXES
from mtqa.schemas.predictions import Hearing

SILENT_SECONDS = 3  # audio models refuse a request without a clip


@dataclass(frozen=True)
class Clip:
    audio_id: str  # the hash of its audio
    name: str  # of the file that a class is handed
    path: Path | None  # None is silence
    seconds: float
    cut_at: float | None = None

    def within(self, max_seconds: float | None) -> "Clip":
        return replace(self, cut_at=max_seconds) if max_seconds and self.heard > max_seconds else self

    def silenced(self) -> "Clip":
        return Clip("silence", self.name, None, SILENT_SECONDS)

    @property
    def heard(self) -> float:
        return self.cut_at or self.seconds

    @property
    def hearing(self) -> Hearing:
        return Hearing(heard=self.heard, length=self.seconds)

    @property
    def key(self) -> dict[str, str | float | None]:
        """A limit is in it only where it bites."""
        return {"audio": self.audio_id, "seconds": self.cut_at}

    def samples(self) -> Samples:
        whole = load(self.path) if self.path else np.zeros(SILENT_SECONDS * RATE, dtype=np.float32)
        return whole[: round(self.cut_at * RATE)] if self.cut_at else whole

    def file_in(self, folder: Path) -> Path:
        """Under its name, and as it is if the paper's runner would hand it over so."""
        suffix = self.path.suffix.lower() if self.path and not self.cut_at else ""
        stem = self.name.replace("\\", "/").rpartition("/")[2]
        file = folder / self.audio_id / f"{stem}{suffix if suffix in RUNNERS_SUFFIXES else '.wav'}"
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            if self.path and suffix in RUNNERS_SUFFIXES:
                file.symlink_to(self.path)
            elif self.path and suffix:
                write_wav(self.path, file)
            else:
                file.write_bytes(as_wav(self.samples()))
        return file


@dataclass(frozen=True)
class AudioPrompt:
    subject: str
    clips: dict[str, Clip]  # by their labels, in order
    question: str = ""
    kind: str = ""  # of the question; none asks for a caption
    is_marked: bool = False  # the question has a mark in the place of each clip
