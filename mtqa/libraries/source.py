"""What every kind of library is handed, and what it must offer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mtqa.schemas.tracks import Entry, Skipped


@dataclass(frozen=True)
class Context:
    audio_dirs: tuple[Path, ...] = ()
    store: Path | None = None  # for audio that must be fetched or unpacked first
    enough: int | None = None  # tracks: a trial need not fetch more
    say: Callable[[str], None] = lambda _: None


class Kind(Protocol):
    """A module of this package. tests/test_libraries.py holds each to the same contract."""

    NAME: str
    CREDIT: str | None  # for the dataset card

    def recognises(self, library: str) -> bool:
        """Never raises, and reads no more than a listing or the start of a file."""

    def read(self, library: str, context: Context) -> Iterator[Entry | Skipped]:
        """Raises InputError for a fault that makes the whole library doubtful. It changes nothing there."""
