"""This module holds the phrases that name voices, instruments and styles in prose."""

from mtqa.rules.mentions.sentences import Phrases
from mtqa.schemas.sounds import SOUNDS, SoundKind

NO_SOUND = ""  # the name of a phrase that has a sound's name in it, but means something else

# These spellings hold in prose, but would be wrong or useless as whole tags.
_INSTRUMENTS = {
    "acoustic guitar": "steel-string guitar, nylon guitar, Spanish guitar, flamenco guitar",
    "steel guitar": "pedal steel guitar, lap steel guitar",
    "bass": "bassline, bass line",
    "double bass": "string bass, stand-up bass",
    "electric piano": "Rhodes piano, Fender Rhodes, Wurlitzer piano",
    "harmonica": "blues harp, mouth harp, mouth organ",
    "strings": "string quartet, string ensemble, string orchestra, string arrangement, string swell, string layer, "
    "string line, string bed, string instrument",
    "drums": "drumming, drummer, drumbeat",
    "guitar": "guitarist",
    "piano": "pianist",
    NO_SOUND: "bass drum, kick drum, snare drum, hand drum, frame drum, talking drum, taiko drum, tongue drum, "
    "drum and bass, drum & bass, drum n bass, drum 'n' bass, double bass drum, double bass drumming, thumb piano, "
    "jaw harp, jew's harp, air guitar, vocal percussion, body percussion, glass harmonica, viola da gamba, "
    "heart strings",
}
_VOICES = {
    "vocals": "vocal line, vocal part, vocal track, vocal content, vocal performance, vocal element, vocal timbre, "
    "vocal presence, vocal component, vocalisation, vocalization, human voice, sung, sings, a cappella, acapella",
    "choir": "choral voice, choral vocal, choral singing, choral harmonies",
    "rapping": "rapped, raps, rap verse, rap vocal, rap flow, rap delivery",
    NO_SOUND: "singer-songwriter, singing bowl, choral",
}


def _spellings(kind: SoundKind, in_prose: dict[str, str]) -> dict[str, str]:
    """Return the name for each spelling of the sounds of one kind, in the singular and the plural."""
    names = {spelling: sound.name for sound in SOUNDS.values() if sound.kind == kind for spelling in sound.spellings}
    names |= {spelling: name for name, spellings in in_prose.items() for spelling in spellings.split(", ")}
    if kind == "style":
        return names
    plurals = {spelling + ("es" if spelling.endswith(("ss", "x")) else "s"): name for spelling, name in names.items()}
    return plurals | names


INSTRUMENTS = Phrases(_spellings("instrument", _INSTRUMENTS))
# Gendered voices have too many wordings to list, so they are read by a rule of their own.
VOICES = Phrases({key: name for key, name in _spellings("voice", _VOICES).items() if "male " not in name})
STYLES = Phrases(_spellings("style", {"hip-hop": "hiphop", "pop": "synthpop, electropop", "rock": "rock and roll"}))
VOICES_AND_INSTRUMENTS = Phrases(_spellings("instrument", _INSTRUMENTS) | _spellings("voice", _VOICES))
