"""The measured attributes as a listener hears them: how far apart is clear, and how near is the same.

The margins are our own, and wide, because two different pieces are compared from memory. They were set with the
17 recordings of docs/offline.md in view, and were not tested on listeners.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from mtqa.schemas.measurements import Measures
from mtqa.schemas.questions import Attribute


@dataclass(frozen=True)
class Scale:
    field: str  # of Measures
    axis: Callable[[float], float]  # on which equal distances sound about equally large
    clear: float  # the least distance that is asked about
    tolerance: float  # within which a stated value holds: three quarters of `clear`, but 5% for a tempo
    template: str
    per_unit: float = 1  # what the spelling counts, in one unit of the field

    def value(self, measures: Measures) -> float | None:
        value: float | None = getattr(measures, self.field)
        return value

    def gap(self, one: Measures, another: Measures) -> float | None:
        """How far the first is above the second, in clear differences; None if either is unsure."""
        high, low = self.value(one), self.value(another)
        return None if high is None or low is None else (self.axis(high) - self.axis(low)) / self.clear

    def is_near(self, stated: float, measured: float) -> bool:
        """`stated` is in the unit of the spelling."""
        return abs(self.axis(stated / self.per_unit) - self.axis(measured)) <= self.tolerance

    def spell(self, value: float) -> str:
        rounded = round(value, -1) if self.field == "brightness_hz" else value
        return self.template.format(rounded * self.per_unit)


def _octaves(value: float) -> float:
    return math.log2(max(value, 1e-3))


def _bass_db(share: float) -> float:
    """The bass against all the rest. Beyond the limits, more or less of it makes no difference to the ear."""
    share = min(max(share, 0.05), 0.95)
    return 10 * math.log10(share / (1 - share))


SCALES: dict[Attribute, Scale] = {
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
    return measures.key.split()[1] if measures.key else None
