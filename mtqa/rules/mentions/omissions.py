"""This module recognises wordings that leave a sound out with no word of negation, such as "dispenses with vocals".

Many of them may hold for only a part of the track, so the reader takes them as neither a presence nor an absence.
"""

from mtqa.rules.mentions.sentences import DASHES, Phrases, Sentence, word_set
from mtqa.rules.mentions.vocabulary import VOICES_AND_INSTRUMENTS

_LEAVE = word_set("leave leaves leaving left cut cuts cutting keep keeps keeping take takes taking rule rules ruling")
_BEFORE_SOUND = Phrases(
    dict.fromkeys(
        (
            *word_set("""nobody nowhere zero bereft omit omitted avoid avoided eschew eschewed forgo forgone forwent
                forego foregoes foregoing exclude excluded lacked shun shuns shunning forsake forsakes forsaking
                renounces"""),
            *(f"{word} of" for word in ("lieu", "stripped", "void", "empty", "rid")),
            *(f"{word} from" for word in ("free", "refrains", "refraining", "abstains", "stays away", "shies away")),
            *("nothing in the way of", "opts out of", "passes on"),
            *(f"{verb} out" for verb in _LEAVE),
            *(f"{verb} with" for verb in ("dispense", "dispenses", "dispensing", "dispensed")),
            *(f"{verb} away with" for verb in ("do", "does", "doing", "did", "done")),
            *(f"{verb} clear of" for verb in ("steer", "steers", "steering", "stays", "keeps")),
            *(f"{verb} to" for verb in ("fail", "fails", "declines", "refuses")),
            *(f"{verb} aside" for verb in ("set", "sets", "setting", "puts")),
            *(f"{verb} in for" for verb in ("stand", "stands", "standing", "fills")),
        ),
        "omission",
    )
)
# These have other meanings, as in "the beat drops", so they count only with a sound as their object.
_VERBS = word_set("""drop drops dropping ditch ditches ditching abandon abandons abandoning skip skips skipping remove
    removes removing discard discards discarding reject rejects rejecting strip strips stripping swap swaps swapping
    trade trades trading eliminate eliminates eliminating shed sheds shedding bypasses sidesteps mutes loses
    sacrifices jettisons withholds""")
_DETERMINERS = word_set("the a an any all its out away lead human male female traditional conventional usual")
_PARTICIPLES = word_set("""nowhere nonexistent existent inaudible omitted excluded avoided eschewed forgone foregone
    removed dropped abandoned discarded eliminated skipped ditched shunned withheld replaced swapped dispensed gone""")
_PAIRS = {("left", "out"), ("stripped", "out"), ("stripped", "away"), ("done", "away"), ("taken", "out")}
_AUXILIARIES = word_set("is are was were has have had been be being get gets remain remains")
_NOT_HAPPENING = word_set("""appear appears enter enters arrive arrives feature features occur occurs figure come comes
    exist exists part role appearance""")
_NEGATIONS = word_set("no not never don't doesn't isn't aren't fail fails")
LONGEST_PREDICATE = 8  # words after a sound in which the reader looks for what is said of it

FIRST_WORDS = _BEFORE_SOUND.first_words | _VERBS


def opens_omission(sentence: Sentence, index: int) -> bool:
    """Return whether a word starts a phrase such as "does away with", after which sounds are not said to be heard."""
    if sentence[index] not in _VERBS:
        return _BEFORE_SOUND.at(sentence, index) is not None
    place = index + 1
    while place < index + 4 and sentence[place] in _DETERMINERS:
        place += 1
    return VOICES_AND_INSTRUMENTS.at(sentence, place) is not None


def is_omitted_later(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether words such as "are left out" or "never appear" follow a phrase, or the list that it is in."""
    if sentence[end] in ("out", "behind", "aside") and not _LEAVE.isdisjoint(sentence.before(first, 3)):
        return sentence[end + 1] in ("", ",", "and", "of", "entirely", "altogether", "completely")
    has_verb = False
    for index in range(end, end + LONGEST_PREDICATE):
        word = sentence[index]
        if word in ("", "with", "that", "which", "but", "while", "whereas", "(") or word in DASHES:
            break
        if word in _NEGATIONS:
            return not _NOT_HAPPENING.isdisjoint(sentence.after(index + 1, 3))
        if word in _PARTICIPLES or (word, sentence[index + 1]) in _PAIRS:
            return has_verb or index == end
        has_verb = has_verb or word in _AUXILIARIES
    return False
