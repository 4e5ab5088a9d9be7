"""This module says how far apart two tempi, or other measurements, must be to sound different, and how near to match.

The margins are our own, and wide, because two different pieces are compared from memory. They were set with the 17
recordings of docs/reference/offline.md in view, and were not tested on listeners.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from mtqa.schemas.measurements import Measures


@dataclass(frozen=True)
class Scale:
    """This class compares and formats the values of one measured property, such as tempo."""

    field: str  # the name of a field of Measures
    axis: Callable[[float], float]  # maps a value to an axis on which equal distances sound about equally large
    clear: float  # a clear difference: the smallest distance on the axis that is asked about
    tolerance: float  # a stated value holds within this distance: three quarters of `clear`, but 5% for a tempo
    template: str
    per_unit: float = 1  # converts the field's unit to the template's, such as a share to a percentage

    def value(self, measures: Measures) -> float | None:
        value: float | None = getattr(measures, self.field)
        return value

    def heard(self, measures: Measures) -> float | None:
        """Return the value by which tracks are compared, which is that of the mono mix that models hear.

        Only loudness has another: over its channels, a stereo file measures 3 LU above a mono file that sounds as loud.
        """
        is_mix = self.field == "loudness_lufs" and measures.mix_loudness_lufs is not None
        return measures.mix_loudness_lufs if is_mix else self.value(measures)

    def is_stated_in_order(self, high: Measures, low: Measures) -> bool:
        """Return whether the values that a question would state for two tracks agree that the first is the higher."""
        return self.axis(self.value(high) or 0) - self.axis(self.value(low) or 0) >= self.clear / 4

    def gap(self, one: Measures, another: Measures) -> float | None:
        """Return how far the first track's value is above the second's, or None if either is unsure.

        The unit is `clear`, the smallest difference that questions ask about.
        """
        high, low = self.heard(one), self.heard(another)
        return None if high is None or low is None else (self.axis(high) - self.axis(low)) / self.clear

    def is_near(self, stated: float, measured: float) -> bool:
        """Return whether a stated value, in the unit shown to readers, is within the tolerance of the measured one."""
        return abs(self.axis(stated / self.per_unit) - self.axis(measured)) <= self.tolerance

    def spell(self, value: float) -> str:
        """Return a value as text with its unit, such as "120 BPM"."""
        rounded = round(value, -1) if self.field == "brightness_hz" else value
        return self.template.format(rounded * self.per_unit)


def _octaves(value: float) -> float:
    return math.log2(max(value, 1e-3))


def _bass_db(share: float) -> float:
    """Convert the bass's share of the energy to its level relative to the rest, in dB.

    The share is clamped between 5% and 95%, beyond which the ear notices no further change.
    """
    share = min(max(share, 0.05), 0.95)
    return 10 * math.log10(share / (1 - share))


SCALES: dict[str, Scale] = {
    "tempo": Scale("bpm", _octaves, math.log2(1.2), math.log2(1.05), "{:.0f} BPM"),
    "loudness": Scale("loudness_lufs", float, 4, 3, "{:.0f} LUFS"),
    "dynamics": Scale("loudness_range_lu", float, 5, 3.75, "{:.0f} LU"),
    "brightness": Scale("brightness_hz", _octaves, math.log2(1.3), math.log2(1.22), "{:.0f} Hz"),
    "bass_weight": Scale("bass_share", _bass_db, 4, 3, "{:.0f}%", per_unit=100),
    "rhythmic_density": Scale(
        "onsets_per_second", _octaves, math.log2(1.4), math.log2(1.29), "{:.1f} attacks per second"
    ),
}


def mode(measures: Measures) -> str | None:
    """Return "major" or "minor", or None if the key is unsure."""
    return measures.key.split()[1] if measures.key else None
