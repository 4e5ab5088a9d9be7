"""What is measured on a track. None means "unsure"; docs/reference/offline.md gives the methods."""

from mtqa.schemas.base import Record


class Measures(Record):
    """One stretch of audio, as mono at 16 kHz."""

    bpm: float | None = None
    key: str | None = None  # such as "F# minor"
    loudness_lufs: float | None = None
    loudness_range_lu: float | None = None
    brightness_hz: float | None = None
    bass_share: float | None = None  # of the energy, 0 to 1
    onsets_per_second: float | None = None


class Measurement(Measures):
    """A whole track, and each of its halves measured on its own."""

    duration: float
    halves: tuple[Measures, Measures]

    def whole(self) -> Measures:
        """Without the halves, which the writer must not see if they are to be a check on it."""
        return Measures(**{name: getattr(self, name) for name in Measures.model_fields})

    def spelt(self) -> dict[str, str]:
        """For people to read."""
        forms = {
            "tempo": (self.bpm, "{:.0f} BPM"),
            "key": (self.key, "{}"),
            "loudness": (self.loudness_lufs, "{:.1f} LUFS"),
            "range": (self.loudness_range_lu, "{:.1f} LU"),
            "brightness": (self.brightness_hz, "{:,.0f} Hz"),
            "bass": (self.bass_share, "{:.0%}"),
            "onsets": (self.onsets_per_second, "{:.1f}/s"),
            "length": (self.duration, "{:.0f} s"),
        }
        return {name: "unsure" if value is None else form.format(value) for name, (value, form) in forms.items()}
