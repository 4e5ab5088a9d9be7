"""This stage turns the libraries' files into tracks."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import cast

from mtqa.context.audio_functions import IDENTIFY
from mtqa.context.build import Build
from mtqa.context.older_tags import OlderTags
from mtqa.context.spans import cut_to_spans
from mtqa.engine.compute import compute_per_file
from mtqa.engine.run import Stage
from mtqa.errors import InputError, ItemError
from mtqa.schemas import licences
from mtqa.schemas.audio_formats import COMMON_SUFFIXES
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.profile import LibraryCaptions
from mtqa.schemas.tracks import ID_LENGTH, Described, Entry, Identity, Statement, Tags, Track
from mtqa.store import runs
from mtqa.tasks.stage import stage_task

MISSING_SHARE = 0.05  # A build stops if this share of the last build's tracks is missing, within the two bounds below.
MIN_MISSING, MAX_MISSING = 3, 100

NO_CAPTION = "no caption, and the profile takes captions only from the library"
NO_QUESTIONS = "no single-track questions, and the profile takes them only from the library"
OWN_TAGS = "the file's tags"
# Only these fields rank the copies of a track. With more, another copy's genre could win, and the track would be paid
# for again.
RANKED_FIELDS = {*Tags.model_fields, "caption"}

Copies = dict[str, list[Entry]]  # the files that have the same audio, by track id


@stage_task
def scan(build: Build) -> None:
    """Hash each file's audio, merge copies into one track, and leave out the tracks that the build cannot use."""
    run = build.run
    older = OlderTags(build)
    identities = _identify(build, {})
    if uncut := cut_to_spans(build, identities, older.read_before(LIBRARIES_READER)):
        run.warn(
            "scan",
            f"Tracks that stay whole, as an older mtqa read them, to keep their calls cached: {uncut:,}. "
            "--take-new-tags cuts them to their clips, and pays again for those tracks and their pairs.",
        )
    identities = _identify(build, identities)

    skipped = {(item.subject, item.message) for item in build.skipped}
    copies: Copies = defaultdict(list)
    files: dict[Path, Identity] = {}
    folder_genres: dict[Path, str | None] = {}
    for entry in build.entries:
        if isinstance(identity := identities[entry.path], ItemError):
            skipped.add((str(entry.cut_from or entry.path), str(identity)))
            continue
        build.track_ids[entry.path] = track_id = identity.audio_hash[:ID_LENGTH]
        files[entry.path] = cast(Identity, identities[entry.cut_from or entry.path])  # A clip has no tags of its own.
        if entry.is_genre_from_folder:
            folder_genres[entry.path], entry = entry.genre, entry.model_copy(update={"genre": None})
        copies[track_id].append(entry)
    _report_encodings(build, files.values())

    stage = run.silent_stage("scan", len(copies))
    tracks = {}
    for track_id, entries in copies.items():
        named = {entry.path for entry in entries if not entry.is_from_folder_table}
        entries.sort(key=lambda entry: (entry.is_from_folder_table and entry.path in named, _rank(entry)))
        embedded = [files[entry.path].tags_in(build.settings.encoding) for entry in entries]
        embedded += [Tags(genre=folder_genres[entry.path]) for entry in entries if entry.path in folder_genres]
        tracks[track_id] = _merge_copies(track_id, entries, embedded)
        skipped.update(_other_copies(tracks[track_id], entries))
    admitted = older.keep(stage, tracks, copies, files)
    if build.questions:
        skipped.update(_drop_without_questions(build, tracks, copies))
    _require_earlier_tracks(build, stage, tracks.keys())
    skipped.update(_drop_refused(build, tracks, admitted))
    if build.listed:
        skipped.update(_drop_unlisted(build, stage, tracks, copies))
    for track_id, track in tracks.items():
        stage.succeed(track_id, track)
    for subject, message in skipped:
        stage.fail(subject, message)
    build.entries.clear()  # the store has their captions now
    run.writer.flush()


def _identify(build: Build, known: dict[Path, Identity | ItemError]) -> dict[Path, Identity | ItemError]:
    """Return the hash and the tags of each of the build's files, and read those that are not `known` yet."""
    if not (files := list(dict.fromkeys(entry.path for entry in build.entries if entry.path not in known))):
        return known
    with build.run.progress.stage("scan", "Read clips" if known else "Read files", len(files)) as advance:
        return known | compute_per_file(build.run, IDENTIFY, Identity, files, advance)


def _rank(entry: Entry) -> tuple[bool, int, bool, str, str]:
    """Return the sort key that picks the preferred one among files with the same audio.

    Those with a caption come first, then those with the most tags, and then those in a common format. The order of the
    libraries plays no part.
    """
    described = entry.model_dump(include=RANKED_FIELDS, exclude_none=True)
    is_rare = entry.path.suffix.lower() not in COMMON_SUFFIXES
    return not entry.caption, -len(described), is_rare, f"{entry.path.name}\0{described}", str(entry.path)


def _merge_copies(track_id: str, entries: list[Entry], embedded: list[Tags]) -> Track:
    """Merge files with the same audio into one track.

    Each field comes from the first source that has it: the libraries, the files' own tags, and then their folders.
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


def _report_encodings(build: Build, identities: Iterable[Identity]) -> None:
    """Tell the user in which code pages the tags that are not Unicode were read."""
    found: dict[str, list[str]] = defaultdict(list)
    for legacy in filter(None, (identity.legacy for identity in identities)):
        tags = legacy.applied_to(Tags(), build.settings.encoding)
        found[build.settings.encoding or legacy.encoding].append(getattr(tags, min(legacy.texts)) or "")
    for encoding, texts in sorted(found.items()):
        build.run.progress.say(
            f"Files whose tags are not UTF-8, and are read as {encoding}: {len(texts):,}, as in {texts[0][:40]!r}."
            + " If that is wrong, name their encoding with --encoding." * (not build.settings.encoding)
        )


def _drop_refused(build: Build, tracks: dict[str, Track], admitted: Set[str]) -> Iterator[tuple[str, str]]:
    """Remove the tracks whose licence the profile refuses, or that lack a caption it needs, and yield the reasons.

    The tracks in `admitted` stay whatever their licence.
    """
    refused: dict[str, list[Track]] = defaultdict(list)
    for track in list(tracks.values()):
        allowed = None if track.track_id in admitted else build.profile.licences
        if allowed and not licences.is_among(track.licence, allowed):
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
