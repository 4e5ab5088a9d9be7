"""This module defines a track's measurements. None means "unsure". docs/reference/offline.md gives the methods."""

from pydantic import Field

from mtqa.schemas.base import Record


class Measures(Record):
    """These are the tempo, key, loudness and other measurements of one stretch of audio, taken as mono at 16 kHz."""

    bpm: float | None = None
    key: str | None = None  # such as "F# minor"
    loudness_lufs: float | None = None  # over all of a file's channels, at their own sample rate
    loudness_range_lu: float | None = None
    brightness_hz: float | None = None
    bass_share: float | None = None  # of the energy, 0 to 1
    onsets_per_second: float | None = None
    # This is the loudness of the mono mix that models hear. If it is not set, `loudness_lufs` is that.
    mix_loudness_lufs: float | None = Field(default=None, exclude_if=lambda value: value is None)


class Measurement(Measures):
    """These are the measurements of a whole track, and of each of its halves."""

    duration: float
    halves: tuple[Measures, Measures]
    # Where `bpm` or `key` is unsure, one of these is very likely the true value. Empty means that nothing is known.
    possible_bpm: tuple[float, ...] = Field(default=(), exclude_if=lambda values: not values)
    possible_keys: tuple[str, ...] = Field(default=(), exclude_if=lambda values: not values)
    has_opposed_channels: bool = Field(default=False, exclude_if=lambda value: not value)  # The mix inverts some.

    def whole(self) -> Measures:
        """Return the whole track's measurements, without those of its halves.

        The rule-based judge checks answers against the halves, so the question writer must not see them.
        """
        return Measures(**{name: getattr(self, name) for name in Measures.model_fields})

    def spelt(self) -> dict[str, str]:
        """Return each measurement as text with its unit, for people to read."""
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
