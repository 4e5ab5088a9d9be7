"""From a path as a table spells it to a file here. It never guesses, or a caption would be of other audio."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from mtqa.libraries import folder
from mtqa.libraries.source import Context
from mtqa.schemas.tracks import Skipped

OWN_DEPTH = 3  # of folders below a table, where nobody has said that its audio is
NAMED_SINGLY = 10  # rows; more with the same fault get one line

Parts = tuple[str, ...]


class _AmbiguousError(Exception):
    pass


def _parts(name: str) -> Parts:
    """Windows and macOS ignore case and compose accents their own ways."""
    return tuple(
        part for part in re.split(r"[\\/]", unicodedata.normalize("NFC", name).casefold()) if part not in ("", ".")
    )


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _number(name: str) -> str:
    """A spreadsheet drops an id's leading zeros."""
    return name.lstrip("0") if name.isdecimal() else name


class _Tree:
    """A folder's audio, by each ending of each path."""

    def __init__(self, root: Path, depth: int | None) -> None:
        self._root, self._depth = root, depth
        self._indexes: dict[str, dict[Parts, list[Path]]] = {}

    @cached_property
    def _files(self) -> list[tuple[Parts, Path]]:
        start = len(str(self._root))
        return [(_parts(str(file)[start:]), file) for file in folder.audio_files(self._root, self._depth)]

    def longest_match(self, parts: Parts) -> tuple[Parts, list[Path]]:
        """The longest ending of `parts` that a path here has, and the files that have it."""
        ways: dict[str, tuple[Callable[[str], str], str]] = {"name": (str, parts[-1])}
        if not parts[-1].endswith(folder.SUFFIXES):
            ways = {"stem": (_stem, parts[-1]), "number": (lambda name: _number(_stem(name)), _number(parts[-1]))}
        for way, (spell, last) in ways.items():
            if way not in self._indexes:
                index = self._indexes[way] = defaultdict(list)
                for own, file in self._files:
                    for start in range(len(own)):
                        index[(*own[start:-1], spell(own[-1]))].append(file)
            for start in range(len(parts)):
                if files := self._indexes[way].get((*parts[start:-1], last)):
                    return parts[start:], files
        return (), []

    def is_whole(self, file: Path, ending: Parts) -> bool:
        return len(file.parts) - len(self._root.parts) == len(ending)


class Finder:
    """For one table, whose audio is under `home` unless the user has named other folders.

    `names` are all the table's paths. A catalogue, whose file names are unique and which users hold only part of,
    gives none.
    """

    def __init__(self, table: Path | str, home: Path, context: Context, names: Sequence[str] | None = None) -> None:
        self._table, self._home, self._context, self._names = table, home, context, names
        self._own, self._given = _Tree(home, OWN_DEPTH), [_Tree(root, None) for root in context.audio_dirs]
        self._missing: list[Skipped] = []
        self._ambiguous: list[Skipped] = []
        self._real: dict[Path, str] = {}
        self._rows = self._loose = 0

    def find(self, where: str, *spellings: str) -> Path | None:
        """The first spelling that is here. A row that has none goes into the report."""
        self._rows += 1
        try:
            if file := next(filter(None, map(self.look, spellings)), None):
                return file
        except _AmbiguousError as error:
            self._ambiguous.append(Skipped(subject=where, message=f"{spellings[0]} {error}"))
            return None
        self._missing.append(Skipped(subject=where, message=f"no such file: {spellings[0][:300]}"))
        return None

    def look(self, name: str) -> Path | None:
        # A catalogue's rows are mostly absent, and the listing answers faster than the disk.
        file = (None if self._names is None else self._as_written(name)) or self._searched(name)
        if file and file.parent not in self._real:
            self._real[file.parent] = os.path.realpath(file.parent)
        return file and Path(self._real[file.parent], file.name)

    def report(self) -> Iterator[Skipped]:
        if self._loose:
            self._context.say(
                f"{self._table}: rows matched by the file's name alone, in other folders: {self._loose:,}"
            )
        places = ", ".join(map(str, self._context.audio_dirs or [self._home]))
        way_out = f"It looked in {places}; --audio-dir names another folder"
        for faults, what in ((self._missing, "have no audio here"), (self._ambiguous, "are ambiguous")):
            if self._names is not None and len(faults) <= NAMED_SINGLY and len(faults) < self._rows:
                yield from faults
            elif faults:
                first = f"{faults[0].subject.removeprefix(f'{self._table}, ')}: {faults[0].message}"
                message = f"{len(faults):,} of its {self._rows:,} tracks {what}, such as {first}. {way_out}"
                yield Skipped(subject=str(self._table), message=message)

    def _as_written(self, name: str) -> Path | None:
        for root in (self._home, *self._context.audio_dirs):
            for spelling in (name, *(unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))):
                path = root / os.path.expanduser(spelling.replace("\0", "\ufffd"))  # noqa: PTH111 (pathlib's raises on ~x)
                if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises on a name that is too long)
                    return path
        return None

    def _searched(self, name: str) -> Path | None:
        if not (parts := _parts(name)):
            return None
        for tree in (*self._given, self._own):
            ending, files = tree.longest_match(parts)
            whole = [file for file in files if tree.is_whole(file, ending)]
            if tree is self._own and (ending != parts or not (whole or self._is_audio_below)):
                continue
            if len(distinct := whole or files) > 1 and len({os.path.realpath(file) for file in distinct}) > 1:
                raise _AmbiguousError(f"could be {distinct[0]} or {distinct[1]}")
            if distinct and ending != parts and self._endings[ending] > 1:
                raise _AmbiguousError(f"could be {distinct[0]}, and so could another row's path")
            if distinct:
                self._loose += ending != parts and not whole and len(ending) == 1
                return distinct[0]
        return None

    @cached_property
    def _is_audio_below(self) -> bool:
        """If some rows are right as written, then the others are missing, and a namesake elsewhere is not theirs."""
        return not any(map(self._as_written, self._names or ()))

    @cached_property
    def _endings(self) -> Counter[Parts]:
        return Counter(parts[start:] for parts in set(map(_parts, self._names or ())) for start in range(len(parts)))
