"""This module divides a song into sections, and finds the stretches of them that can be cut out as clips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from mtqa.audio import spectra
from mtqa.audio.decode import RATE, Samples
from mtqa.audio.excerpts import load_sum
from mtqa.audio.measure import measure
from mtqa.errors import AudioError
from mtqa.schemas.measurements import Measures
from mtqa.schemas.relations import Analysis, Section, Window

ANALYSER = "sections v1"  # part of the cache key: raise it whenever a result can change
STEP_SECONDS, CONTEXT_SECONDS = 0.25, 4
MIN_LEVEL_DB = -55  # a clip's RMS, relative to full scale
MIN_STEM_DB = -30  # a stem's RMS, relative to the mix; anything quieter is bleed from other instruments
# This share of a clip's half seconds must be no pause. A pause is this far below the clip's RMS level.
MIN_SOUNDING_SHARE, PAUSE_DB = 0.7, -25
MAX_CREST_DB = 26.5  # peak over RMS; a higher peak would clip at the loudest level that a clip is given
SAME_TEMPO_BPM = 1
CONTOUR_PARTS = 128
MAX_DRIFT_SECONDS = 1  # between the lengths of one song's stems


@dataclass(frozen=True)
class Parts:
    """This class holds the input for analysing one song: its files, any annotated sections, and the length of a clip.

    The mix and each stem may consist of several files, which are added together.
    """

    mix: list[Path]
    stems: dict[str, list[Path]]
    sections: list[Section] | None  # from the user's annotations, if there are any
    seconds: float  # the length of a clip


def analyse(parts: Parts) -> Analysis:
    """Find a song's sections, and measure each possible clip of its mix and stems."""
    mix = load_sum(parts.mix)
    whole = measure(mix)
    sections = parts.sections or [Section(start=a, end=b) for a, b in pairwise(find_boundaries(mix, parts.seconds))]
    sections = [section.model_copy(update={"end": min(section.end, whole.duration)}) for section in sections]
    starts = list(_clip_starts(sections, parts.seconds, whole.duration))
    windows = []
    for stem in (None, *parts.stems):
        samples = load_sum(parts.stems[stem]) if stem else mix
        if abs(len(samples) - len(mix)) > MAX_DRIFT_SECONDS * RATE:
            raise AudioError(f"its {stem} lasts {len(samples) / RATE:.1f} s and its mix {whole.duration:.1f} s")
        for section, edge, start in starts:
            span = slice(round(start * RATE), round(start * RATE) + round(parts.seconds * RATE))
            share = _rms_db(clip := samples[span]) - _rms_db(mix[span])
            if len(clip) == span.stop - span.start and _is_sounding(clip) and share >= MIN_STEM_DB:
                own = _confirmed_tempo_and_key(clip, whole) if not stem and edge == "start" else (None, None)
                rms, peak = _rms_db(clip), _peak_db(clip)
                loudness = {
                    "level_db": round((rms + peak) / 2, 2),
                    "crest_db": round(peak - rms, 2),
                    "share_db": round(share, 1),
                }
                windows.append(
                    Window(section=section, edge=edge, start=start, stem=stem, **loudness, bpm=own[0], key=own[1])
                )
    likeness = whole.duration, whole.bass_share or 0, whole.brightness_hz or 0
    levels = np.array([part.std() for part in np.array_split(mix, CONTOUR_PARTS)])
    contour = np.round(100 * levels / levels.max()).astype(int).tolist()
    return Analysis(sections=sections, windows=windows, likeness=likeness, contour=contour)


def find_boundaries(samples: Samples, min_seconds: float) -> list[float]:
    """Return the section boundaries in seconds, including the start and the end.

    They are the moments at which the spectrum before differs most from the spectrum after, at least `min_seconds`
    apart.
    """
    bands, duration = spectra.band_levels(samples), len(samples) / RATE
    size, context = round(STEP_SECONDS * spectra.FAST_RATE), round(CONTEXT_SECONDS / STEP_SECONDS)
    steps = bands[: len(bands) // size * size].reshape(-1, size, bands.shape[1]).mean(axis=1)
    sums = np.cumsum(np.log(steps + 0.05 * steps.mean() + 1e-9), axis=0, dtype=np.float64)
    times = np.arange(context, len(sums) - context)
    novelty = np.linalg.norm(sums[times + context] - 2 * sums[times] + sums[times - context], axis=1)
    found = [0.0, duration]
    for place in np.argsort(-novelty, kind="stable")[: len(novelty) // 2]:
        at = float((times[place] + 1) * STEP_SECONDS)
        is_peak = novelty[place] >= novelty[max(place - 4, 0) : place + 5].max()
        if is_peak and all(abs(at - other) >= min_seconds for other in found):
            found.append(at)
    return sorted(found)


def _clip_starts(
    sections: Sequence[Section], seconds: float, duration: float
) -> Iterator[tuple[int, Literal["start", "end"], float]]:
    """Yield each possible clip as its section's number, "start" or "end" for where it lies in it, and its start time.

    A clip at the end of a section serves to ask what comes next, so it is yielded only if another section follows at
    once.
    """
    for number, section in enumerate(sections):
        if min(section.end, duration) - section.start >= seconds - 1e-6:
            yield number, "start", section.start
            if sections[number + 1 :] and sections[number + 1].start - section.end < STEP_SECONDS:
                yield number, "end", round(section.end - seconds, 3)


def _rms_db(samples: Samples) -> float:
    return float(10 * np.log10(np.mean(np.square(samples), dtype=np.float64) + 1e-20)) if len(samples) else -200


def _peak_db(samples: Samples) -> float:
    return float(20 * np.log10(np.abs(samples).max() + 1e-20))


def _is_sounding(clip: Samples) -> bool:
    """Return whether a clip is fit for use: it is loud enough, has few pauses, and has no peak far above its RMS."""
    level, peak = _rms_db(clip), _peak_db(clip)
    sounding = np.mean([_rms_db(part) > level + PAUSE_DB for part in np.array_split(clip, 2 * len(clip) // RATE)])
    return bool(level > MIN_LEVEL_DB and sounding >= MIN_SOUNDING_SHARE and peak - level <= MAX_CREST_DB)


def _confirmed_tempo_and_key(clip: Samples, whole: Measures) -> tuple[float | None, str | None]:
    """Return the song's tempo and key, each only if the clip alone gives the same value.

    A few seconds can mislead, and a song can change, so neither measurement is trusted alone.
    """
    if not (whole.bpm or whole.key):
        return None, None
    try:
        own = measure(clip)
    except AudioError:  # the clip holds only rumble, which measures as silence
        return None, None
    is_steady = own.bpm and whole.bpm and abs(own.bpm - whole.bpm) <= SAME_TEMPO_BPM
    return whole.bpm if is_steady else None, whole.key if own.key == whole.key else None
