"""The catalogue: a row for each section of each song, and for each of its stems, that is fit to be a clip."""

import math
import re
from collections.abc import Iterator
from statistics import StatisticsError, correlation

from mtqa.audio.sections import ANALYSER, Parts, analyse
from mtqa.engine.compute import Function, Job, compute
from mtqa.engine.keys import short_id
from mtqa.libraries.annotations import sections_of
from mtqa.libraries.stems import NO_INSTRUMENT
from mtqa.schemas.relations import Analysis, Row, Song
from mtqa.schemas.summary import TITLES
from mtqa.tasks.build import Build
from mtqa.tasks.cut import excerpt
from mtqa.tasks.songs import Source, songs
from mtqa.tasks.splits import joined
from mtqa.tasks.stage import stage_task

# Every clip gets a level of its own, by a hash. With one RMS for all, their peaks would tell songs apart, and with one
# peak their RMS would. So the level lies between the two.
LEVEL_DB, LEVEL_SPREAD_DB = -22, 8
AUDIBLE_DB = -20  # of a stem against its mix
TWIN_SECONDS, TWIN_BASS, TWIN_BRIGHTNESS = 0.15, 0.03, 0.1  # how far two encodings of one recording may differ
TWIN_CONTOUR = 0.9  # and how well their levels correlate over time, at least
_VERSION = re.compile(r"[(\[].*|(?<=\d)[a-z]$|\b(copy|edit|remaster(ed)?|radio|live|instrumental|version|low)\b")


@stage_task
def catalogue(build: Build) -> None:
    sources, seconds = songs(build), build.profile.relations.seconds
    annotations = {song: sections_of(source.place) for song, source in sources.items()}

    def job(source: Source) -> Job[Parts]:
        mix, *stems = ([build.tracks[i].path for i in ids] for ids in (source.mix, *source.stems.values()))
        sections = annotations[source.song]
        parts = Parts(mix, dict(zip(source.stems, stems, strict=True)), sections, seconds)
        return Job(source.song, parts, [seconds, [dict(section) for section in sections or ()]], str(source.place))

    with build.run.stage("sections", TITLES["sections"], len(sources)) as stage:
        compute(stage, Function(analyse, ANALYSER, is_heavy=True), map(job, sources.values()))
    analyses = build.made("sections", Analysis)
    families = _families({song: sources[song] for song in analyses}, analyses)
    with build.run.stage("catalogue", TITLES["catalogue"], len(analyses)) as stage:
        for song, analysis in analyses.items():
            is_annotated = bool(annotations[song])
            rows = list(_rows(sources[song], analysis, families[song], is_annotated, seconds))
            stage.succeed(song, Song(rows=rows, sections=analysis.sections, is_annotated=is_annotated))
        lengths = [section.end - section.start for analysis in analyses.values() for section in analysis.sections]
        if short := sum(length < seconds - 1e-6 for length in lengths):
            stage.warn(
                f"Sections that are shorter than a clip of {seconds:g} s, and give none: {short:,} of {len(lengths):,}."
            )


def _families(sources: dict[str, Source], analyses: dict[str, Analysis]) -> dict[str, str]:
    """Songs that may be one, by their names or their sound, never meet in a question as two."""
    links: list[tuple[str, str]] = []
    by_name: dict[str, str] = {}
    for song, source in sources.items():
        for name in {source.name, source.place.stem}:
            if words := "".join(filter(str.isalnum, _VERSION.sub("", name.casefold().replace("_", " ").strip()))):
                links.append((song, by_name.setdefault(words, song)))
    ordered = sorted((analysis.likeness, song) for song, analysis in analyses.items())
    for place, ((seconds, bass, brightness), song) in enumerate(ordered):
        for (other_seconds, other_bass, other_brightness), other in ordered[place + 1 : place + 20]:
            is_alike = abs(bass - other_bass) <= TWIN_BASS and math.isclose(
                brightness, other_brightness, rel_tol=TWIN_BRIGHTNESS
            )
            if is_alike and other_seconds - seconds <= TWIN_SECONDS:
                links += [(song, other)] * _swell_alike(analyses[song], analyses[other])
    return {song: min(group) for group in joined(sources, links) for song in group}


def _swell_alike(one: Analysis, another: Analysis) -> bool:
    try:
        return correlation(one.contour, another.contour) >= TWIN_CONTOUR
    except StatisticsError:  # a level that never moves
        return one.contour == another.contour


def _rows(source: Source, analysis: Analysis, family: str, is_annotated: bool, seconds: float) -> Iterator[Row]:
    genres = sorted({" ".join(genre.casefold().split()) for genre in re.split("[,;]", source.genre or "")} - {""})
    for window in analysis.windows:
        ids = source.stems[window.stem] if window.stem else source.mix
        level = LEVEL_DB + LEVEL_SPREAD_DB * (int(short_id([ids, window.start]), 16) / 2**63 - 1)
        heard = [
            own.stem
            for own in analysis.windows
            if own.stem and own.start == window.start and own.share_db >= AUDIBLE_DB and own.stem not in NO_INSTRUMENT
        ]
        yield Row(
            **dict(excerpt(ids, window.start, seconds, round(level - window.level_db, 2))),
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
            instruments=sorted({*heard, *source.instruments}),
        )
