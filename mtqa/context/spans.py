"""This module cuts out the clips that a library gives a start and an end for, such as those of MusicCaps.

A clip becomes a FLAC file in the workspace, and from then on is a track like any other.
"""

import math
import os
from collections.abc import Container, Mapping
from pathlib import Path

from mtqa.audio.convert import write_decoded
from mtqa.audio.decode import Length, stored_seconds
from mtqa.context.build import Build
from mtqa.engine.compute import Function, compute_per_file
from mtqa.engine.keys import short_id
from mtqa.engine.workers import in_workers
from mtqa.errors import ItemError
from mtqa.schemas.tracks import GENERATED_MARK, ID_LENGTH, Entry, Identity, Skipped

TOLERANCE_SECONDS = 1  # A downloaded clip or video can be this much longer or shorter than the table says.

Span = tuple[float, float]


def _stored_length(file: Path) -> Length:
    return Length(seconds=stored_seconds(file))


def _write_clip(job: tuple[Path, Path, Span]) -> None:
    source, target, span = job
    target.parent.mkdir(parents=True, exist_ok=True)
    write_decoded(source, partial := target.with_name(f".{os.getpid()}.flac"), span)
    partial.replace(target)


STORED_LENGTH = Function(_stored_length, "stored length v1")


def cut_to_spans(build: Build, identities: Mapping[Path, Identity | ItemError], kept_whole: Container[str]) -> int:
    """Replace each of the build's entries that means a part of its file by one for that clip, or skip it.

    A file that is no longer than its clip is taken to be that clip. The tracks whose ids are in `kept_whole` are not
    cut, and their number is returned.
    """
    spans = {
        entry: (entry.span, identity.audio_hash)
        for entry in build.entries
        if entry.span and isinstance(identity := identities[entry.path], Identity)
    }
    if not spans:
        return 0
    lengths = compute_per_file(build.run, STORED_LENGTH, Length, list({entry.path for entry in spans}))
    replaced: dict[Entry, Entry | Skipped] = {}
    whole, todo = set(), {}
    for entry, ((start, stated_end), audio_hash) in spans.items():
        if isinstance(length := lengths[entry.path], ItemError):
            continue
        end = stated_end or max(math.ceil(length.seconds), start + 2 * TOLERANCE_SECONDS)
        if stated_end and length.seconds <= end - start + TOLERANCE_SECONDS:
            continue
        if audio_hash[:ID_LENGTH] in kept_whole:
            whole.add(audio_hash)
        elif length.seconds < end - TOLERANCE_SECONDS:
            cause = (
                f"it lasts {length.seconds:.0f} s, so it is neither the clip from {start:g} to {end:g} s nor holds it"
            )
            replaced[entry] = Skipped(subject=str(entry.path), message=f"{cause}; download it whole, or cut exactly")
        else:
            clip = build.workspace.fetched / "clips" / short_id([audio_hash, start, end]) / f"{entry.path.stem}.flac"
            replaced[entry] = entry.model_copy(update={"path": clip, "cut_from": entry.path})
            if not clip.exists():
                todo[clip] = entry.path, clip, (start, end)
    failures = _write_clips(build, list(todo.values()))
    results = [replaced.get(entry, entry) for entry in build.entries]
    build.entries[:] = [own for own in results if isinstance(own, Entry) and own.path not in failures]
    build.skipped += [*(own for own in results if isinstance(own, Skipped)), *failures.values()]
    return len(whole)


def _write_clips(build: Build, jobs: list[tuple[Path, Path, Span]]) -> dict[Path, Skipped]:
    """Write the clips, and return the reason for each that could not be cut."""
    failures: dict[Path, Skipped] = {}
    if not jobs:
        return failures
    build.workspace.fetched.mkdir(exist_ok=True)
    (build.workspace.fetched / GENERATED_MARK).touch()  # A library that contains the workspace then skips the clips.
    with build.run.progress.stage("scan", "Cut clips", len(jobs)) as advance, in_workers(_write_clip, jobs) as results:
        for index, error in results:
            if isinstance(error, ItemError):
                source, clip, _ = jobs[index]
                failures[clip] = Skipped(subject=str(source), message=f"its clip cannot be cut: {error}")
            advance()
    return failures
