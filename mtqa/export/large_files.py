"""This module writes the files that are slow to make, such as audio, and reuses those that the last export made.

A file is reused if it would be made from the same input and nobody has changed it since. It is then linked from the
last export's own copy, and never from a library, so that no edit of an export can reach an original.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from mtqa.engine.progress import Progress, uncounted
from mtqa.errors import StoppedError
from mtqa.export.listing import Origins, stored_origins
from mtqa.schemas.sizes import file_size
from mtqa.schemas.tracks import GENERATED_MARK

MORE_ROOM = "Free some space, or make the folder a link to one on another disk."
PROGRESS_BYTES = 500_000_000  # Less than this is written in a few seconds, and needs no progress bar.


@dataclass(frozen=True)
class LargeFile:
    """This describes one file of an export that is worth reusing."""

    name: str  # its path within the export
    key: str  # changes with everything that the file's content depends on
    write: Callable[[Path], object]
    expected_bytes: int = 0


class LargeFiles:
    """This class adds large files to a new export in `staging`, which is to replace the export in `earlier`."""

    def __init__(self, staging: Path, earlier: Path, progress: Progress) -> None:
        self._staging, self._earlier, self._progress = staging, earlier, progress
        self._earlier_origins = stored_origins(earlier)
        self._listed_at = (earlier / GENERATED_MARK).stat().st_mtime_ns if self._earlier_origins else 0
        self.origins: Origins = {}  # of each file that was added
        self.left_in_place: set[str] = set()  # the reused files that the file system could not link into `staging`

    def add(self, files: Sequence[LargeFile], title: str = "Copy audio") -> None:
        """Write the files that cannot be reused. `title` is that of the progress bar."""
        for parent in {(self._staging / file.name).parent for file in files}:
            parent.mkdir(parents=True, exist_ok=True)
        new = [file for file in files if not self._reuse(file)]
        needed, free = sum(file.expected_bytes for file in new), shutil.disk_usage(self._staging).free
        if needed > free:
            raise StoppedError(
                f"{self._earlier} was left as it was, because the export needs {file_size(needed)} and its disk has "
                f"{file_size(free)} free. {MORE_ROOM}"
            )
        is_long = needed > PROGRESS_BYTES
        with self._progress.stage("export", title, len(new)) if is_long else nullcontext(uncounted) as advance:
            for file in new:
                file.write(target := self._staging / file.name)
                self.origins[file.name] = (file.key, target.stat().st_size)
                advance()

    def _reuse(self, file: LargeFile) -> bool:
        """Take a file from the last export if it is up to date there, and return whether it was."""
        key, size = self._earlier_origins.get(file.name, ("", 0))
        if key != file.key or not is_as_listed(earlier := self._earlier / file.name, size, self._listed_at):
            return False
        try:
            (self._staging / file.name).hardlink_to(earlier)
        except OSError:  # Some file systems, such as exFAT, have no hard links.
            self.left_in_place.add(file.name)
        self.origins[file.name] = key, size
        return True


def is_as_listed(file: Path, size: int, listed_at: int) -> bool:
    """Return whether an export's large file has its listed size, and was not written after the list was, in ns."""
    with suppress(FileNotFoundError, NotADirectoryError):
        found = file.lstat()
        return found.st_size == size and found.st_mtime_ns <= listed_at
    return False


def room_warnings(folder: Path, sources: Iterable[Path]) -> Iterator[str]:
    """Yield a warning if copies of all these files would not fit into an export's folder."""
    needed = -sum(size for _, size in stored_origins(folder).values())
    for source in set(sources):
        with suppress(OSError):
            needed += source.stat().st_size
    if needed > (free := shutil.disk_usage(folder.resolve().parent).free):
        yield (
            f"The dataset's copies of the audio may need {file_size(needed)}, and the disk of {folder} has "
            f"{file_size(free)} free. {MORE_ROOM}"
        )
