"""This stage turns the libraries' files into tracks."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import lru_cache, partial
from pathlib import Path

from mtqa.charsets import CODE_PAGES
from mtqa.context.audio_functions import IDENTIFY
from mtqa.context.build import Build
from mtqa.engine.compute import compute_per_file
from mtqa.engine.run import Stage
from mtqa.errors import InputError, ItemError
from mtqa.schemas import licences
from mtqa.schemas.profile import LibraryCaptions
from mtqa.schemas.tracks import ID_LENGTH, Described, Entry, Identity, Statement, Tags, Track
from mtqa.store import cache, runs
from mtqa.tasks.stage import stage_task

MISSING_SHARE = 0.05  # A build stops if this share of the last build's tracks is missing, within the two bounds below.
MIN_MISSING, MAX_MISSING = 3, 100

NO_CAPTION = "no caption, and the profile takes captions only from the library"
NO_QUESTIONS = "no single-track questions, and the profile takes them only from the library"
OWN_TAGS = "the file's tags"
# Only these fields rank the copies of a track. With more, another copy's genre could win, and the track would be paid
# for again.
RANKED_FIELDS = {*Tags.model_fields, "caption"}
CHARSET_READER = 3  # the first READER that did not take every code page for Windows-1252

Copies = dict[str, list[Entry]]  # the files that have the same audio, by track id


@stage_task
def scan(build: Build) -> None:
    """Hash each file's audio, merge copies into one track, and leave out the tracks that the build cannot use."""
    run = build.run
    files = list(dict.fromkeys(entry.path for entry in build.entries))
    with run.progress.stage("scan", "Read files", len(files)) as advance:
        identities = compute_per_file(run, IDENTIFY, Identity, files, advance)

    skipped = {(item.subject, item.message) for item in build.skipped}
    copies: Copies = defaultdict(list)
    embedded: dict[Path, Tags] = {}
    for entry in build.entries:
        identity = identities[entry.path]
        if isinstance(identity, ItemError):
            skipped.add((str(entry.path), str(identity)))
        else:
            build.track_ids[entry.path] = track_id = identity.audio_hash[:ID_LENGTH]
            copies[track_id].append(entry)
            embedded[entry.path] = identity.tags

    stage = run.silent_stage("scan", len(copies))
    tracks = {}
    for track_id, entries in copies.items():
        entries.sort(key=_rank)
        tracks[track_id] = _merge_copies(track_id, entries, [embedded[entry.path] for entry in entries])
        skipped.update(_other_copies(tracks[track_id], entries))
    _keep_paid_tags(build, stage, tracks, copies)
    if build.questions:
        skipped.update(_drop_without_questions(build, tracks, copies))
    _require_earlier_tracks(build, stage, tracks.keys())
    skipped.update(_drop_refused(build, tracks))
    if build.listed:
        skipped.update(_drop_unlisted(build, stage, tracks, copies))
    for track_id, track in tracks.items():
        stage.succeed(track_id, track)
    for subject, message in skipped:
        stage.fail(subject, message)
    build.entries.clear()  # the store has their captions now
    run.writer.flush()


def _rank(entry: Entry) -> tuple[bool, int, str, str]:
    """Return the sort key that picks the preferred one among files with the same audio.

    Those with a caption come first, then those with the most tags. The order of the libraries plays no part.
    """
    described = entry.model_dump(include=RANKED_FIELDS, exclude_none=True)
    return not entry.caption, -len(described), f"{entry.path.name}\0{described}", str(entry.path)


def _merge_copies(track_id: str, entries: list[Entry], embedded: list[Tags]) -> Track:
    """Merge files with the same audio into one track.

    Each field comes from the first source that has it: the libraries, and then the files' own tags.
    """
    sources = [*entries, *embedded]
    values = {name: value for source in reversed(sources) for name, value in vars(source).items() if value}
    stated = ((source.licence, getattr(source, "licence_source", OWN_TAGS)) for source in sources if source.licence)
    statements = tuple(Statement(licence=text, source=by or "the library") for text, by in dict.fromkeys(stated))
    values["licence"] = licences.normalised(values.get("licence")) or values.get("licence")
    return Track(
        **{name: value for name, value in values.items() if name in Described.model_fields},
        track_id=track_id,
        name=unicodedata.normalize("NFC", entries[0].path.stem),
        licence_statements=statements,
    )


def _other_copies(track: Track, entries: list[Entry]) -> Iterator[tuple[str, str]]:
    """Yield the path of each unused duplicate of a track, with a message that says why it was skipped."""
    for entry in entries[1:]:
        if entry.path != track.path:
            yield str(entry.path), f"the same audio as {track.path}, so one track"
        elif any(getattr(entry, name) not in (None, getattr(track, name)) for name in RANKED_FIELDS - {"licence"}):
            yield str(entry.path), "listed again with other values; only one row's are used"


def _keep_paid_tags(build: Build, stage: Stage, tracks: dict[str, Track], copies: Copies) -> None:
    """Keep the genres and captions that an older release read, unless the user asked for new ones.

    Both are part of requests, so changing them would make the user pay again after an upgrade.
    """
    taken_by = build.settings.tags_taken_by if build.settings.takes_new_tags else 0
    read_before = lru_cache(partial(cache.read_before, build.run.connection))
    kept = 0
    for track_id, entries in copies.items():
        readers = {name: dict(entry.inferred_since).get(name, 1) for entry in entries for name in entry.inferred}
        for name, text in read_before(CHARSET_READER).get(track_id, {}).items():
            if _was_misread(text, getattr(tracks[track_id], name)):
                readers[name] = CHARSET_READER
        changed = {
            name: old[name]
            for name, reader in readers.items()
            if reader > taken_by
            and (old := read_before(reader).get(track_id))
            and getattr(tracks[track_id], name) != old[name]
        }
        if changed:
            tracks[track_id] = tracks[track_id].model_copy(update=changed)
            kept += 1
    if kept:
        stage.warn(
            f"Tracks that keep the genre or caption that an older mtqa read, to keep their calls cached: {kept:,}. "
            "--take-new-tags uses the library's, and pays again for those tracks and their pairs."
        )


def _was_misread(old: str | None, new: str | None) -> bool:
    """Return whether the tag `old` is just `new` wrongly decoded as Windows-1252, and so the user did not edit it."""
    if not old or not new or old == new:
        return False
    misreadings = (new.encode(page, "replace").decode("cp1252", "replace").strip() for page in CODE_PAGES)
    # A tag that was cut off in the middle of a character cannot be encoded back.
    return old.strip() in misreadings or (
        new.endswith("\ufffd") and old.startswith(new[:-1].encode().decode("cp1252", "replace"))
    )


def _drop_refused(build: Build, tracks: dict[str, Track]) -> Iterator[tuple[str, str]]:
    """Remove the tracks whose licence the profile refuses, or that lack a caption it needs, and yield the reasons."""
    refused: dict[str, list[Track]] = defaultdict(list)
    for track in list(tracks.values()):
        if build.profile.licences and not licences.is_among(track.licence, build.profile.licences):
            refused[licences.normalised(track.licence) or licences.UNKNOWN].append(tracks.pop(track.track_id))
        elif isinstance(build.models.makers.get("caption"), LibraryCaptions) and not track.caption:
            yield str(tracks.pop(track.track_id).path), NO_CAPTION
    for licence, some in refused.items():
        example = min(track.path for track in some)
        yield f"Licence {licence}", f"the profile does not admit it. Tracks left out: {len(some):,}, such as {example}"


def _drop_without_questions(build: Build, tracks: dict[str, Track], copies: Copies) -> Iterator[tuple[str, str]]:
    """Remove the tracks that the library's table has no questions on, before they are paired or captioned."""
    assert build.questions
    build.questions.match({i: copies[i] for i in tracks})
    for track_id in tracks.keys() - build.questions.by_track.keys():
        yield str(tracks.pop(track_id).path), NO_QUESTIONS


def _drop_unlisted(build: Build, stage: Stage, tracks: dict[str, Track], copies: Copies) -> list[tuple[str, str]]:
    """Remove the tracks that are in no pair of the user's --pairs list, so that they are not paid for.

    Return the problems found in that list.
    """
    assert build.listed
    file = str(build.settings.pairs)
    faults = [(file, line) for line in build.listed.match(file, {i: copies[i] for i in tracks}, build.settings.seed)]
    unlisted = tracks.keys() - {track_id for pair in build.listed.pairs for track_id in pair}
    for track_id in unlisted:
        del tracks[track_id]
    if unlisted and not build.run.stored.is_trial:
        stage.warn(f"Tracks that are in none of the listed pairs, and are left out: {len(unlisted):,}.")
    return faults


def _require_earlier_tracks(build: Build, stage: Stage, found: Set[str]) -> None:
    """Stop the build if many tracks of the last build are missing.

    A dry run only warns. `found` has the ids of the tracks that could be read and, if the library gives questions, have
    some.
    """
    if build.allows_missing or build.run.stored.is_trial:
        return
    earlier = runs.last_measured_run(build.run.connection, build.run.stored.recipe)
    if not earlier or not set(earlier.settings.libraries) <= set(build.settings.libraries):
        return
    known = earlier.makers("scan").keys()
    lost = known - found
    if len(lost) < min(max(MISSING_SHARE * len(known), MIN_MISSING), MAX_MISSING):
        return
    or_questions = ", or have no single-track questions" if build.questions else ""
    example = earlier.artifact("scan", min(lost), Track).path
    fault = (
        f"{len(lost):,} of the {len(known):,} tracks of run {earlier.run_id} are missing or changed{or_questions}, "
        f"such as {example}."
    )
    next_step = "Put the files back, or add --allow-missing to go on without them, which may pay for new pairs."
    if not build.run.is_dry:
        raise InputError(f"{fault} Nothing was paid, and the dataset is as it was. {next_step}")
    stage.warn(f"{fault} A build will stop there. {next_step}")
