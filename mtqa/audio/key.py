"""This module estimates a recording's key, by matching its pitch classes to major and minor key profiles.

The usual error is the relative key, which swaps major and minor. So the estimator abstains unless two published key
profiles agree by a margin, the bass dwells on that tonic, and the third above it is clearly of that mode. Where it
abstains, it lists the keys that remain possible.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtqa.audio.spectra import PITCH_STEPS, SLOW_RATE, SlowFrames

Chroma = NDArray[np.float64]

TONICS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
MODES = ("major", "minor")
# The profiles of Krumhansl and Kessler (1982) and of Temperley (2007). Each gives major, then minor, from the tonic up.
PROFILES = (
    (
        (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
        (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
    ),
    (
        (0.748, 0.060, 0.488, 0.082, 0.670, 0.460, 0.096, 0.715, 0.104, 0.366, 0.057, 0.400),
        (0.712, 0.084, 0.474, 0.618, 0.049, 0.460, 0.105, 0.747, 0.404, 0.067, 0.133, 0.330),
    ),
)
MIN_SECONDS = 7
MIN_FIT = 0.75  # correlation with the profiles
MIN_MARGIN = 0.12  # by which the fit must beat the best key of the other mode
MIN_THIRD_RATIO = 1.6  # the strength of the mode's third, divided by that of the other mode's third
MIN_SIXTH_RATIO = 1.2  # the strength of the major sixth and seventh, divided by that of the minor ones
MIN_CONTRAST = 0.25  # standard deviation of the pitch classes over their mean; noise and drums have less
# These two were set on rendered scores, and so that the two halves of a real recording do not rule each other out.
MIN_POSSIBLE_FIT = 0.7  # if the best key fits worse, no key is ruled out
POSSIBLE_MARGIN = 0.3  # a key whose fit is this near the best is possible


@dataclass(frozen=True)
class Key:
    """This class holds a sure key, or else the keys of which one is very likely right, or neither."""

    name: str | None = None  # such as "F# minor"
    possible: tuple[str, ...] = ()


def key(frames: SlowFrames) -> Key:
    """Estimate a recording's key."""
    bass, treble = _chroma(frames)
    chroma = bass + treble
    if len(frames.power) < MIN_SECONDS * SLOW_RATE or chroma.std() <= MIN_CONTRAST * chroma.mean():
        return Key()
    fits = np.array(
        [
            [[np.corrcoef(np.roll(profile, tonic), chroma)[0, 1] for tonic in range(12)] for profile in pair]
            for pair in PROFILES
        ]
    )
    fit = fits.mean(axis=0)
    mode, tonic = divmod(int(fit.argmax()), 12)
    degrees, bass = np.roll(chroma, -tonic), np.roll(bass, -tonic)
    is_sure = (
        fits[0].argmax() == fits[1].argmax()
        and fit[mode, tonic] >= MIN_FIT
        and fit[mode, tonic] - fit[1 - mode].max() >= MIN_MARGIN
        and degrees[4 - mode] >= MIN_THIRD_RATIO * degrees[3 + mode]
        and bass[0] >= max(bass[3 if mode else 9], bass[5])  # the relative key's tonic, and the subdominant
        # Overtones alone give a power chord a major third, but not a major sixth and seventh.
        and (mode == 1 or degrees[9] + degrees[11] >= MIN_SIXTH_RATIO * (degrees[8] + degrees[10]))
    )
    return Key(_name(mode, tonic)) if is_sure else Key(possible=_possible_keys(fit, mode, tonic))


def _possible_keys(fit: NDArray[np.float64], mode: int, tonic: int) -> tuple[str, ...]:
    """Return the keys that cannot be ruled out, best first, given each key's fit and the best key's mode and tonic.

    These are the keys that fit nearly as well as the best, and those for which it is most often mistaken: its relative,
    its parallel, and the keys a fifth above and below it.
    """
    if fit[mode, tonic] < MIN_POSSIBLE_FIT:
        return ()
    is_possible = fit >= fit[mode, tonic] - POSSIBLE_MARGIN
    is_possible[1 - mode, [tonic, (tonic + (3 if mode else 9)) % 12]] = True
    is_possible[mode, [(tonic + 5) % 12, (tonic + 7) % 12]] = True
    ranked = (divmod(int(place), 12) for place in np.argsort(-fit, axis=None))
    return tuple(_name(*found) for found in ranked if is_possible[found])


def _name(mode: int, tonic: int) -> str:
    return f"{TONICS[tonic]} {MODES[mode]}"


def _chroma(frames: SlowFrames) -> tuple[Chroma, Chroma]:
    """Return the strength of the twelve pitch classes in the bass and above it, at the recording's own tuning."""
    steps = frames.pitches.sum(axis=0, dtype=np.float64)
    per_semitone = PITCH_STEPS // 12
    tuning = int(steps[1].reshape(12, per_semitone).sum(axis=0).argmax())
    tuning -= per_semitone * (tuning > per_semitone // 2)
    # Only the step at the tuning and one on each side count, since what lies between semitones is not a note.
    classes = np.roll(steps, 1 - tuning, axis=1).reshape(2, 12, per_semitone)[:, :, :3].sum(axis=2)
    return classes[0], classes[1]
