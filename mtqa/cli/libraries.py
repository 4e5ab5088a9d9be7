"""This module defines the command `preview`, which shows how libraries are read."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from mtqa import api
from mtqa.cli import flags
from mtqa.cli.conventions import run_command
from mtqa.cli.flags import argument
from mtqa.cli.terminal import one_line, say
from mtqa.schemas.licences import UNKNOWN, normalised
from mtqa.schemas.tracks import Entry, Labels, Preview

FIELDS = ("title", "artist", "genre", "licence", "url", "caption")
SKIPPED_SHOWN, MAX_FIELD_LENGTH = 10, 200


def preview(
    context: typer.Context,
    libraries: Annotated[
        list[Path], argument("LIBRARY", "Give folders, manifests, playlists, hf://datasets/… or module:function.")
    ],
    audio_dir: flags.AudioDir = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    workspace: flags.Workspace = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Show which tracks a build would read and skip. It decodes no audio, and reads no tags."""
    run_command(context, api.preview, _print_preview)


def _label_names(entry: Entry) -> list[str]:
    own = entry.labels or Labels()
    given = {
        "vocals": own.has_vocals is not None,
        "language": own.languages,
        "bpm": own.bpm,
        "key": own.key,
        "lyrics": own.lyrics,
        "instruments": any(tag.startswith("instrument---") for tag in entry.tags),
    }
    return [name for name, value in given.items() if value]


def _print_preview(found: Preview) -> None:
    field_counts = ", ".join(
        f"{name} {sum(bool(getattr(entry, name)) for entry in found.entries):,}" for name in FIELDS
    )
    say(f"Files: {len({entry.path for entry in found.entries}):,}", "bold")
    say(f"Given by the library: {field_counts}. A build takes the rest from the files' own tags.")
    if clips := sum(bool(entry.span) for entry in found.entries):
        say(f"Rows with a start and an end, to which a longer file is cut: {clips:,}.")
    labels = Counter(name for entry in found.entries for name in _label_names(entry))
    if labels:
        say(f"Labels, which are used as evidence: {', '.join(f'{name} {count:,}' for name, count in labels.items())}.")
    licences = Counter(normalised(entry.licence) or UNKNOWN for entry in found.entries if entry.licence)
    if licences:
        say(f"Licences: {', '.join(f'{name} {count:,}' for name, count in licences.most_common())}")
    say(f"\nFirst track: {one_line(str(found.entries[0].path))}", "bold")
    for name in FIELDS:
        if value := getattr(found.entries[0], name):
            say(f"  {name}: {one_line(value[:MAX_FIELD_LENGTH])}")
    if found.skipped:
        say(
            f"\nSkipped: {len(found.skipped):,}{'; --json lists them all' * (len(found.skipped) > SKIPPED_SHOWN)}",
            "bold",
        )
    for item in found.skipped[:SKIPPED_SHOWN]:
        say(f"  {one_line(item.subject)}: {one_line(item.message)}")
