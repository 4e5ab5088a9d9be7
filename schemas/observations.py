"""This module defines what an ear found in a track. An ear is a model that listens, or the library's own labels."""

from dataclasses import dataclass

from pydantic import Field

from mtqa.schemas.base import Record

LABELS, MEASUREMENTS = "labels", "measurements"  # the names of the two ears that need no model


@dataclass(frozen=True, slots=True)  # A tagger gives a hundred for each track, and a Record takes far more memory.
class Observed:
    """This says whether an ear found one sound, such as "vocals" or "piano", in a track."""

    is_present: bool | None  # None means unsure
    is_sure: bool  # whether this may contradict a statement; otherwise it only casts doubt
    shown: str  # what the ear heard, for people to read


class Observations(Record):
    """This is everything that one ear reports on one track. What it leaves out, it says nothing about."""

    sounds: dict[str, Observed] = Field(default_factory=dict)  # by their names in `schemas.sounds`
    languages: tuple[str, ...] = ()  # ISO 639-1 codes; empty if unsure
    language_shown: str = ""  # empty if the ear says nothing on the language
    words: str = ""  # the lyrics, or a transcript of part of them
    has_all_words: bool = False
    bpm: float | None = None
    key: str | None = None


Ears = dict[str, Observations]  # by the ear's name


class TrackObservations(Record):
    """This is what each ear reports on one track."""

    ears: Ears

    def spelt(self) -> dict[str, str]:
        """Return a line for people to read on each ear that found something."""
        lines = {}
        for ear, own in self.ears.items():
            sounds = [
                name if found.is_present else f"no {name}" if found.is_sure else found.shown
                for name, found in own.sounds.items()
                if found.is_present or (name == "vocals" and found.is_present is False)
            ]
            values = [own.language_shown * bool(own.languages), f"{own.bpm:g} BPM" if own.bpm else None, own.key]
            lines[ear] = ", ".join([*sounds, *filter(None, values)]) or "unsure"
        return lines


class Window(Record):
    """This is a speech model's transcript of one stretch of a track."""

    start: float  # seconds
    text: str
    log_probability: float  # the mean over the text's tokens
    languages: dict[str, float]  # the probability of each likely language, by the model's own code for it


class Transcript(Record):
    """This is a speech model's raw output for one track, from which its voice and language are judged."""

    windows: list[Window]


class TagScores(Record):
    """These are an audio classifier's scores for one track: the highest that each label got in any window."""

    scores: dict[str, float]  # from 0 to 1, by the sound's name in `schemas.sounds`
