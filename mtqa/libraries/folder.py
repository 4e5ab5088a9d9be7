"""This module reads a library that is a folder of audio files, at any depth, or a single audio file."""

import mimetypes
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from mtqa.libraries.folder_genres import with_folder_genres
from mtqa.libraries.folder_tables import with_tables
from mtqa.libraries.source import Context
from mtqa.libraries.walk import walk
from mtqa.schemas.audio_formats import DEMUXERS, SUFFIXES
from mtqa.schemas.tracks import Entry, Skipped

NAME = "audio files"
CREDIT: str | None = None
FORMATS = "WAV, FLAC, MP3, Ogg, M4A, AIFF, WMA and the other audio formats of FFmpeg"
# The user is told why these files are skipped, although FFmpeg finds no audio in them.
UNDECODED = {
    **dict.fromkeys(
        (".mid", ".midi", ".kar", ".mod", ".xm", ".it", ".s3m"), "it holds notes and no recording; render it"
    ),
    **dict.fromkeys((".m4p", ".aa", ".aax", ".ncm"), "it is protected against copying"),
    **dict.fromkeys((".ofr", ".la", ".pcm", ".raw", ".rex", ".rx2"), "FFmpeg cannot decode it; convert it to FLAC"),
}
UNLISTED = "it holds audio, but its suffix is not that of an audio format; rename it, or list it in a manifest"
MAX_FILES_PROBED = 100  # If this many files with one suffix hold no audio, the others are not opened.
MAX_FILES_LISTED = 10  # more files with the same suffix are reported in one line


def recognises(library: str) -> bool:
    return Path(library).is_dir() or library.lower().endswith(SUFFIXES)


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    root = Path(library)
    return read_rest(root, context, lambda _: False, is_plain=True) if root.is_dir() else iter([Entry(path=root)])


def read_rest(
    root: Path, context: Context, is_listed: Callable[[Path], bool], is_plain: bool = False
) -> Iterator[Entry | Skipped]:
    """Yield the audio files in a folder, except those that a public dataset's table of tracks has listed.

    A folder that is given as a library always yields all its audio. A table only adds metadata for some of the files.
    `is_plain` says that the folder is no public dataset's, so that its own tables and subfolders describe its audio.
    """
    errors: list[OSError] = []
    entries, others = [], []
    for file in walk(root, None, errors.append):
        if file.suffix.lower() not in SUFFIXES:
            others.append(file)
        elif not is_listed(file):
            entries.append(Entry(path=file))
    skipped = [Skipped(subject=str(e.filename), message=f"the folder cannot be read: {e.strerror}") for e in errors]
    if is_plain and entries:
        entries, faults = with_tables(root, entries, others, context)
        entries = with_folder_genres(root, entries, context)
        skipped += faults
    yield from entries
    taken = {entry.path for entry in entries}
    yield from _unread_audio([file for file in others if file not in taken])
    yield from skipped


def _unread_audio(files: list[Path]) -> Iterator[Skipped]:
    """Yield a reason for each of these files that holds music and is not read, such as a video or a MIDI file."""
    found: dict[tuple[str, str], list[Path]] = defaultdict(list)
    types, misses = mimetypes.MimeTypes(), Counter[str]()
    for file in files:
        if not (cause := UNDECODED.get(suffix := file.suffix.lower())) and misses[suffix] < MAX_FILES_PROBED:
            kind = types.guess_type(f"file{suffix}")[0] or "audio/unknown"
            if kind.startswith(("audio/", "video/")) or kind == "application/octet-stream":
                cause = _why_unread(file)
            misses[suffix] += not cause
        if cause:
            found[suffix, cause].append(file)
    for (_, cause), some in found.items():
        if len(some) <= MAX_FILES_LISTED:
            yield from (Skipped(subject=str(file), message=cause) for file in some)
        else:
            yield Skipped(subject=f"{some[0]}, and {len(some) - 1:,} more files like it", message=cause)


def _why_unread(file: Path) -> str | None:
    """Return what to do about a file that holds audio under another suffix, or None if it holds none."""
    from mtqa.audio.decode import audio_demuxer

    if demuxer := audio_demuxer(file):
        return UNLISTED if demuxer in DEMUXERS else f"mtqa does not open its format, {demuxer}; convert it to FLAC"
    return None
