"""This module finds the audio file that a path in a table, such as a manifest, refers to.

It never guesses between files, because a wrong guess would attach a row's caption to the wrong audio.
"""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from mtqa.formats.suffixes import plain_path, without_suffix
from mtqa.libraries.source import Context
from mtqa.libraries.walk import audio_files
from mtqa.schemas.audio_formats import COMMON_SUFFIXES
from mtqa.schemas.tracks import NO_SUCH_FILE, Skipped

MAX_DEFAULT_DEPTH = 3  # levels of folders that are searched below a table, without --audio-dir
MAX_ROWS_LISTED = 10  # more rows with the same fault are reported in one line
_VIDEO_ID = r"[\w-]{11}"

Parts = tuple[str, ...]


class _AmbiguousError(Exception):
    pass


def _folded_parts(name: str) -> Parts:
    """Split a path into lower-case parts, since Windows and macOS ignore case and store accents differently."""
    return _cased_parts(unicodedata.normalize("NFC", name).casefold())


def _cased_parts(name: str) -> Parts:
    return tuple(part for part in re.split(r"[\\/]", unicodedata.normalize("NFC", name)) if part not in ("", "."))


def _exact_parts(name: str, file: Path) -> int:
    """Score how exactly a table's path `name` spells a file's path, to choose among files that differ only in case.

    The score is the number of path components, counted from the end, that agree in letter case too.
    """
    *folders, last = _cased_parts(name)
    *own_folders, own_last = _cased_parts(str(file))
    if last not in (own_last, _stem(own_last)):
        return 0
    pairs = zip(reversed(folders), reversed(own_folders), strict=False)
    return 1 + len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _video_id(name: str) -> str:
    """Return the id in a name such as "Title [-0Gj8-vB1q4].webm", or "Title--0Gj8-vB1q4.m4a", as downloaders give."""
    return found[1] if (found := re.search(rf"[\[-]({_VIDEO_ID})\]?\.\w+\Z", name)) else ""


def _unpadded(name: str) -> str:
    """Remove the leading zeros from a numeric id, as a spreadsheet does."""
    return name.lstrip("0") if name.isdecimal() else name


def _file_as_written(root: Path, name: str) -> Path | None:
    """Return the file at exactly this path, allowing only for backslashes and the Unicode form of accents."""
    for spelling in (name, *(unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))):
        path = root / os.path.expanduser(spelling.replace("\0", "\ufffd"))  # noqa: PTH111 (pathlib's raises on ~x)
        if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises on a name that is too long)
            return path
    return None


class _AudioTree:
    """This class indexes a folder's audio files by every ending of their paths, such as `b.mp3` and `album/b.mp3`."""

    def __init__(self, root: Path, depth: int | None) -> None:
        self.root, self._depth = root, depth
        self._indexes: dict[str, dict[Parts, list[Path]]] = {}

    @cached_property
    def _files(self) -> list[tuple[Parts, Path]]:
        start = len(str(self.root))
        return [(_folded_parts(str(file)[start:]), file) for file in audio_files(self.root, self._depth)]

    def longest_match(self, parts: Parts) -> tuple[Parts, list[Path]]:
        """Return the most trailing components of the path `parts` that any file here matches, and those files."""
        forms: dict[str, tuple[Callable[[str], str], str]] = {"name": (str, parts[-1])}
        if not parts[-1].endswith(COMMON_SUFFIXES):
            forms = forms if "." in parts[-1] else {}
            forms |= {"stem": (_stem, parts[-1]), "number": (lambda n: _unpadded(_stem(n)), _unpadded(parts[-1]))}
            forms |= {"video": (_video_id, parts[-1])} if re.fullmatch(_VIDEO_ID, parts[-1]) else {}
        for form, (convert, last) in forms.items():
            if form not in self._indexes:
                index = self._indexes[form] = defaultdict(list)
                for own, file in self._files:
                    for start in range(len(own)):
                        index[(*own[start:-1], convert(own[-1]))].append(file)
            for start in range(len(parts)):
                if files := self._indexes[form].get((*parts[start:-1], last)):
                    return parts[start:], files
        return (), []

    def is_whole(self, file: Path, ending: Parts) -> bool:
        """Return whether the path components `ending` are the file's whole path within this folder."""
        return len(file.parts) - len(self.root.parts) == len(ending)


class Finder:
    """This class finds the audio for one table's rows, under the folder `home` or in those given with --audio-dir.

    `names` lists all the paths in the table. It is None for a public dataset's table of tracks, whose file names are
    unique and whose audio users often have only in part.
    """

    def __init__(self, table: Path | str, home: Path, context: Context, names: Sequence[str] | None = None) -> None:
        self._table, self._home, self._context = table, home, context
        self._names = names and [plain_path(name) if name.lower().startswith("file:") else name for name in names]
        self._default_tree = _AudioTree(home, MAX_DEFAULT_DEPTH)
        self._given_trees = [_AudioTree(root, None) for root in context.audio_dirs]
        self._missing: list[Skipped] = []
        self._ambiguous: list[Skipped] = []
        self._real_folders: dict[Path, str] = {}
        self._rows = self._name_only_matches = 0

    def find(self, where: str, *spellings: str) -> Path | None:
        """Return the audio file of one row, trying each of the possible `spellings` of its path in turn.

        If there is no file or several, return None and note the row for `report`.
        """
        self._rows += 1
        try:
            tried = dict.fromkeys(own for name in spellings for own in (name, plain_path(name)))
            if file := next(filter(None, map(self._locate, tried)), None):
                return file
        except _AmbiguousError as error:
            self._ambiguous.append(Skipped(subject=where, message=f"{spellings[0]} {error}"))
            return None
        advice = "; download it first" * bool(re.match(r"(?i)https?://", spellings[0]))
        self._missing.append(Skipped(subject=where, message=f"{NO_SUCH_FILE}: {spellings[0][:300]}{advice}"))
        return None

    def _locate(self, name: str) -> Path | None:
        # A catalogue's rows are mostly absent, and the listing answers faster than the disk.
        file = self._file_as_written(self._home, name) or self._search(name)
        if file and file.parent not in self._real_folders:
            self._real_folders[file.parent] = os.path.realpath(file.parent)
        return file and Path(self._real_folders[file.parent], file.name)

    def report(self) -> Iterator[Skipped]:
        """Yield the rows that matched no audio file or several, one by one if they are few, or else as a summary."""
        if self._name_only_matches:
            self._context.say(
                f"{self._table}: rows matched by the file's name alone, in other folders: {self._name_only_matches:,}"
            )
        places = ", ".join(map(str, self._context.audio_dirs or [self._home]))
        advice = f"It looked in {places}; --audio-dir names another folder"
        for faults, what in ((self._missing, "have no audio here"), (self._ambiguous, "are ambiguous")):
            if self._names is not None and len(faults) <= MAX_ROWS_LISTED and len(faults) < self._rows:
                yield from faults
            elif faults:
                first = f"{faults[0].subject.removeprefix(f'{self._table}, ')}: {faults[0].message}"
                message = f"{len(faults):,} of its {self._rows:,} tracks {what}, such as {first}. {advice}"
                yield Skipped(subject=str(self._table), message=message)

    def _search(self, name: str) -> Path | None:
        """Return the one file whose path shares the longest ending with the table's path `name`, or None.

        Raise _AmbiguousError if the match is in doubt.
        """
        if not (parts := _folded_parts(name)):
            return None
        matches = [self._matches_in(tree, name, parts) for tree in self._given_trees]
        ending = max((ending for ending, files in matches if files), key=len, default=parts)
        given = [file for own_ending, files in matches if own_ending == ending for file in files]
        is_settled = ending != parts or (given and self._names is None)
        own = [] if is_settled else self._matches_below_table(parts, has_other_match=bool(given))
        # --audio-dir serves all libraries, so it may hold another file with the same name as one below this table.
        real = {os.path.realpath(file) for file in own}
        files = [file for file in given if os.path.realpath(file) in real] or given + own
        files = self._best_case_matches(name, [f for f in files if f.suffix.lower() in COMMON_SUFFIXES] or files)
        if len(distinct := list({os.path.realpath(file): file for file in files}.values())) > 1:
            raise _AmbiguousError(f"could be {distinct[0]} or {distinct[1]}")
        differs_in_zeros = files and parts[-1].isdecimal() and files[0].stem != parts[-1]
        if differs_in_zeros and self._id_counts[(*parts[:-1], _unpadded(parts[-1]))] > 1:
            raise _AmbiguousError(f"could be {files[0]}, and so could another row's id, which differs only in zeros")
        if files and ending != parts:
            if self._ending_counts[ending] > 1:
                raise _AmbiguousError(f"could be {files[0]}, and so could another row's path")
            if len(ending) == 1 and files[0].parent not in self._context.audio_dirs:
                if self._folders_match:
                    raise _AmbiguousError(f"is not here, though {files[0]} has its name")
                self._name_only_matches += 1
        return files[0] if files else None

    def _best_case_matches(self, name: str, files: list[Path]) -> list[Path]:
        """Choose among files whose names differ only in case, as 45 of Jamendo-QA's do. The exact spelling wins.

        A file is never given to a row if another row spells its name at least as well.
        """
        best = max((_exact_parts(name, file) for file in files), default=0)
        rivals = self._case_variants.get(_folded_parts(name), set()) - {_cased_parts(name)}
        nearest = [file for file in files if _exact_parts(name, file) == best]
        own = [file for file in nearest if all(_exact_parts("/".join(rival), file) < best for rival in rivals)]
        if nearest and not own:
            raise _AmbiguousError(f"is not here, and {nearest[0]} may be that of a row which differs only in case")
        return own

    def _file_as_written(self, root: Path, name: str) -> Path | None:
        """Return the file at exactly this path, if there is one.

        A disk that ignores case would give one file to two rows that differ only in case, so those rows are checked
        against the folder's listing.
        """
        if self._names is None or not (file := _file_as_written(root, name)):
            return None
        if _folded_parts(name) in self._case_variants:
            listed = {unicodedata.normalize("NFC", own.name) for own in file.parent.iterdir()}
            return file if _cased_parts(name)[-1] in listed else None
        return file

    def _matches_in(self, tree: _AudioTree, name: str, parts: Parts) -> tuple[Parts, list[Path]]:
        """Return the longest ending of a row's path that exists in one folder, and the files that match it best."""
        if file := self._file_as_written(tree.root, name):
            return parts, [file]
        ending, files = tree.longest_match(parts)
        return ending, [file for file in files if tree.is_whole(file, ending)] or files

    def _matches_below_table(self, parts: Parts, has_other_match: bool) -> list[Path]:
        """Return the files below the table's folder whose paths end with a row's whole path, `parts`.

        If other rows' paths exist exactly as written, this row's file is taken to be missing, and a file of the same
        name in a deeper folder is not used in its place.
        """
        ending, files = self._default_tree.longest_match(parts)
        if ending != parts:
            return []
        is_missing = self._home in self._roots_with_exact_paths if has_other_match else self._roots_with_exact_paths
        return [file for file in files if self._default_tree.is_whole(file, ending)] or ([] if is_missing else files)

    @cached_property
    def _case_variants(self) -> dict[Parts, set[Parts]]:
        """These are the table's paths that differ only in letter case, grouped by their lower-case form."""
        spellings: dict[Parts, set[Parts]] = defaultdict(set)
        for name in self._names or ():
            spellings[_folded_parts(name)].add(_cased_parts(name))
        return {parts: found for parts, found in spellings.items() if len(found) > 1}

    @cached_property
    def _roots_with_exact_paths(self) -> set[Path]:
        """These are the folders in which at least one of the table's paths exists as written."""
        roots = (self._home, *self._context.audio_dirs)
        return {root for root in roots if any(_file_as_written(root, name) for name in self._names or ())}

    @cached_property
    def _folders_match(self) -> bool:
        """This is true if some row's path matches a file by its folder as well as its name.

        Then the folders matter, and a file of the same name in another folder is taken to be from another album.
        """
        paths = filter(None, map(_folded_parts, self._names or ()))
        return any(len(tree.longest_match(parts)[0]) > 1 for parts in paths for tree in self._given_trees)

    @cached_property
    def _id_counts(self) -> Counter[Parts]:
        """This counts the table's paths by their form without leading zeros or suffix, to detect ids like 7 and 007."""
        paths = filter(None, set(map(_folded_parts, self._names or ())))
        return Counter((*folders, _unpadded(without_suffix(name))) for *folders, name in paths)

    @cached_property
    def _ending_counts(self) -> Counter[Parts]:
        """This counts the table's paths by each ending, such as `b.mp3`, to find rows that could mean the same file."""
        paths = set(map(_folded_parts, self._names or ()))
        return Counter(parts[start:] for parts in paths for start in range(len(parts)))
