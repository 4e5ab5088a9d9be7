"""This ear takes a library's own labels as evidence: its instruments, language, vocals, tempo, key and lyrics.

People tag what stands out, so a missing tag contradicts nothing. A track is without a voice only if a label says so.
"""

import re
from collections.abc import Iterator

from mtqa.checks.ears import AudioCheck
from mtqa.context.build import Build
from mtqa.libraries import fma
from mtqa.schemas.base import Record
from mtqa.schemas.languages import language_name
from mtqa.schemas.observations import LABELS, Observations, Observed
from mtqa.schemas.sounds import SOUNDS, VOCALS, sound_named, with_broader
from mtqa.schemas.tracks import Labels, Track

GENDERS = ("male vocals", "female vocals")


class LabelSettings(Record):
    """The table [checks.labels] has no keys."""


def observations_of(track: Track) -> Observations:
    """Return what a track's labels, tags and genre say about its music."""
    labels = track.labels or Labels()
    sounds: dict[str, Observed] = {}
    tags = [tag.rpartition("---")[2] for tag in track.tags if not tag.startswith("mood")]
    named = [name for tag in tags if (name := sound_named(tag))]
    named += [name for part in _genres(track) if (name := sound_named(part)) and SOUNDS[name].kind == "style"]
    voices = [*labels.voices, *[VOCALS] * bool(labels.has_vocals)]
    for name in (*voices, *named):
        if SOUNDS[name].kind != "voice" or labels.has_vocals is not False:
            sounds |= {
                own: Observed(is_present=True, is_sure=True, shown=name)
                for own in with_broader(name)
                if own not in sounds
            }
    if len(genders := [name for name in GENDERS if name in labels.voices]) == 1:  # Backing singers may go unlabelled.
        sounds.setdefault(
            GENDERS[genders[0] == GENDERS[0]], Observed(is_present=False, is_sure=False, shown=genders[0])
        )
    languages = ", ".join(map(language_name, labels.languages))
    if labels.has_vocals is False:
        sounds[VOCALS] = Observed(is_present=False, is_sure=True, shown="instrumental")
    elif any(tag.casefold() == "instrumental" for tag in (*tags, *_genres(track))):  # This genre allows some voice.
        sounds.setdefault(VOCALS, Observed(is_present=False, is_sure=False, shown="the tag instrumental"))
    elif languages and track.library != fma.NAME:  # FMA gives instrumentals a language too.
        sounds.setdefault(VOCALS, Observed(is_present=True, is_sure=False, shown=f"sung in {languages}"))
    is_sung = VOCALS not in sounds or bool(sounds[VOCALS].is_present)
    return Observations(
        sounds=sounds,
        languages=labels.languages * is_sung,
        language_shown=languages * is_sung,
        words=labels.lyrics or "",
        has_all_words=bool(labels.lyrics),
        bpm=labels.bpm,
        key=labels.key,
    )


def _genres(track: Track) -> list[str]:
    return re.split(r"\s*[,;/]\s*", track.genre or "")


def labelled_tracks(build: Build) -> Iterator[tuple[str, Observations]]:
    """Yield the id and labels of each usable track whose library says more about its music than the genre."""
    for track_id, track in build.run.stored.artifacts("scan", Track):
        if (
            track_id in build.tracks
            and (track.labels or track.tags)
            and (found := observations_of(track)) != Observations()
        ):
            yield track_id, found


CHECK = AudioCheck(
    LABELS, LabelSettings.model_validate, observe=lambda build, _: labelled_tracks(build), is_on_by_default=True
)
