"""This module decides whether a sentence affirms a sound, denies it for the whole track, or does neither."""

from mtqa.rules.mentions.mention import Measure, Mention
from mtqa.rules.mentions.omissions import FIRST_WORDS, is_omitted_later, opens_omission
from mtqa.rules.mentions.sentences import DASHES, Phrases, Sentence, word_set
from mtqa.rules.mentions.vocabulary import VOICES_AND_INSTRUMENTS

AFFIRMED, NEGATED, HEDGED, LYRICAL = "affirmed", "negated", "hedged", "about the lyrics"
LONGEST_LIST = 16  # words; the reader looks no further for the start or the end of a list

NOT = word_set("not never isn't aren't doesn't don't wasn't weren't hasn't haven't cannot can't")
_NEGATIONS = NOT | word_set("""no without lack lacks lacking absence devoid neither nor none omits omitting avoids
    avoiding eschews eschewing forgoes forgoing sans minus missing absent excludes excluding free""")
_HEDGES = word_set("""like unlike reminiscent resemble resembles resembling evoke evokes evoking evocative mimic mimics
    mimicking imitate imitates imitating emulate emulates emulating simulate simulates simulating suggest suggests
    suggesting recall recalls recalling akin similar possibly possible perhaps maybe probably likely presumably could
    might may would seems seem seemingly if whether either than instead replace replaces replacing typical typically
    usually implied implies implying imply substitutes substituting unclear uncertain hardly scarcely""")
_HEDGING_PAIRS = {
    ("as", "though"),
    *((verb, "on") for verb in ("draws", "drawing")),
    *((verb, "by") for verb in ("inspired", "influenced")),
    # What follows "synths add" is the synthesizers' imitation of it.
    *((noun, verb) for noun in ("synths", "synthesizers") for verb in ("add", "provide", "supply")),
    *((noun, "of") for noun in ("place", "role", "illusion", "impression")),
    *((verb, "as") for verb in ("acts", "acting", "serves", "serving", "functions", "functioning")),
}
_NEW_CLAUSE = DASHES | word_set("but while whereas so yet although though because however just only :")
_AFTER_COMMA = word_set("the with its it allowing letting leaving giving keeping relying featuring focusing")
_LYRICS = word_set("lyrics lyric lyrical lyrically theme themes story imagery narrator")
_TELLING = word_set("""about explore explores exploring describe describes describing mention mentions mentioning tell
    tells telling reference references referencing refer refers celebrate celebrates celebrating revolve revolves depict
    depicts depicting portray portrays recount recounts focus focuses center centers centre centres speak speaks paint
    paints praise praises address addresses deal deals dwell dwells reflect reflects express expresses""")
_OPENERS = _NEGATIONS | _HEDGES | _TELLING | FIRST_WORDS | {second for _, second in _HEDGING_PAIRS}

SECTIONS = word_set("""intro intros introduction outro verse verses chorus choruses bridge break breaks breakdown
    breakdowns interlude interludes section sections passage passages segment opening ending coda refrain hook drop
    half minute minutes seconds bars middle beginning start end moment moments portion""")
EXCEPTIONS = word_set("until till except apart aside besides save initially later eventually")
_LIMITS = SECTIONS | word_set("""before after during first then briefly opens begins starts ends closes beyond than
    sometimes occasionally often when where times almost virtually nearly practically essentially largely mostly mainly
    primarily predominantly otherwise longer""")
_FILLERS = word_set("a an any audible discernible human")
_HAVING = word_set("have feature contain include use employ featuring containing including using hear")
_JOINS = word_set(", or nor and")
CLAUSE_ENDS = _NEW_CLAUSE | {"", ",", "(", ")", "and"}
_AFTER_DENIAL = CLAUSE_ENDS | word_set("""or nor are is appear appears present whatsoever throughout anywhere altogether
    entirely can leaves allows gives lets makes""")
_WHOLE = word_set("track piece song mix arrangement recording composition all it either both instrumentation")
_TRACKS = _WHOLE | word_set("""tracks pieces songs a b one two other this that which what music tune ballad work
    performance production clip excerpt audio version instrumental former latter they neither and but yet""")
_OWNING = _HAVING | word_set("has features contains includes uses employs needs carries is are")
_BEFORE_VERB = word_set("do does also still simply clearly itself really however ,")
_THERE = word_set("present heard used featured audible included employed detected involved")
_BEING = word_set("is are was were can be")
_WHOLLY = word_set("entirely completely totally wholly notably also")
_DENIED_LATER = NOT | word_set("absent missing lacking none omitted may might could")
_LIKENESS = word_set("like style styled type esque ish inspired influenced ready friendly sounding emulating")


def scope_at(sentence: Sentence, index: int) -> str:
    """Return whether a word is AFFIRMED, NEGATED, HEDGED or LYRICAL by the words that come before it."""
    if not sentence.scopes:
        sentence.scopes = _scopes(sentence)
    return sentence.scopes[index]


def _scopes(sentence: Sentence) -> list[str]:
    scopes: list[str] = []
    scope = outside = AFFIRMED
    has_lyrics = False
    for index, word in enumerate(sentence.words):
        scopes.append(scope)
        if word in _LYRICS:
            has_lyrics = True
        elif word == "(":
            outside = scope
        elif word == ")":
            scope = outside
        elif word in _OPENERS:
            scope = _opened(sentence, index, has_lyrics) or scope if scope in (AFFIRMED, NEGATED) else scope
        if scope in (NEGATED, HEDGED) and _ends_scope(sentence, index):
            scope = AFFIRMED
    return scopes


def _opened(sentence: Sentence, index: int, has_lyrics: bool) -> str | None:
    """Return the scope that a word opens, if it opens one."""
    word = sentence[index]
    if sentence.follows_hyphen(index):  # "flute-like" and "drum-free" bear on the word before
        return None
    if opens_omission(sentence, index):
        return HEDGED
    if word in _NEGATIONS:
        is_reply = index == 0 and sentence[1] == ","  # "No, it has a piano."
        is_idiom = sentence[index + 1] in ("only", "just") or (word == "free" and sentence[index + 1] != "of")
        return None if is_reply or is_idiom else NEGATED
    if word in _HEDGES or (sentence[index - 1], word) in _HEDGING_PAIRS:
        return HEDGED
    is_song_about = word == "about" and sentence[index - 1] in ("song", "sings", "sing", "singing", "raps", "ballad")
    return LYRICAL if is_song_about or (has_lyrics and word in _TELLING) else None


def _ends_scope(sentence: Sentence, index: int) -> bool:
    word, following = sentence[index], sentence[index + 1]
    if word == ",":
        article = index + 1 + (following == "and")
        sound = VOICES_AND_INSTRUMENTS.at(sentence, article + 1) if sentence[article] == "the" else None
        if sound and sentence[sound[1]] in ("", ",", "and", "or"):  # "omits the piano, the bass and the drums"
            return False
        return following in _AFTER_COMMA or (following == "and" and sentence[index + 2] in _AFTER_COMMA)
    if word == "and":
        return following in ("has", "features", "is", "relies", "uses")
    return word in _NEW_CLAUSE and sentence[index - 1] != "as"


def is_alternative(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether a phrase is one of several that the text does not choose between, as in "a flute or an oboe"."""
    if "or" not in sentence.vocabulary:
        return False
    for index in range(max(0, first - 4), min(end + 7, len(sentence.words))):
        if sentence[index] != "or" or sentence[index + 1] in ("track", "b", "not"):
            continue
        between = sentence.words[index + 1 : first] if index < first else sentence.words[end:index]
        is_near = len(between) <= 2 or (index > first and between[0] == ",") or between[:1] in (["a"], ["an"])
        if is_near and not {"and", "with", "(", ")"}.intersection(between):
            return True
    return False


def is_affirmed(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether a sentence says that the sound which a phrase names is in the track."""
    if scope_at(sentence, first) != AFFIRMED:
        return False
    if sentence[end] in _LIKENESS and (sentence.follows_hyphen(end) or sentence[end] in ("inspired", "influenced")):
        return False
    if sentence[first - 1] in ("non", "faux", "pseudo", "quasi", "almost"):
        return False
    if is_omitted_later(sentence, first, end):
        return False
    return not (_is_denied_later(sentence, end) or is_alternative(sentence, first, end))


def _is_denied_later(sentence: Sentence, end: int) -> bool:
    """Return whether words such as "are absent" or "may be" follow a phrase, or the list that it is in."""
    if sentence[end] in ("free", "less") and (sentence.follows_hyphen(end) or not sentence[end + 1]):
        return True
    if sentence.vocabulary.isdisjoint(_DENIED_LATER):
        return False
    for index in range(end, end + 8):
        word = sentence[index]
        if word in _DENIED_LATER:
            return word not in NOT or not _THERE.isdisjoint(sentence.after(index, 3))
        if word in ("with", "that", "which", "but", "while", "whereas", "("):
            break
    return False


def is_limited(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether a denial may hold for only a part of the track, or has an exception."""
    if not (EXCEPTIONS.isdisjoint(sentence.vocabulary) and SECTIONS.isdisjoint(sentence.lead_in)):
        return True
    last = end
    while last < min(end + LONGEST_LIST, len(sentence.words)) and not _ends_scope(sentence, last):
        last += 1
    start = max(0, first - 2 * LONGEST_LIST)
    if not _LIMITS.isdisjoint(sentence.words[start:last]) or _has_part_as_subject(sentence, first):
        return True
    return any(is_solo(sentence, index) for index in range(start, last))


def is_solo(sentence: Sentence, index: int) -> bool:
    """Return whether a word names a solo, which is a section, unlike "solo" in "a solo piano piece"."""
    following = sentence[index + 1]
    is_noun = following in CLAUSE_ENDS | _OWNING | _NEGATIONS | {"there", "with", "we", "you", "in", "of", "on"}
    return sentence[index] in ("solo", "solos", "cadenza") and is_noun and sentence[index - 1] not in _BEING


def _has_part_as_subject(sentence: Sentence, first: int) -> bool:
    """Return whether the denial that starts at a word is said of less than the track, as in "the riff has no bass"."""
    if sentence[first] in NOT or sentence[first] in ("lacks", "lack", "omits"):
        subject = first - 1
    elif sentence[first - 1] in _OWNING:
        subject = first - 2
    else:
        return False
    while subject > first - 6 and (sentence[subject] in _BEFORE_VERB or sentence[subject] in _WHOLLY):
        subject -= 1
    if sentence[subject] in _TRACKS or sentence[subject] == "there":
        return False
    # A clause with no subject of its own continues one about the track.
    return not {"the", "its", "this", "that", "'s", "a"}.isdisjoint(sentence.before(subject, 3))


def _denial(sentence: Sentence, first: int, end: int, sounds: Phrases) -> tuple[int, int] | None:
    """Return the words that say that a sound is nowhere in the track, as two indices, if there are any.

    `sounds` finds the other sounds of a list such as "no drums or bass".
    """
    if scope_at(sentence, first) == NEGATED:
        start = _start_of_denial(sentence, first, sounds)
        if start is None or scope_at(sentence, start) == HEDGED or not _ends_denial(sentence, end, sounds):
            return None
        if not NOT.isdisjoint(sentence.before(start, 2)):  # "never without drums"
            return None
        span = start, end
    elif scope_at(sentence, first) == AFFIRMED and (last := _end_of_denial(sentence, first, end)):
        span = first, last
    else:
        return None
    return None if is_limited(sentence, *span) else span


def _start_of_denial(sentence: Sentence, first: int, sounds: Phrases) -> int | None:
    """Return the index of the "no" or "lacks" whose list has a phrase, if no adjective narrows the list up to there."""
    for start in range(first - 1, max(-1, first - LONGEST_LIST), -1):
        word, index = sentence[start], start + 1
        if (word in ("absence", "devoid", "free", "lack") and sentence[index] == "of") or (
            word in NOT and sentence[index] in _HAVING
        ):
            index += 1
        elif word not in ("no", "without", "lacks", "lack", "lacking", "neither", "omits"):
            continue
        join = ""
        while index < first:
            if sentence[index] in _FILLERS:
                index += 1
                continue
            found = sounds.at(sentence, index)
            index = found[1] if found else index + 1
            if sentence[index] not in _JOINS:
                return None
            while sentence[index] in _JOINS:
                join, index = sentence[index], index + 1
        # In "no drums, piano and bass" or "no drums and a piano", the list may have ended.
        goes_on = {"or", "nor"}.intersection(sentence.after(first, LONGEST_LIST))
        is_unclear = (join == "," and not goes_on) or (join == "and" and word == "no")
        return start if index == first and not is_unclear else None
    return None


def _ends_denial(sentence: Sentence, end: int, sounds: Phrases) -> bool:
    """Return whether nothing after a denied sound narrows it, as "solo" does in "no guitar or piano solo"."""
    if sentence[end] in ("or", "nor", "and") and (other := sounds.at(sentence, end + 1)):
        end = other[1]
    if sentence[end] in _BEING:
        while sentence[end] in _BEING:
            end += 1
        if sentence[end] not in _THERE:
            return False
        end += 1
    elif sentence[end] in ("appear", "appears", "present"):
        end += 1
    if sentence[end] in ("in", "on", "at", "from"):
        return not _WHOLE.isdisjoint(sentence.after(end + 1, 3))
    return sentence[end] in _AFTER_DENIAL and not sentence.follows_hyphen(end)


def _end_of_denial(sentence: Sentence, first: int, end: int) -> int | None:
    """Return the index after "are absent", "-free" or the like, if such words follow a phrase."""
    if sentence[end] in ("free", "less") and sentence.follows_hyphen(end):
        return end + 1
    if sentence[first - 1] not in CLAUSE_ENDS | {"the"}:
        return None
    index = end
    while index < end + 3 and (sentence[index] in _BEING or sentence[index] in _WHOLLY):
        index += 1
    if index > end and sentence[index] == "absent":
        last = index + 1
    elif sentence[index] in NOT and sentence[index + 1] in _THERE:
        last = index + 2
    elif sentence[end] in DASHES | {":"} and sentence[end + 1] == "none":
        last = end + 2
    else:
        return None
    is_whole = sentence[last] in ("in", "from") and not _WHOLE.isdisjoint(sentence.after(last + 1, 3))
    return last if is_whole or sentence[last] in _AFTER_DENIAL else None


def stated(sentence: Sentence, measure: Measure, name: str, first: int, end: int, sounds: Phrases) -> Mention | None:
    """Return what a sentence says of the sound that a phrase names, or None if it neither affirms nor denies it."""
    if span := _denial(sentence, first, end, sounds):
        return sentence.mention(measure, name, False, *span)
    return sentence.mention(measure, name, True, first, end) if is_affirmed(sentence, first, end) else None
