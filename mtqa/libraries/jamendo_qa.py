"""This module reads Jamendo-QA, the dataset that the paper builds on.

It may be on the Hugging Face hub, in local Parquet shards, or in the `audio/` folder that its authors' script writes.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mtqa.errors import InputError
from mtqa.formats import tables
from mtqa.formats.suffixes import without_suffix
from mtqa.libraries import folder, hub, jamendo_names, manifest
from mtqa.libraries.source import Context
from mtqa.libraries.walk import audio_files
from mtqa.schemas.audio_formats import COMMON_SUFFIXES
from mtqa.schemas.tracks import GENERATED_MARK, Entry, Skipped

NAME = jamendo_names.NAME
CREDIT: str | None = "Jamendo-QA (m-a-a-p/Jamendo-QA on Hugging Face)"
COLUMNS = ["audio_path", "audio_bytes"]
MAX_NAME_BYTES = 240  # leaves room for the suffix within a file system's 255


def recognises(library: str) -> bool:
    return library.startswith(hub.PREFIX) or bool(_find_shards(Path(library)) or _find_audio_folder(Path(library)))


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    if library.startswith(hub.PREFIX):
        yield from _read_from_hub(library, context)
    elif audio := _find_audio_folder(Path(library)):
        for item in folder.read(library, context):
            yield (jamendo_names.tag_by_name(item) if isinstance(item, Entry) and item.path.parent == audio else item)
    else:
        _warn_of_unread_columns(shards := _find_shards(Path(library)), context)
        for shard in shards:
            listing = _listing_file(context, shard.name, shard.stat().st_size, shard.stat().st_mtime_ns)
            if not _is_unpacked(listing):
                context.say(f"Unpacking {shard} into {listing.parent}")
                _unpack(shard, listing, str(shard))
            yield from _read_listing(listing)
        if Path(library).is_dir():
            yield from folder.read(library, context)


def _find_audio_folder(root: Path) -> Path | None:
    for place in (root, root / "audio"):
        if jamendo_names.are_jamendo_files(list(audio_files(place, 0, COMMON_SUFFIXES))):
            return place
    return None


def _find_shards(root: Path) -> list[Path]:
    """Return Jamendo-QA's shards: the given file, or those in a folder that is laid out like the hub's repository."""
    places = (root, root / "data", root / "train", root / "default" / "train")
    files = [root] if root.suffix == ".parquet" else sorted(f for place in places for f in place.glob("[!.]*.parquet"))
    for file in files[:3]:  # the first may be cut off, which `read` will report
        with suppress(InputError), tables.parquet(file) as table:
            return files if set(COLUMNS) <= set(table.headings) else []
    return []


def _warn_of_unread_columns(shards: list[Path], context: Context) -> None:
    with suppress(InputError), tables.parquet(shards[0]) as table:
        if unread := [name for name in table.headings if name not in COLUMNS and manifest.COLUMNS.name_of(name)]:
            context.say(
                f"Warning: {shards[0]} is read as {NAME}, without {', '.join(unread)}. Give those in a manifest."
            )


def _read_from_hub(library: str, context: Context) -> Iterator[Entry | Skipped]:
    """Download and unpack one shard at a time.

    The disk then holds the audio only once, and an interruption loses at most one shard.
    """
    repository = hub.Repository(library, _prepare_store(context))
    listings = {shard: _listing_file(context, library, repository.commit, shard) for shard in repository.shards}
    tracks = 0
    for number, (shard, listing) in enumerate(listings.items(), start=1):
        if not _is_unpacked(listing):
            if context.enough and tracks >= context.enough:
                return
            context.say(f"Fetching shard {number} of {len(listings)} into {listing.parent}")
            with repository.download(shard) as file:
                _unpack(file, listing, f"{library}/{shard}")
        found = list(_read_listing(listing))
        tracks += len({item.path for item in found if isinstance(item, Entry)})
        yield from found


def _prepare_store(context: Context) -> Path:
    assert context.store
    context.store.mkdir(parents=True, exist_ok=True)
    (context.store / GENERATED_MARK).touch()  # so that a library around the workspace does not read these files too
    return context.store


def _listing_file(context: Context, *identity: str | int) -> Path:
    """Return the path of the JSON file that lists a shard's tracks, and is written once they are all unpacked."""
    return _prepare_store(context) / f"shard-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]}.json"


def _is_unpacked(listing: Path) -> bool:
    return listing.exists() and all(item.path.exists() for item in _read_listing(listing) if isinstance(item, Entry))


def _read_listing(listing: Path) -> Iterator[Entry | Skipped]:
    listed = json.loads(listing.read_bytes())
    yield from (jamendo_names.tag_by_name(Entry(path=listing.parent / name)) for name in listed["files"])
    yield from map(Skipped.model_validate, listed["skipped"])


def _unpack(shard: Path, listing: Path, shown_as: str) -> None:
    """Write the audio in each of a shard's rows to a file, and then write the list of those files to `listing`.

    `shown_as` names the shard in messages.
    """
    files: dict[str, None] = {}
    skipped = []
    with tables.parquet(shard) as table:
        if missing := [name for name in COLUMNS if name not in table.headings]:
            raise InputError(f"{shown_as}: not in Jamendo-QA's layout, since it has no column {' or '.join(missing)}.")
        for number, row in enumerate(table.rows(COLUMNS, batch_size=1), start=1):
            stem, audio = _safe_stem(row["audio_path"]), row["audio_bytes"]
            if not stem or not audio or not isinstance(audio, bytes):
                skipped.append({"subject": f"{shown_as}, row {number}", "message": "the row has no name, or no audio"})
                continue
            # The hash keeps two tracks with one name apart, and stops a row from overwriting another's file.
            name = f"audio/{hashlib.sha256(audio).hexdigest()[:16]}/{stem}.wav"
            files[name] = None
            if not (listing.parent / name).exists():
                _write_atomically(listing.parent / name, audio)
    _write_atomically(listing, json.dumps({"files": list(files), "skipped": skipped}).encode())


def _safe_stem(path: object) -> str:
    """Return a row's file name without its folders or suffix, cut to a length that a file system accepts."""
    name = re.split(r"[\\/]", path)[-1] if isinstance(path, str) else ""
    return without_suffix(name).replace("\0", "").encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def _write_atomically(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    (partial := file.with_name(".partial")).write_bytes(data)
    partial.replace(file)
