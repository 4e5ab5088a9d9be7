"""This module keeps the list of files that an export wrote. Only those files may be replaced or removed."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from mtqa.errors import InputError
from mtqa.schemas.tracks import GENERATED_MARK

NOTE = "mtqa wrote these files. The next export replaces them, and leaves all others as they are."
# A listing maps each file's path to its SHA-256, or to None if its content is not checked. Audio and the other large
# files are not checked, since reading them would take longer than the rest of an export.
Listing = dict[str, str | None]
Origins = dict[str, tuple[str, int]]  # for each large file, the key of the input that it was made from, and its size
DATASET, STATISTICS = "a dataset", "statistics"  # the kinds of export; neither may replace the other

_AUDIO = re.compile(r"(.*/)?[0-9a-f]{16}\.\w+")
# Releases before store format 5 wrote this note and no list, so their files are known by each format's names.
_OLD_NOTE = b"mtqa wrote this folder, and replaces all of it on the next export."
_OLD_FOLDERS = re.compile(r"((train|validation|test|corpus)(/audio)?|audio|questions|data|metadata|qrels)")
_OLD_NAMES = r"README\.md|attribution\.csv|\.reviews|((train|validation|test|corpus)/)?audio/[0-9a-f]{16}\.\w+"
_OLD_FORMATS = (  # each format's other files
    r"questions/multi_qa(\.(train|validation))?\.json",
    r"(captions|track_qa|tracks|pairs|(train|validation|test)/metadata)\.jsonl",
    r"task\.py|(train|validation|test)\.jsonl",
    r"metadata/audio\.jsonl|data/(test|yes_no)\.jsonl",
    r"(corpus/metadata|spans|queries)\.jsonl|qrels/(lenient|strict)\.(jsonl|trec)",
)


@dataclass(frozen=True)
class Found:
    """This says which files in a folder an export wrote, and whether the folder holds anything else."""

    written: Listing  # the files there that an export wrote
    has_others: bool
    unverified: tuple[str, ...] = ()  # of an older release's files, those that the user may have edited or written


def listing_of(staging: Path, large: Collection[str] = ()) -> Listing:
    """Return the path of each file in a newly written export, with its SHA-256, or with None if it is large."""
    files = (file for file in staging.rglob("*") if file.is_file())
    names = sorted({*(file.relative_to(staging).as_posix() for file in files), *large})
    return {name: None if name in large or _AUDIO.fullmatch(name) else _sha256(staging / name) for name in names}


def write_listing(file: Path, listing: Listing, origins: Origins | None = None, kind: str = DATASET) -> None:
    stored = {"note": NOTE, "kind": kind, "files": listing, "origins": origins or {}}
    file.write_bytes(json.dumps(stored, indent=0, sort_keys=True).encode() + b"\n")


def stored_origins(folder: Path) -> Origins:
    """Return what each large file of the export in a folder was made from. Older releases recorded nothing."""
    return {name: (key, size) for name, (key, size) in _stored(folder).get("origins", {}).items()}


def _stored(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / GENERATED_MARK).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def inspect_folder(folder: Path, kind: str = DATASET) -> Found:
    """Return which files in a folder an earlier export wrote, and whether the user has put others there.

    Raise InputError unless the folder is missing, holds an earlier export, or holds only hidden files such as `.git`.
    """
    if not folder.exists():
        return Found({}, has_others=False)
    listing = stored_listing(folder) if folder.is_dir() else None
    if listing is None:
        entries = [entry.name for entry in folder.iterdir()] if folder.is_dir() else [""]
        if GENERATED_MARK in entries or not all(name.startswith(".") for name in entries):
            raise InputError(
                f"{folder} was not written by mtqa as an export, and is not empty. Move it away, or use another folder."
            )
        return Found({}, has_others=bool(entries))
    if (earlier := _stored(folder).get("kind", DATASET)) != kind:
        raise InputError(f"{folder} holds {earlier}, which {kind} would replace. Use another folder.")
    parents = {parent.as_posix() for name in listing for parent in PurePosixPath(name).parents}
    files, has_others = _walk(folder, parents.__contains__)
    written = {name: listing[name] for name in files if name in listing}
    for name, sha256 in written.items():
        if sha256 and _sha256(folder / name) != sha256:
            raise InputError(
                f"{folder / name} was changed after the last export, and this export would replace it. "
                "Move it away or delete it, and run the command again."
            )
    is_old = (folder / GENERATED_MARK).read_bytes().startswith(_OLD_NOTE)
    unverified = tuple(name for name in written if is_old and not _AUDIO.fullmatch(name))
    return Found(written, has_others or len(written) < len(files), unverified)


def stored_listing(folder: Path) -> Listing | None:
    """Return the list of files that an earlier export recorded in the folder, or None if no export wrote there.

    Folders of fetched audio and of clips have a marker file of the same name as that list, but an empty one.
    """
    try:
        stored = (folder / GENERATED_MARK).read_bytes()
        return _old_listing(folder) if stored.startswith(_OLD_NOTE) else dict(json.loads(stored)["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _old_listing(folder: Path) -> Listing:
    """Recognise by their names the files that an older release exported, since it kept no list of them."""
    files, _ = _walk(folder, lambda name: bool(_OLD_FOLDERS.fullmatch(name)))
    own = max(_OLD_FORMATS, key=lambda names: sum(bool(re.fullmatch(names, name)) for name in files))
    return {name: None for name in files if re.fullmatch(f"{_OLD_NAMES}|{own}", name)}


def _walk(folder: Path, is_ours: Callable[[str], bool]) -> tuple[list[str], bool]:
    """List a folder's regular files, entering only the subfolders that `is_ours` accepts as an export's.

    Also return whether it met anything else, such as a link or another subfolder.
    """
    files, has_others, todo = [], False, [""]
    while todo:
        with os.scandir(folder / (start := todo.pop())) as entries:
            for entry in entries:
                name = start + entry.name
                if entry.is_file(follow_symlinks=False):
                    files += [name] * (name != GENERATED_MARK)
                elif entry.is_dir(follow_symlinks=False) and is_ours(name):
                    todo.append(f"{name}/")
                else:
                    has_others = True
    return files, has_others


def _sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
