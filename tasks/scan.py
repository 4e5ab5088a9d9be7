"""From the libraries' files to tracks: one for each distinct audio."""

import unicodedata
from collections import defaultdict

from mtqa.audio.decode import IDENTIFIER, identify
from mtqa.engine.compute import Function, examine
from mtqa.errors import ItemError
from mtqa.schemas.profile import LibraryCaptions
from mtqa.schemas.tracks import Entry, Identity, Track
from mtqa.tasks.build import Build
from mtqa.tasks.stage import stage_task

IDENTIFY = Function(identify, IDENTIFIER)
ID_LENGTH = 16
NO_CAPTION = "no caption, and the profile takes captions only from the library"


@stage_task
def scan(build: Build) -> None:
    run = build.run
    files = list(dict.fromkeys(entry.path for entry in build.entries))
    with run.progress.stage("scan", "Read files", len(files)) as advance:
        identities = examine(run, IDENTIFY, Identity, files, advance)

    skipped = {(item.subject, item.message) for item in build.skipped}
    copies: dict[str, list[Entry]] = defaultdict(list)
    for entry in build.entries:
        identity = identities[entry.path]
        if isinstance(identity, ItemError):
            skipped.add((str(entry.path), str(identity)))
        else:
            copies[identity.audio_hash[:ID_LENGTH]].append(entry)

    stage = run.silent_stage("scan", len(copies))
    for track_id, entries in copies.items():
        entries.sort(key=_rank)
        embedded = [found.tags for entry in entries if isinstance(found := identities[entry.path], Identity)]
        # Each value comes from the first source that has it: the manifests, then the files' own tags.
        values = {name: value for source in reversed([*entries, *embedded]) for name, value in source if value}
        track = Track(track_id=track_id, name=unicodedata.normalize("NFC", entries[0].path.stem), **values)
        for entry in entries[1:]:
            if entry.path != track.path:
                skipped.add((str(entry.path), f"the same audio as {track.path}, so one track"))
            elif any(value not in (None, values.get(name)) for name, value in entry):
                skipped.add((str(entry.path), "listed again with other values; only one row's are used"))
        if isinstance(build.profile.caption, LibraryCaptions) and not track.caption:
            skipped.add((str(track.path), NO_CAPTION))
        else:
            stage.succeed(track_id, track)
    for subject, message in skipped:
        stage.fail(subject, message)
    build.entries.clear()  # the store has their captions now
    run.writer.flush()


def _rank(entry: Entry) -> tuple[bool, int, str, str]:
    """Among copies: one with a caption, then the best described. The order of a library never decides."""
    described = entry.model_dump(exclude={"path"}, exclude_none=True)
    return not entry.caption, -len(described), f"{entry.path.name}\0{described}", str(entry.path)
