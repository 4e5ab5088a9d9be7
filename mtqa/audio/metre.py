"""This module decides at which multiple of a recording's pulse listeners would count its tempo.

It reads how strongly the onsets and the drums repeat at fractions and multiples of the pulse. The thresholds were set
on the development music of docs/reference/offline.md.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtqa.audio.spectra import FAST_RATE

Curve = NDArray[np.float64]

DOUBLE_IS_LIKELY_BELOW = 98.0  # BPM: little music is counted faster than twice this
DOUBLE_IS_POSSIBLE_BELOW = 110.0  # BPM: fast swing and punk are counted at up to twice this
HALF_IS_LIKELY_ABOVE = 116.0  # BPM: little music is counted slower than half of this
BACKBEAT_CONTRAST = 0.2  # in a backbeat, the drums correlate this much more two beats apart than one
MAX_BACKBEAT_CORRELATION = 0.2  # of the drums one beat apart
STRONG_BACKBEAT = 0.5  # correlation of the drums two beats apart
ALTERNATING_CORRELATION = -0.25  # of the drums one beat apart, where kick and snare only alternate
# Above this BPM, two sounds that alternate may be a kick on each beat and a hi-hat between the beats.
OFFBEATS_ARE_LIKELY_ABOVE = 87.0

# These are the signs of a beat that is faster than the pulse.
STRONG_OFFBEAT = 0.5  # the onsets' correlation half a beat apart, as a share of that one beat apart
EQUAL_OFFBEAT = 0.8  # the same share, where the offbeats are hardly weaker than the beats
TRIPLET_CONTRAST = 0.15  # in swing, the onsets correlate this much more at a third of a beat than at a quarter
OFFBEAT_SNARE = -0.12  # correlation of the drums half a beat apart, in both of the snare's ranges
UNVARIED_DRUMS = 0.8  # correlation of the drums one beat apart, where no snare marks every second beat
REPEATED_STROKE = 0.37  # correlation of the drums half a beat apart, where one stroke falls on every half beat
BLAST_BEAT = -0.4  # correlation of the drums a quarter of a beat apart, where kick and snare alternate that fast
RUNNING_NOTES = 0.45  # the onsets' correlation a quarter of a beat apart, as a share of that one beat apart
DRUMMED_OFFBEAT = 0.4  # the drums' correlation half a beat apart, as a share of that one beat apart
MIN_DRUMS = 0.1  # a lower correlation shows no drum pattern

COUNTED_BPM = (36.0, 306.0)  # no tempo outside this range is listed as possible


@dataclass(frozen=True)
class Pulse:
    """This class holds the rate at which a recording repeats, and the autocorrelations that show its metre."""

    bpm: float
    onsets: Curve
    drums: Curve  # of the kick minus the snare's rattle, which a hi-hat also reaches
    low_drums: Curve  # of the kick minus the snare's body, which a hi-hat does not reach

    def at(self, autocorrelation: Curve, *beats: float) -> list[float]:
        """Return the values of an autocorrelation at lags that are given in beats of the pulse."""
        lags = 60 * FAST_RATE / self.bpm * np.array(beats)
        return [float(value) for value in np.interp(lags, np.arange(len(autocorrelation)), autocorrelation)]


def tapped_octave(pulse: Pulse) -> int | None:
    """Return 1 if listeners would tap this pulse, 2 if they would tap twice as fast, or None if they could differ."""
    bpm = pulse.bpm
    one, two = pulse.at(pulse.onsets, 1, 2)
    between = max(pulse.at(pulse.onsets, 1 / 3, 1 / 2, 2 / 3))
    drums_half, drums_one, drums_two, drums_four = pulse.at(pulse.drums, 0.5, 1, 2, 4)
    is_faint = one < 0.3 * two
    if is_faint or _is_every_second_beat_of_a_waltz(pulse):
        return None
    if _is_backbeat(drums_one, drums_two):
        return 1
    if bpm < DOUBLE_IS_POSSIBLE_BELOW and _is_backbeat(drums_half, drums_one) and drums_one > STRONG_BACKBEAT:
        return 2 if bpm < OFFBEATS_ARE_LIKELY_ABOVE and drums_half < ALTERNATING_CORRELATION else None
    if bpm < DOUBLE_IS_LIKELY_BELOW:
        return 1 if between < 0.25 * one else None
    if _swings_at_double(pulse) or _has_drums_at_double(pulse) or _runs_at_double(pulse):
        return None
    has_half_time_feel = _is_backbeat(drums_two, drums_four) and drums_two < MAX_BACKBEAT_CORRELATION / 2
    # The pulse may be the fastest notes of a slow piece: nothing lies between them, and every second one is stressed.
    is_only_quavers = between < 0.15 * one and one < 0.8 * two
    return None if bpm > HALF_IS_LIKELY_ABOVE and (has_half_time_feel or is_only_quavers) else 1


def possible_tempi(pulse: Pulse) -> list[float]:
    """Return every tempo at which a piece with this pulse may be counted.

    These are the pulse and its octaves. Where notes or beats come in threes, they can also be grouped in twos, and so
    the tempi of that grouping are added.
    """
    third, half, one, dotted, two, three, four = pulse.at(pulse.onsets, 1 / 3, 1 / 2, 1, 1.5, 2, 3, 4)
    multiples = [1 / 2, 1, 2, 4]
    if has_triplets(pulse) and (third > half or _swings_at_double(pulse)):
        multiples += [3 / 2, 3]
    if _is_every_second_beat_of_a_waltz(pulse) or max(dotted, three) > max(one, two, four):
        multiples += [1 / 3, 2 / 3]
    return [bpm for times in multiples if COUNTED_BPM[0] <= (bpm := pulse.bpm * times) <= COUNTED_BPM[1]]


def _is_backbeat(one_beat_apart: float, two_beats_apart: float) -> bool:
    return one_beat_apart < MAX_BACKBEAT_CORRELATION and two_beats_apart - one_beat_apart > BACKBEAT_CONTRAST


def _is_every_second_beat_of_a_waltz(pulse: Pulse) -> bool:
    return min(pulse.at(pulse.drums, 1.5, 3)) > max(pulse.at(pulse.drums, 1, 2, 4))


def has_triplets(pulse: Pulse) -> bool:
    """Return whether the beat, or its half, is divided in three rather than in two."""
    quarter, third = pulse.at(pulse.onsets, 1 / 4, 1 / 3)
    return third - quarter > TRIPLET_CONTRAST


def _swings_at_double(pulse: Pulse) -> bool:
    """Return whether the half beats are swung. Swing usually divides the beat itself, so they may be the beats."""
    half, one = pulse.at(pulse.onsets, 1 / 2, 1)
    return half > STRONG_OFFBEAT * one and has_triplets(pulse)


def _has_drums_at_double(pulse: Pulse) -> bool:
    """Return whether the drums play a pattern that is usually counted at twice the pulse."""
    half, one = pulse.at(pulse.onsets, 1 / 2, 1)
    drums_quarter, drums_half, drums_one = pulse.at(pulse.drums, 1 / 4, 1 / 2, 1)
    has_offbeat_snare = max(drums_half, *pulse.at(pulse.low_drums, 1 / 2)) < OFFBEAT_SNARE
    has_equal_offbeats = half > EQUAL_OFFBEAT * one and drums_one > UNVARIED_DRUMS
    repeats_one_stroke = drums_half > max(REPEATED_STROKE, EQUAL_OFFBEAT * drums_one)
    return half > STRONG_OFFBEAT * one and (
        has_offbeat_snare or has_equal_offbeats or repeats_one_stroke or drums_quarter < BLAST_BEAT
    )


def _runs_at_double(pulse: Pulse) -> bool:
    """Return whether the half beats are drummed and divided as beats are, while the pulse itself hardly stands out."""
    quarter, half, three_quarters, one = pulse.at(pulse.onsets, 1 / 4, 1 / 2, 3 / 4, 1)
    drums_half, drums_one = pulse.at(pulse.drums, 1 / 2, 1)
    is_even = quarter > RUNNING_NOTES * one and max(half, three_quarters) > EQUAL_OFFBEAT * one
    return is_even and drums_half > max(MIN_DRUMS, DRUMMED_OFFBEAT * drums_one)
