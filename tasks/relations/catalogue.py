"""This stage builds the catalogue, which lists every clip that a question on how clips relate may use."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import StatisticsError, correlation

from mtqa.audio.sections import ANALYSER, Parts, analyse
from mtqa.context.build import Build
from mtqa.context.clips import excerpt
from mtqa.context.songs import Source, songs
from mtqa.engine.compute import Function, Job, compute
from mtqa.engine.keys import short_id
from mtqa.formats.annotations import sections_of
from mtqa.pairing.splits import connected_groups
from mtqa.rules.relations import AUDIBLE_DB
from mtqa.schemas.instruments import UNKNOWN, kind_of, normalise_name
from mtqa.schemas.relations import Analysis, Row, Song
from mtqa.tasks.stage import stage_task

# A hash gives every clip its own level. If all had the same RMS, their peaks would tell songs apart, and if all had
# the same peak, their RMS would. So the level that is set lies halfway between RMS and peak.
LEVEL_DB, LEVEL_SPREAD_DB = -22, 8
MAX_LENGTH_GAP, MAX_BASS_GAP, MAX_BRIGHTNESS_GAP = 0.15, 0.03, 0.1  # how far two encodings of a recording may differ
ROUND_SECONDS = 0.1  # a length this close to a multiple of 5 s counts as round
MIN_CORRELATION = 0.9  # the minimum correlation of two encodings' levels over time
_VERSION = re.compile(r"[(\[].*|(?<=\d)[a-z]$|\b(copy|edit|remaster(ed)?|radio|live|instrumental|version|low)\b")


@stage_task
def catalogue(build: Build) -> None:
    """Divide each song into sections, and add each usable clip of its mix and of its stems to the catalogue."""
    sources, seconds = songs(build), build.profile.relations.seconds
    annotations = {song: sections_of(source.place) for song, source in sources.items()}

    def job(source: Source) -> Job[Parts]:
        mix, *stems = ([build.tracks[i].path for i in ids] for ids in (source.mix, *source.stems.values()))
        sections = annotations[source.song]
        parts = Parts(mix, dict(zip(source.stems, stems, strict=True)), sections, seconds)
        inputs = [seconds, [dict(section) for section in sections or ()], *sorted(source.opposed)]
        return Job(source.song, parts, inputs, str(source.place))

    with build.stage("sections", len(sources)) as stage:
        compute(stage, Function(analyse, ANALYSER, is_heavy=True), map(job, sources.values()))
    analyses = build.made("sections", Analysis)
    sources = {song: sources[song] for song in analyses}
    suspects = _unnamed_stems(sources, analyses)
    families = _families(sources, analyses, suspects)
    with_stems = sum(bool(source.stems) for source in sources.values())
    build.run.progress.say(f"Songs: {len(sources):,}, of which {with_stems:,} have stems.")
    with build.stage("catalogue", len(analyses)) as stage:
        if suspects:
            stage.warn(
                f"Files that are as long as another in their folder, such as {sources[suspects[0][0]].place.name}: "
                f"{sum(map(len, suspects)):,}. They count as one song. If they are stems, name them by role."
            )
        if blended := sum(source.blended for source in sources.values()):
            stage.warn(f"Room microphones and stems with bleed, which are not asked about as stems: {blended:,}.")
        for song, analysis in analyses.items():
            is_annotated = bool(annotations[song])
            rows = list(_rows(sources[song], analysis, families[song], is_annotated, seconds))
            stage.succeed(song, Song(rows=rows, sections=analysis.sections, is_annotated=is_annotated))
        lengths = [section.end - section.start for analysis in analyses.values() for section in analysis.sections]
        if short := sum(length < seconds - 1e-6 for length in lengths):
            stage.warn(
                f"Sections that are shorter than a clip of {seconds:g} s, and give none: {short:,} of {len(lengths):,}."
            )


def _unnamed_stems(sources: dict[str, Source], analyses: dict[str, Analysis]) -> list[list[str]]:
    """Group the tracks that share a folder and a length, because they may be stems of one song.

    Lengths near a multiple of 5 s do not count, because unrelated excerpts in a dataset often share such a length.
    """
    groups: dict[tuple[Path, float], list[str]] = defaultdict(list)
    for song, source in sources.items():
        if not source.stems and abs(math.remainder(seconds := analyses[song].likeness[0], 5)) > ROUND_SECONDS:
            groups[source.place.parent, round(seconds, 2)].append(song)
    return [songs for songs in groups.values() if songs[1:]]


def _families(sources: dict[str, Source], analyses: dict[str, Analysis], known: list[list[str]]) -> dict[str, str]:
    """Give one family id to songs whose names or sound suggest that they are the same song.

    A question never presents two members of a family as different songs.
    """
    links = [(songs[0], song) for songs in known for song in songs]
    by_name: dict[str, str] = {}
    for song, source in sources.items():
        for name in {source.name, source.place.stem}:
            if words := "".join(filter(str.isalnum, _VERSION.sub("", name.casefold().replace("_", " ").strip()))):
                links.append((song, by_name.setdefault(words, song)))
    ordered = sorted((analysis.likeness, song) for song, analysis in analyses.items())
    for place, ((seconds, bass, brightness), song) in enumerate(ordered):
        for (other_seconds, other_bass, other_brightness), other in ordered[place + 1 : place + 20]:
            is_as_bright = math.isclose(brightness, other_brightness, rel_tol=MAX_BRIGHTNESS_GAP)
            if is_as_bright and abs(bass - other_bass) <= MAX_BASS_GAP and other_seconds - seconds <= MAX_LENGTH_GAP:
                links += [(song, other)] * _levels_correlate(analyses[song], analyses[other])
    return {song: min(group) for group in connected_groups(sources, links) for song in group}


def _levels_correlate(one: Analysis, another: Analysis) -> bool:
    """Return whether two songs get louder and quieter at the same times."""
    try:
        return correlation(one.contour, another.contour) >= MIN_CORRELATION
    except StatisticsError:  # one of the levels is constant
        return one.contour == another.contour


def _rows(source: Source, analysis: Analysis, family: str, is_annotated: bool, seconds: float) -> Iterator[Row]:
    """Yield one song's rows of the catalogue."""
    genres = sorted({normalise_name(genre) for genre in re.split("[,;]", source.genre or "")} - {""})
    for window in analysis.windows:
        ids = source.stems[window.stem] if window.stem else source.mix
        level = LEVEL_DB + LEVEL_SPREAD_DB * (int(short_id([ids, window.start]), 16) / 2**63 - 1)
        audible = (own for own in analysis.windows if own.start == window.start and own.share_db >= AUDIBLE_DB)
        names = [*(own.stem for own in audible if own.stem), *source.instruments]
        yield Row(
            **dict(excerpt(ids, window.start, seconds, round(level - window.level_db, 2), source.opposed)),
            **window.model_dump(include={"section", "edge", "stem", "share_db", "bpm", "key"}),
            rms_db=round(level - window.crest_db / 2, 2),
            peak_db=round(level + window.crest_db / 2, 2),
            corpus=source.corpus,
            song=source.song,
            name=source.name,
            family=family,
            label=analysis.sections[window.section].label,
            is_annotated=is_annotated,
            artist=source.artist,
            genres=genres,
            instruments=sorted({normalise_name(name) for name in names if kind_of(name) != UNKNOWN}),
            kinds=sorted(set(map(kind_of, names))),
        )
