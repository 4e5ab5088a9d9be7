"""This module finds the style that a sentence says a track is in, as in "This is a blues-rock piece".

Of a compound it takes only the last style, since blues-rock is rock but may not be blues.
"""

from collections.abc import Iterator

from mtqa.rules.mentions.mention import Mention
from mtqa.rules.mentions.scope import CLAUSE_ENDS, SECTIONS, is_affirmed
from mtqa.rules.mentions.sentences import DASHES, Sentence, word_set
from mtqa.rules.mentions.vocabulary import STYLES

LONGEST_DESCRIPTION = 16  # words between "is" and a style

PIECES = word_set("piece track song tune ballad anthem composition work number recording record hymn instrumental cut")
_SUBJECTS = PIECES | word_set("this it genre genres style music a b one which both tracks pieces songs that two")
_PARTS = word_set("vocal backing guitar drum production delivery singing")
_CLASSED = word_set("described classified categorized categorised")
_LINKS = word_set("is are 's as :") | DASHES
_GENRE_NOUNS = PIECES | word_set("pieces tracks songs genre music")
NEW_PHRASE = word_set("""that which with of by in on to from for into toward towards than whose where while but
    blending featuring combining mixing fusing built driven more less has have the""")
_ASIDES = word_set("""inspired influenced tinged infused inflected flavored flavoured leaning style styled like based
    oriented adjacent""")
_ALSO_ADJECTIVES = word_set("ambient electronic classical")


def read_styles(sentence: Sentence) -> Iterator[Mention]:
    """Yield a mention for each style that a sentence gives as the track's genre."""
    for name, first, end in STYLES.find(sentence):
        if name == "opera" and sentence[first - 1] in ("rock", "metal", "pop", "space", "soap"):
            continue
        if sentence[first - 1] in ("post", "neo", "anti") and name not in ("rock", "soul", "metal"):
            continue
        is_genre = _is_last_of_genre(sentence, name, end) and describes_track(sentence, first)
        if is_genre and is_affirmed(sentence, first, end):
            yield sentence.mention("style", name, True, first, end)


def describes_track(sentence: Sentence, first: int) -> bool:
    """Return whether a word is in the phrase that says what the track is, such as one after "This track is"."""
    for index in range(first - 1, max(-1, first - LONGEST_DESCRIPTION), -1):
        word = sentence[index]
        if word in _LINKS and (word != "'s" or sentence[index - 1] == "it"):
            return _has_track_as_subject(sentence, index)
        is_in_compound = sentence.follows_hyphen(index) or sentence.follows_hyphen(index + 1)
        is_subject = word == "the" and (sentence[index + 1] in PIECES or (index + 1 == first and index > 1))
        if word in NEW_PHRASE and not (is_in_compound or is_subject):
            return sentence.before(index, 2) in (["belongs", "to"], ["belong", "to"])
    # There is no verb, as in "A slow jazz piece."
    is_fragment = first < LONGEST_DESCRIPTION and sentence[0] in ("a", "an", "this")
    return is_fragment and PIECES.isdisjoint(sentence.before(first, LONGEST_DESCRIPTION))


def _has_track_as_subject(sentence: Sentence, link: int) -> bool:
    """Return whether a word such as "is" links the whole track, and not a part of it, to a description."""
    subject = sentence.before(link, 4)
    if sentence[link] == "as":
        return not _CLASSED.isdisjoint(subject) and SECTIONS.isdisjoint(subject)
    if not subject:  # a question, such as "Is Track A a jazz piece?", or a clause without its subject
        return sentence[link] in ("is", "are") and sentence[1] != "there"
    return subject[-1] in _SUBJECTS and SECTIONS.isdisjoint(subject) and _PARTS.isdisjoint(subject)


def _is_last_of_genre(sentence: Sentence, name: str, end: int) -> bool:
    """Return whether a style ends a genre's name, and is not said of a part, as in "jazz chords"."""
    following = sentence[end]
    if following == "/" or following in _GENRE_NOUNS:
        return True
    if following in CLAUSE_ENDS or following in ("with", "that"):
        return not sentence.follows_hyphen(end) and not (name in _ALSO_ADJECTIVES and following in (",", "and"))
    if name in _ALSO_ADJECTIVES:
        return False
    for index in range(end, end + 3):  # "a jazz-fusion piece"
        word = sentence[index]
        if word in _GENRE_NOUNS or word == "/":
            return True
        if word in _ASIDES or word in NEW_PHRASE or not word.isalpha() or STYLES.at(sentence, index):
            break
    return False
