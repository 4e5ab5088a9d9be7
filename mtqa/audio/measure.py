"""This module measures one track's tempo, key, loudness, dynamics, brightness, bass weight and rhythmic density.

It measures the audio as a model under evaluation hears it: mono, at 16 kHz. Only a file's loudness is also measured
over all its channels, as ITU-R BS.1770 asks.
"""

from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mtqa.audio import key, rhythm, sound, spectra
from mtqa.audio.decode import RATE, Samples, load_mix
from mtqa.audio.fingerprint import Fingerprint, fingerprint
from mtqa.audio.meter import Meter
from mtqa.errors import AudioError
from mtqa.schemas.base import Record
from mtqa.schemas.measurements import Measurement, Measures

VERSION = 3  # part of the cache key: raise it whenever a value can change
MEASURER = f"signal analysis v{VERSION}"
MIN_SECONDS = 3

M = TypeVar("M", bound=Measures)


class _Span(NamedTuple):
    """This class holds the measurements of a stretch of audio, with the estimates behind its tempo and key."""

    measures: Measures
    tempo: rhythm.Tempo
    key: key.Key


class Analysis(Record):
    """This is all that one decoding of a track gives."""

    measurement: Measurement
    fingerprint: Fingerprint


def measure_file(path: Path) -> Measurement:
    return analyse_file(path).measurement


def analyse_file(path: Path) -> Analysis:
    """Measure a file and take its fingerprint. Raise AudioError if it is unreadable, too short or silent."""
    meter = Meter()
    mix = load_mix(path, on_block=meter.add)
    measured, frames = _measure(mix.samples)
    if (powers := meter.powers()) is not None:
        halves = tuple(map(_with_loudness, measured.halves, np.array_split(powers, 2)))
        measured = _with_loudness(measured, powers).model_copy(update={"halves": halves})
    measured = measured.model_copy(update={"has_opposed_channels": mix.has_opposed_channels})
    return Analysis(measurement=measured, fingerprint=fingerprint(frames))


def _with_loudness(measures: M, powers: NDArray[np.floating]) -> M:
    """Return the measurements of a mono mix, with the loudness of the channels that it was made from."""
    if measures.loudness_lufs is None or (loudness := sound.gated_loudness(powers)) is None:
        return measures
    return measures.model_copy(update={"loudness_lufs": loudness, "mix_loudness_lufs": measures.loudness_lufs})


def measure(samples: Samples) -> Measurement:
    """Measure the tempo, key, loudness and other properties of a whole track, and of each of its halves.

    Raise AudioError if the track is too short or silent.
    """
    return _measure(samples)[0]


def _measure(samples: Samples) -> tuple[Measurement, spectra.SlowFrames]:
    duration = len(samples) / RATE
    if duration < MIN_SECONDS:
        raise AudioError(f"too short: {int(duration * 10) / 10} s, and a track needs {MIN_SECONDS} s")
    bands, frames = spectra.band_levels(samples), spectra.slow_frames(samples)
    whole = _measure_span(bands, frames)
    if whole.measures.loudness_lufs is None:
        raise AudioError(f"silent: it never rises above {sound.SILENCE_LUFS} LUFS")
    fast, slow = len(bands) // 2, len(frames.power) // 2
    halves = _measure_span(bands[:fast], frames.part(0, slow)), _measure_span(bands[fast:], frames.part(slow, 2 * slow))
    measured = Measurement(
        **whole.measures.model_dump(),
        duration=round(duration, 3),
        halves=(halves[0].measures, halves[1].measures),
        possible_bpm=rhythm.possible_throughout(whole.tempo, [half.tempo for half in halves]),
        possible_keys=whole.key.possible,
    )
    return measured, frames


def _measure_span(bands: Samples, frames: spectra.SlowFrames) -> _Span:
    loudness = sound.loudness(frames)
    if loudness is None:
        return _Span(Measures(), rhythm.Tempo(), key.Key())
    onsets = rhythm.onset_curve(bands)
    tempo, tonality = rhythm.tempo(bands, onsets), key.key(frames)
    measures = Measures(
        bpm=tempo.bpm,
        key=tonality.name,
        loudness_lufs=loudness,
        loudness_range_lu=sound.loudness_range(frames),
        brightness_hz=sound.brightness(frames),
        bass_share=sound.bass_share(frames),
        onsets_per_second=rhythm.density(bands, onsets),
    )
    return _Span(measures, tempo, tonality)
