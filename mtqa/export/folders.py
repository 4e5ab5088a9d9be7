"""Replacing an export's folder in one step, and putting audio in it."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mtqa.errors import InputError, StoppedError
from mtqa.schemas.tracks import GENERATED_MARK

_AT_FDCWD, _EXCHANGE = -100, 2  # RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS are both 2


def require_replaceable(folder: Path) -> None:
    is_ours = (folder / GENERATED_MARK).is_file()
    if folder.exists() and not is_ours and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} was not written by mtqa, and the export would replace it. Move it away first.")
    if (folder / "logs").exists():
        raise InputError(f"{folder / 'logs'} may hold Inspect's results, which the export would delete. Move it away.")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Gives an empty folder that takes the place of `folder` when the block ends. A reader sees the old or the new."""
    folder = folder.resolve()  # a link to another disk stays a link
    require_replaceable(folder)
    staging = folder.with_name(f".{folder.name}.staging")
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        (staging / GENERATED_MARK).write_text("mtqa wrote this folder, and replaces all of it on the next export.\n")
        yield staging
        if folder.exists():
            _exchange(staging, folder)
        else:
            staging.rename(folder)
    except OSError as error:
        raise StoppedError(f"{folder} was left as it was, because the export failed: {error}") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _exchange(one: Path, another: Path) -> None:
    first, second = os.fsencode(one), os.fsencode(another)
    with suppress(AttributeError):
        if sys.platform == "linux" and not ctypes.CDLL(None).renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE):
            return
        if sys.platform == "darwin" and not ctypes.CDLL(None).renamex_np(first, second, _EXCHANGE):
            return
    # Windows and some network file systems cannot swap, so there the folder is absent for an instant.
    aside = one.with_suffix(".old")
    shutil.rmtree(aside, ignore_errors=True)
    another.rename(aside)
    one.rename(another)
    aside.rename(one)


def place_audio(source: Path, target: Path, earlier: Path) -> None:
    """A hard link where the disk allows one, else a copy. `earlier` is the last export's file, which may spare that."""
    with suppress(OSError):
        return target.hardlink_to(source.resolve() if source.is_symlink() else source)
    with suppress(OSError):
        if _stamp(earlier) == _stamp(source):
            return target.hardlink_to(earlier)
    shutil.copyfile(source, target)
    os.utime(target, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
    return None


def _stamp(file: Path) -> tuple[int, int]:
    return file.stat().st_size, file.stat().st_mtime_ns
