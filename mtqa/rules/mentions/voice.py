"""This module finds what a sentence says about a track's voices, including that it has none."""

import re
from collections.abc import Iterator

from mtqa.rules.mentions.mention import Mention
from mtqa.rules.mentions.scope import (
    AFFIRMED,
    CLAUSE_ENDS,
    EXCEPTIONS,
    HEDGED,
    NOT,
    SECTIONS,
    is_affirmed,
    is_alternative,
    is_solo,
    scope_at,
    stated,
)
from mtqa.rules.mentions.sentences import DASHES, Sentence, word_set
from mtqa.rules.mentions.styles import LONGEST_DESCRIPTION, NEW_PHRASE, PIECES, describes_track
from mtqa.rules.mentions.vocabulary import INSTRUMENTS, STYLES, VOICES, VOICES_AND_INSTRUMENTS
from mtqa.schemas.sounds import VOCALS

_SPEECH = re.compile(r"\b(?:rap(?:s|ped|ping|per)?\b|spoken|speech|speak|narrat(?!iv)|scream|growl|shout|whisper)")
_GENDERS = {"male": "male vocals", "female": "female vocals"}
_PEOPLE = dict.fromkeys(("man", "men"), "male vocals") | dict.fromkeys(("woman", "women"), "female vocals")
_RANGES = dict.fromkeys(("baritone", "tenor"), "male vocals") | dict.fromkeys(("soprano", "contralto"), "female vocals")
_SINGERS = word_set("vocal vocals vocalist vocalists voice voices singer singers singing")
_GENDERED = (
    _SINGERS
    | _RANGES.keys()
    | word_set("""lead leads alto mezzo bass countertenor falsetto rapper rappers rap
    mc narrator narration speaker performer choir chorus harmonies spoken fronted duet""")
)
_SAMPLES = word_set("sample samples sampled chop chops chopped snippet snippets")
_HEADINGS = word_set("characteristics content style performance delivery elements details")
_NOT_A_VOICE = word_set("quality synth synths pad pads patch patches")
_OWNERS = word_set("lead solo singing spoken speaking whispered whispering")
_PERFORMERS = word_set("""he she they who someone somebody anyone anybody everyone person people singer singers vocalist
    vocalists voice voices vocal vocals man men woman women male female child children boy girl choir chorus crowd
    artist performer rapper narrator frontman frontwoman duo tenor baritone soprano alto""")
_MELODIES = word_set("""melody melodies line lines phrase phrases riff riffs solo theme motif tone notes chords
    instrument instruments horn reed""")
_INSTRUMENT_NOUNS = word_set("instrument horn reed")
_WORDS = word_set("lyrics words verse verses about")
_AFTER_SINGING = (CLAUSE_ENDS | NEW_PHRASE | _SINGERS) | word_set("""style styles technique delivery throughout
    is are was can or at as over and a an appears enters begins starts present alongside rather instead track / "
    accompanied backed""")
_TAKING_OBJECT = word_set("has features includes contains employing using")
_VOCAL_MANNERS = word_set("tone phrasing inflection inflections character expressiveness cry warmth role")
_OTHER_VOICES = word_set("""spoken narration narrator narrated chant chants chanted chanting humming hummed shouts
    shouted screams screamed whispers whispered speech mc recites recited speaks""")
_EMPHASES = word_set("led driven focused oriented based centered centred centric dominated leaning forward rich")
_CHARACTERS = word_set("narrator speaker lead voice voices sings sing singing")  # may be people in the lyrics' story
_AFTER_PREDICATE = CLAUSE_ENDS | {"with", "who", "whose"}
_PARTLY = word_set("""largely mostly mainly primarily predominantly almost nearly essentially partly partially semi
    virtually chiefly more less otherwise part near quasi heavily""")
_PARTS = SECTIONS | word_set("""backing backdrop arrangement palette layer layers texture textures bed solo solos
    accompaniment elements parts part lines line""")
_AFTER_INSTRUMENTAL = word_set("with throughout that featuring built led driven version")
_WHOLLY = word_set("purely entirely fully completely wholly strictly totally all solely exclusively also indeed")
_TRIGGERS = _GENDERS.keys() | _PEOPLE.keys() | _RANGES.keys() | {"instrumental", "instrumentals", "vocal", "vocals"}


def has_speech(text: str) -> bool:
    """Return whether a normalised text tells of a voice that does not sing, such as a rapper's or a narrator's."""
    return "sing" in text and _SPEECH.search(text) is not None


def read_voices(sentence: Sentence, is_spoken: bool) -> Iterator[Mention]:
    """Yield a mention for each voice that a sentence affirms or denies.

    If the track `is_spoken`, then "no singing" does not mean that it has no voice.
    """
    taken: set[int] = set()  # the words of a narrower statement, which do not also say that there are vocals
    if not sentence.vocabulary.isdisjoint(_TRIGGERS):
        for index, word in enumerate(sentence.words):
            if word not in _TRIGGERS or index in taken:
                continue
            mention = None
            if word.startswith("instrumental"):
                mention = _instrumental(sentence, index)
            elif word.startswith("vocal"):
                if end := _end_of_heading(sentence, index):
                    taken.add(index)
                    mention = _empty_heading(sentence, index, end)
            elif found := _gendered(sentence, index):
                name, first, end = found
                taken.update(place for place in range(first, end) if sentence[place] not in _GENDERS)
                is_character = sentence.is_under_lyrics_heading and sentence[end - 1] in _CHARACTERS
                if not (is_character or _is_awaited(sentence, first)):
                    mention = stated(sentence, "voice", name, first, end, VOICES_AND_INSTRUMENTS)
            if mention:
                yield mention
    for name, first, end in VOICES.find(sentence):
        if not name or (name == VOCALS and first in taken):
            continue
        mention = stated(sentence, "voice", name, first, end, VOICES_AND_INSTRUMENTS)
        if mention and (_is_voice(sentence, first, end) if mention.is_present else _is_total(sentence, end, is_spoken)):
            yield mention


def _is_voice(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether an affirmed phrase means a person's voice, and not a sample, a part or an instrument's tone."""
    word, previous, following = sentence[first], sentence[first - 1], sentence[end]
    if sentence.is_under_lyrics_heading or following in _NOT_A_VOICE or not _SAMPLES.isdisjoint((previous, following)):
        return False
    if previous in ("synth", "synthesized", "synthetic", "mellotron") or _is_awaited(sentence, first):
        return False
    if word in ("voice", "voices"):
        return previous in ("his", "her") or (previous in _OWNERS and not _follows_instrument(sentence, first))
    if word in ("sings", "singing", "sung") and end == first + 1:
        return _is_person_singing(sentence, first)
    if word == "vocal" and following in _VOCAL_MANNERS:
        return _nearest_source(sentence, first) != "instrument"
    return (word, following) != ("choir", "of")


def _is_awaited(sentence: Sentence, first: int) -> bool:
    """Return whether a voice is only one that could be added, as in "room for a singer" but not "for the singer"."""
    start = first - 1
    while start > first - 4 and sentence[start] in ("a", "an", "any", "lead", "future", "potential", "added"):
        start -= 1
    if sentence[start] == "for":
        return sentence[start - 1] not in ("piece", "work", "song", "scored", "except", "save")
    return sentence[start] in ("awaits", "awaiting", "invites", "inviting", "needs", "wants", "expect", "imagine")


def _nearest_source(sentence: Sentence, index: int) -> str | None:
    """Return "person" or "instrument" for the nearest word before an index that could be what sings, if any does."""
    for place in range(index - 1, max(-1, index - LONGEST_DESCRIPTION), -1):
        if sentence[place] in _MELODIES and sentence[place - 1] in _SINGERS:  # "the vocal line"
            return "person"
        if sentence[place] in _MELODIES or INSTRUMENTS.at(sentence, place):
            return "instrument"
        if sentence[place] in _PERFORMERS:
            return "person"
    return None


def _is_person_singing(sentence: Sentence, index: int) -> bool:
    """Return whether "sings", "singing" or "sung" is meant literally, since instruments and melodies also "sing"."""
    word, following, source = sentence[index], sentence[index + 1], _nearest_source(sentence, index)
    if word == "sings":
        if sentence[index - 2] == "track":  # "Track A sings"
            return True
        return source == "person" or (source is None and not _WORDS.isdisjoint(sentence.after(index + 1, 3)))
    if word == "sung":
        is_played = following in ("by", "on") and _has_instrument(sentence, index + 2, index + 5)
        return not (is_played or _follows_instrument(sentence, index))
    if following not in _AFTER_SINGING and source != "person":  # "a singing phrase"
        return False
    if following in _MELODIES or following in ("lead", "sustain", "legato") or INSTRUMENTS.at(sentence, index + 1):
        return False
    if following == "," and sentence[index - 1] in ("a", "an"):  # "a singing, lyrical melody"
        return False
    return source != "instrument" or not _TAKING_OBJECT.isdisjoint(sentence.before(index, 2))


def _has_instrument(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether an instrument's name starts between two indices."""
    return any(INSTRUMENTS.at(sentence, place) for place in range(first, end))


def _follows_instrument(sentence: Sentence, index: int) -> bool:
    """Return whether an instrument is named just before a word, and so may be what is said to sing."""
    return _has_instrument(sentence, index - 4, index) or "melody" in sentence.before(index, 4)


def _is_total(sentence: Sentence, end: int, is_spoken: bool) -> bool:
    """Return whether the denied phrase that ends at an index rules out every voice of its kind."""
    word = sentence[end - 1]
    if word in ("sung", "sings"):  # "The words are not sung" leaves open that they are spoken.
        return False
    if word in ("singing", "singer", "singers"):
        return not is_spoken
    return not (word == "vocal" and sentence[end] in ("or", "and", ","))  # "no vocal or guitar effects"


def _end_of_heading(sentence: Sentence, index: int) -> int | None:
    """Return the index after a heading such as "Vocal characteristics:", if one starts at a word."""
    if index > 2 or any(word.isalpha() for word in sentence.before(index, 2)):
        return None
    for end in range(index + 1, index + 5):
        if sentence[end] == ":" or sentence[end] in DASHES:
            return end + 1
        if not sentence[end]:
            return end if sentence[end - 1] in _HEADINGS else None
    return None


def _empty_heading(sentence: Sentence, first: int, end: int) -> Mention | None:
    """Return the denial of "Vocal characteristics: None", if the words after a heading make one."""
    for words in (["none"], ["n", "/", "a"], ["not", "applicable"], ["absent"], ["instrumental"]):
        last = end + len(words)
        if sentence.after(end, len(words)) == words and sentence[last] in CLAUSE_ENDS | {"present"}:
            is_whole = sentence[first + 1] in _HEADINGS or first + 2 == end  # not "Vocal effects: none"
            if is_whole and EXCEPTIONS.isdisjoint(sentence.vocabulary):
                return sentence.mention("voice", VOCALS, False, first, last)
    return None


def _gendered(sentence: Sentence, index: int) -> tuple[str, int, int] | None:
    """Return the name and the two indices of a phrase such as "male baritone", if a word gives a voice's gender."""
    word, before = sentence[index], sentence.before(index, 6)
    if word in _PEOPLE:
        if sentence[index + 1] in ("sings", "sing", "singing", "raps"):
            return _PEOPLE[word], index, index + 2
        if sentence[index + 1] == "'s" and sentence[index + 2] in ("voice", "voices", "choir"):
            return _PEOPLE[word], index, index + 3
        return (_PEOPLE[word], index - 3, index + 1) if before[-3:] == ["sung", "by", "a"] else None
    if word in _RANGES:
        return _range(sentence, index)
    end = None
    for place in range(index + 1, index + 6):
        following = sentence[place]
        if following in _SAMPLES:
            return None
        if following in _GENDERED or (end and following == "word"):
            end = place + 1
        elif (
            end
            or following in NEW_PHRASE
            or following in ("who", "", "(", ")")
            or (following in (",", "and", "or", "/") and sentence[place + 1] not in _GENDERS)
        ):
            break
    if end:
        return None if _SAMPLES.intersection(before[-2:]) else (_GENDERS[word], index, end)
    return (_GENDERS[word], index, index + 1) if _is_said_of_singer(sentence, index) else None


def _is_said_of_singer(sentence: Sentence, index: int) -> bool:
    """Return whether a word ends a phrase such as "the singer is male" or "the lead is a warm soprano"."""
    before = sentence.before(index, 9)
    is_linked = not {"is", "are", ":", "(", "both"}.isdisjoint(before)
    has_singer = "lead" in before or not _SINGERS.isdisjoint(before)
    is_object = sentence[index - 1] in ("the", "to", "of")
    return is_linked and has_singer and not is_object and sentence[index + 1] in _AFTER_PREDICATE


def _range(sentence: Sentence, index: int) -> tuple[str, int, int] | None:
    """Return the gendered voice that a range such as "soprano" implies, unless a gender is given."""
    if not sentence.vocabulary.isdisjoint(("male", "female", "boy", "child", "counter", "woman", "man")):
        return None
    name, following = _RANGES[sentence[index]], sentence[index + 1]
    first = index - (sentence[index - 1] == "mezzo")
    if "played" in sentence.after(index, LONGEST_DESCRIPTION):
        return None
    if following in _SINGERS:
        return name, first, index + 2
    # Saxophones and other instruments come in the same ranges, so "the lead" alone is not enough beside one.
    has_instrument = _has_instrument(sentence, index - LONGEST_DESCRIPTION, index + LONGEST_DESCRIPTION)
    if (has_instrument or sentence.vocabulary & _INSTRUMENT_NOUNS) and _SINGERS.isdisjoint(sentence.before(index, 9)):
        return None
    return (name, first, index + 1) if _is_said_of_singer(sentence, index) else None


def _instrumental(sentence: Sentence, index: int) -> Mention | None:
    """Return what "instrumental" says, if it is said of the whole track and not of a break or the backing."""
    first = index - (sentence[index - 1] in _WHOLLY)
    if not _ends_description(sentence, index + 1) or is_alternative(sentence, first, index + 1):
        return None
    before = sentence.before(first, 8)
    if not SECTIONS.isdisjoint(before) or not SECTIONS.isdisjoint(sentence.lead_in) or _is_partly(sentence, index):
        return None
    if any(is_solo(sentence, place) for place in range(first - 8, first)):
        return None
    if not (describes_track(sentence, first) or first == 0 or _follows_verb(sentence, first)):
        return None
    scope = scope_at(sentence, first)
    if scope == AFFIRMED and sentence[first - 1] != "non":
        return sentence.mention("voice", VOCALS, False, first, index + 1)
    start = first - 1 - (sentence[first - 1] in ("a", "an"))
    if scope != HEDGED and (sentence[start] in NOT or sentence[start] == "non"):
        return sentence.mention("voice", VOCALS, True, start, index + 1)
    return None


def _follows_verb(sentence: Sentence, first: int) -> bool:
    """Return whether a word follows "The track remains" or the like."""
    verb = first - 1 - (sentence[first - 1] in ("a", "an"))
    is_track = sentence[verb - 1] in PIECES or sentence[verb - 1] in ("", "it", "a", "b")
    return is_track and sentence[verb] in ("remains", "stays", "being", "isn't")


def _is_partly(sentence: Sentence, index: int) -> bool:
    """Return whether a sentence makes an exception to "instrumental"."""
    if not (_PARTLY.isdisjoint(sentence.before(index, 3)) and EXCEPTIONS.isdisjoint(sentence.vocabulary)):
        return True
    if sentence.before(index, 2) in (["vocal", "and"], ["sung", "and"], ["vocal", "/"]):
        return True
    after = sentence.after(index + 1, LONGEST_DESCRIPTION)
    for place, word in enumerate(after, index + 1):  # "an instrumental piece with a few vocal samples"
        if word in ("while", "whereas") or (word == "track" and sentence[place + 1] in ("a", "b")):
            break
        name, _ = VOICES.at(sentence, place) or ("", place)
        is_voice = name or word in _OTHER_VOICES or (word in _SINGERS and sentence[place + 1] != "songwriter")
        if is_voice and is_affirmed(sentence, place, place + 1):
            return True
    return False


def _ends_description(sentence: Sentence, end: int) -> bool:
    """Return whether "instrumental" stands alone or describes a piece, as in "an instrumental folk piece"."""
    following = sentence[end]
    if sentence.follows_hyphen(end) and following != "only" and not STYLES.at(sentence, end):  # "instrumental-heavy"
        return False
    if following in _EMPHASES and sentence[end + 1] not in ("by", "on", "in", "around"):
        return False
    if following in ("in", "from"):
        return sentence[end + 1] == "nature" or sentence.after(end + 2, 2) in (["to", "finish"], ["to", "end"])
    if following in _AFTER_INSTRUMENTAL:
        return True
    if following in CLAUSE_ENDS and sentence[end - 2] not in ("a", "an", "the"):
        return end > 1 or not following  # "Instrumental:" may head a section
    style_end = None
    for index in range(end, end + LONGEST_DESCRIPTION):
        word = sentence[index]
        if word in PIECES or word in ("pieces", "tracks", "music", "one"):
            return True
        if word in _PARTS:
            return False
        if not word or (word in NEW_PHRASE and not sentence.follows_hyphen(index)):
            return index == style_end or following in CLAUSE_ENDS
        if style := STYLES.at(sentence, index):
            style_end = style[1]
    return False
