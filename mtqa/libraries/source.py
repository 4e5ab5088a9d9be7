"""This module defines the interface of a library reader: the settings that it gets and the functions that it has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mtqa import text_files
from mtqa.libraries.chosen_columns import ChosenColumns
from mtqa.schemas.tracks import Entry, Skipped


@dataclass(frozen=True)
class Context:
    """This class holds the settings that a library is read with."""

    audio_dirs: tuple[Path, ...] = ()  # the folders given with --audio-dir
    store: Path | None = None  # the folder for audio that must be fetched or unpacked first
    enough: int | None = None  # a trial need not fetch more tracks than this
    say: Callable[[str], None] = lambda _: None  # shows the user a message
    encoding: str | None = None  # of text that is not Unicode, if --encoding gave it
    columns: ChosenColumns = field(default_factory=ChosenColumns)
    libraries: frozenset[str] = frozenset()  # all that are read together
    listings: list[set[Path]] = field(default_factory=list)  # `read_libraries` adds each library's files to this.

    def read_text(self, file: Path) -> str:
        """Return the text in one of a library's files, and tell the user its encoding if that is not Unicode."""
        return text_files.read_text(file, self.say, self.encoding)


class Kind(Protocol):
    """This is the interface of a module that reads one kind of library, such as a folder or FMA.

    The same tests check every such module.
    """

    NAME: str
    CREDIT: str | None  # for the dataset card

    def recognises(self, library: str) -> bool:
        """Return whether the library is of this kind, reading no more than a listing or the start of a file.

        It never raises.
        """

    def read(self, library: str, context: Context) -> Iterator[Entry | Skipped]:
        """Yield the library's tracks, and the files and rows that must be skipped, without changing any of its files.

        Raise InputError for a fault that puts the whole library in doubt.
        """
