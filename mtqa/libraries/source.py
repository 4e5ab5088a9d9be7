"""This module defines what every kind of library is given, and what it must provide."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mtqa.schemas.tracks import Entry, Skipped


@dataclass(frozen=True)
class Context:
    """This class holds the settings that a library is read with."""

    audio_dirs: tuple[Path, ...] = ()  # the folders given with --audio-dir
    store: Path | None = None  # the folder for audio that must be fetched or unpacked first
    enough: int | None = None  # a trial need not fetch more tracks than this
    say: Callable[[str], None] = lambda _: None  # shows the user a message


class Kind(Protocol):
    """Each kind of library is a module of this package with these members. The tests hold all to one contract."""

    NAME: str
    CREDIT: str | None  # for the dataset card

    def recognises(self, library: str) -> bool:
        """Return whether the library is of this kind, reading no more than a listing or the start of a file.

        It never raises.
        """

    def read(self, library: str, context: Context) -> Iterator[Entry | Skipped]:
        """Yield the library's tracks, and what must be skipped, without changing any of its files.

        Raise InputError for a fault that puts the whole library in doubt.
        """
