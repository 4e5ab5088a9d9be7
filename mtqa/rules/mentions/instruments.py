"""This module finds the instruments that a sentence says are in a track, or are not."""

from collections.abc import Iterator

from mtqa.rules.mentions.mention import Mention
from mtqa.rules.mentions.scope import CLAUSE_ENDS, stated
from mtqa.rules.mentions.sentences import Sentence, word_set
from mtqa.rules.mentions.vocabulary import INSTRUMENTS, STYLES, VOICES_AND_INSTRUMENTS

_IMITATED = word_set("synth synthesized synthesised synthetic simulated emulated virtual midi")
_MADE_ELECTRONICALLY = word_set("synthesizer bass drums percussion keyboard") | {"drum machine"}
_BASS_AS_RANGE_AFTER = word_set("""register registers range frequency frequencies response end weight energy content
    heavy boost note notes string strings voice voices singer vocal vocals vocalist baritone clarinet trombone flute
    saxophone sax clef pedal pedals music house""")
_BASS_AS_RANGE_BEFORE = word_set("more less male figured")
_CHOIR_PARTS = word_set("soprano sopranos alto altos tenors satb treble trebles mids")
_OWN_STRINGS = word_set("""guitar bass nylon steel open its deeper muted his her my your their six twelve 12 metal
    piano harp banjo ukulele mandolin sympathetic""")
_PLUCKED = word_set("guitar banjo ukulele mandolin harp sitar fingerpicked fingerpicking strumming fret")
_ORGAN_STOPS = word_set("flute trumpet oboe clarinet bassoon trombone tuba strings brass viola woodwinds")
_KICK_DRUMS = word_set("""pattern patterns pedal pedals kick kicks work runs bursts barrage rolls blast relentless rapid
    fast pounding thunderous""")
_BOWED = word_set("orchestra orchestral violin violins cello cellos")


def read_instruments(sentence: Sentence) -> Iterator[Mention]:
    """Yield a mention for each instrument that a sentence affirms or denies."""
    for name, first, end in INSTRUMENTS.find(sentence):
        if not name or _means_something_else(sentence, name, first, end):
            continue
        mention = stated(sentence, "instrument", name, first, end, VOICES_AND_INSTRUMENTS)
        if mention and not sentence.is_under_lyrics_heading:
            yield mention


def _means_something_else(sentence: Sentence, name: str, first: int, end: int) -> bool:
    previous, following = sentence[first - 1], sentence[end]
    if STYLES.at(sentence, end) or following == "wave":  # "synth-pop" is a genre
        return True
    is_imitated = previous in _IMITATED or following in ("patch", "patches", "preset", "synth", "synths")
    if is_imitated and name not in _MADE_ELECTRONICALLY:
        return True
    if "/" in (previous, following) and name not in _MADE_ELECTRONICALLY:  # "flute/clarinet" does not choose
        return True
    if name in _ORGAN_STOPS and not sentence.vocabulary.isdisjoint(("stops", "registration", "registrations")):
        return True
    if name == "bass":
        return _is_bass_range(sentence, first, end)
    if (sentence[first], sentence[end - 1]) == ("double", "bass"):  # in metal, a way to play the kick drums
        is_adjective = sentence.follows_hyphen(first + 1) and following not in CLAUSE_ENDS
        return is_adjective or not _KICK_DRUMS.isdisjoint([*sentence.before(first, 2), following])
    if sentence[first] == "strings":
        return _are_own_strings(sentence, first)
    return name == "piano" and not sentence.vocabulary.isdisjoint(("forte", "fortissimo"))


def _is_bass_range(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether "bass" means low notes or a low voice, and not an instrument."""
    before = sentence.before(first, 4)
    if sentence[end] in _BASS_AS_RANGE_AFTER or before[-2:] == ["in", "the"]:
        return True
    if sentence[first - 1] in _BASS_AS_RANGE_BEFORE or sentence[end] in ("more", "less"):
        return True
    if "strings" in sentence.after(end, 5) and "its" in sentence.after(end, 3):  # a guitar's low notes
        return True
    is_owned = "'s" in before and INSTRUMENTS.at(sentence, first - len(before) + before.index("'s") - 1) is not None
    return is_owned or not _CHOIR_PARTS.isdisjoint(before + sentence.after(end, 3))


def _are_own_strings(sentence: Sentence, index: int) -> bool:
    """Return whether "strings" may be those of a guitar or another instrument, and not a string section."""
    before = sentence.before(index, 3)
    if sentence[index - 1] in _OWN_STRINGS or sentence[index + 1] in ("of", "attached") or {"its", "'s"} & set(before):
        return True
    if not sentence.vocabulary.isdisjoint(_BOWED):
        return False
    is_touched = "the" in before and not {"of", "on", "across", "against"}.isdisjoint(before)
    is_range = sentence[index - 1] in ("low", "lower", "high", "higher", "upper", "plucked", "resonant", "ringing")
    return is_touched or (is_range and not sentence.vocabulary.isdisjoint(_PLUCKED))
