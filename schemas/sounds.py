"""This module lists the voices, instruments and styles whose presence in a track can be checked.

Captions, libraries' tags and taggers each have their own words for them, which are all mapped to the names here.
"""

from dataclasses import dataclass
from typing import Literal

from mtqa.schemas.instruments import normalise_name

SoundKind = Literal["voice", "instrument", "style"]
VOCALS = "vocals"  # any human voice

# Each row has a name, the broader sound that it is a case of, and its other spellings. Spaces, hyphens and letter case
# do not count in a spelling. They include the labels of AudioSet and the tags of MTG-Jamendo.
_ROWS: dict[SoundKind, tuple[tuple[str, str | None, str], ...]] = {
    "voice": (
        (VOCALS, None, "vocal, voice, singing, singer, vocalist"),
        ("male vocals", VOCALS, "male vocal, male voice, male singing, male singer, male vocalist"),
        ("female vocals", VOCALS, "female vocal, female voice, female singing, female singer, female vocalist"),
        ("choir", VOCALS, "choral"),
        ("rapping", VOCALS, "rapper"),
    ),
    "instrument": (
        ("guitar", None, ""),
        ("acoustic guitar", "guitar", "classical guitar, nylon-string guitar"),
        ("electric guitar", "guitar", ""),
        ("steel guitar", "guitar", "pedal steel, lap steel"),
        ("bass", None, ""),
        ("bass guitar", "bass", "electric bass, acoustic bass guitar, electric bass guitar"),
        ("double bass", "bass", "upright bass, contrabass"),
        ("banjo", None, ""),
        ("mandolin", None, ""),
        ("ukulele", None, ""),
        ("sitar", None, ""),
        ("harp", None, ""),
        ("keyboard", None, "keyboard (musical)"),
        ("piano", "keyboard", "grand piano, acoustic piano"),
        ("electric piano", "keyboard", "rhodes, wurlitzer"),
        ("organ", "keyboard", "pipe organ, electronic organ, hammond organ, church organ"),
        ("harpsichord", "keyboard", ""),
        ("synthesizer", None, "synthesiser, synth"),
        ("accordion", None, ""),
        ("harmonica", None, ""),
        ("bagpipes", None, "bagpipe"),
        ("strings", None, "string section, bowed string instrument"),
        ("violin", "strings", "fiddle"),
        ("viola", "strings", ""),
        ("cello", "strings", ""),
        ("orchestra", None, ""),
        ("brass", None, "brass instrument, brass section"),
        ("trumpet", "brass", ""),
        ("trombone", "brass", ""),
        ("tuba", "brass", ""),
        ("French horn", "brass", ""),
        ("woodwinds", None, "woodwind, woodwind instrument"),
        ("flute", "woodwinds", ""),
        ("clarinet", "woodwinds", ""),
        ("oboe", "woodwinds", ""),
        ("bassoon", "woodwinds", ""),
        ("saxophone", "woodwinds", "sax"),
        ("percussion", None, ""),
        ("drums", "percussion", "drum, drum kit, drum set"),
        ("drum machine", "percussion", ""),
        ("bongos", "percussion", "bongo"),
        ("congas", "percussion", "conga"),
        ("tabla", "percussion", ""),
        ("tambourine", "percussion", ""),
        ("timpani", "percussion", ""),
        ("steel drums", "percussion", "steel drum, steelpan"),
        ("vibraphone", "percussion", ""),
        ("marimba", "percussion", ""),
        ("xylophone", "percussion", ""),
        ("glockenspiel", "percussion", ""),
    ),
    "style": (
        ("pop", None, "pop music"),
        ("rock", None, "rock music"),
        ("punk", "rock", "punk rock"),
        ("metal", "rock", "heavy metal"),
        ("hip-hop", None, "hip hop music, rap"),
        ("R&B", None, "rnb, rhythm and blues"),
        ("soul", None, "soul music"),
        ("funk", None, ""),
        ("disco", None, ""),
        ("reggae", None, ""),
        ("ska", None, ""),
        ("country", None, ""),
        ("bluegrass", "country", ""),
        ("folk", None, "folk music"),
        ("jazz", None, ""),
        ("blues", None, ""),
        ("gospel", None, "gospel music"),
        ("classical", None, "classical music"),
        ("opera", "classical", ""),
        ("flamenco", None, ""),
        ("salsa", None, "salsa music"),
        ("ambient", None, "ambient music"),
        ("electronic", None, "electronic music, electronica, electronic dance music, EDM"),
        ("house", "electronic", "house music"),
        ("techno", "electronic", ""),
        ("trance", "electronic", "trance music"),
        ("dubstep", "electronic", ""),
        ("drum and bass", "electronic", "drum n bass, drum & bass, dnb"),
    ),
}


@dataclass(frozen=True)
class Sound:
    """A sound is a kind of voice, an instrument or a style, such as "female vocals", "piano" or "jazz"."""

    name: str
    kind: SoundKind
    broader: str | None  # the sound that this one is a case of, as "guitar" is for "electric guitar"
    spellings: tuple[str, ...]  # including the name


SOUNDS = {
    name: Sound(name, kind, broader, (name, *filter(None, others.split(", "))))
    for kind, rows in _ROWS.items()
    for name, broader, others in rows
}
_BY_SPELLING = {normalise_name(spelling): sound.name for sound in SOUNDS.values() for spelling in sound.spellings}


def sound_named(label: str) -> str | None:
    """Return the name of the sound that a whole tag or label means, such as "violin" for "Fiddles", or else None."""
    letters = normalise_name(label)
    return _BY_SPELLING.get(letters) or _BY_SPELLING.get(letters.removesuffix("s"))


def with_broader(name: str) -> list[str]:
    """Return a sound's name and those of all that it implies, such as ["violin", "strings"]."""
    broader = SOUNDS[name].broader
    return [name, *(with_broader(broader) if broader else ())]
