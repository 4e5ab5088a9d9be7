"""This module finds the languages that a sentence says a track's lyrics are in.

A language's name alone says nothing, since it is also a nationality's, as in "French horn" and "Irish folk".
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from mtqa.rules.mentions.mention import Mention
from mtqa.rules.mentions.scope import CLAUSE_ENDS, HEDGED, LYRICAL, NEGATED, NOT, is_alternative, scope_at
from mtqa.rules.mentions.sentences import DASHES, Phrases, Sentence, word_set
from mtqa.schemas.languages import codes_by_name

LONGEST_CLAUSE = 14  # words before a language's name in which the reader looks for what is said to be in it

_VARIETIES = {
    "mandarin chinese": "zh", "brazilian portuguese": "pt", "european portuguese": "pt", "castilian spanish": "es",
    "latin american spanish": "es", "mexican spanish": "es", "american english": "en", "british english": "en",
    "canadian french": "fr", "swiss german": "de", "irish gaelic": "ga",
}  # fmt: skip
_VOICED = word_set("""lyrics lyric lyrical sung sings sing singing vocals vocal vocalist singer voice voices delivered
    delivers delivering delivery performed performs performance rap raps rapped rapping rapper spoken speaks narration
    narrated narrates chanted chants written text words""")
_WHOLE = word_set("track song piece tracks songs it both one")
_PASSING = word_set("""phrase phrases sample samples sampled title titled name snippet snippets intro introduction
    outro segment bridge interlude opening line word few occasional occasionally brief briefly some fragment fragmented
    interjection interjections ad backing background translated translates translation means meaning count scattered
    partly partially sometimes about""")
_SECTIONS = word_set("verse verses chorus choruses hook refrain")
_ADVERBS = word_set("""entirely mainly mostly primarily predominantly fully wholly completely exclusively largely all
    both also only clear plain fluent simple straightforward""")
_BEING = word_set("is are was were")
_AFTER_NAME = (
    CLAUSE_ENDS
    | _VOICED - {"vocal", "lyrical"}
    | word_set("""with by throughout over in as about to for that
    which at on using from / too is are explore explores rather instead language track""")
)
_LYRICS = word_set("lyrics lyric text language sung singing speaking")
_TRANSLATING = word_set("means meaning mean translates translated translation reads say says")
_STORIES = word_set("about story tale tells describes depicts portrays recounts follows remembers recalls imagines")
_PERFORMED = word_set("sung delivered performed written rapped")
_MIXING = word_set("between mix mixes mixing mixture blend blends blending combination combine combines from")


@cache
def _names() -> Phrases:
    return Phrases(codes_by_name() | _VARIETIES)


def read_languages(sentence: Sentence) -> Iterator[Mention]:
    """Yield a mention for each language that a sentence says the lyrics are in, or are not in."""
    lists: list[list[tuple[str, int, int]]] = []  # "English and French" is one list
    for name in _names().find(sentence):
        if lists and _is_join(sentence.words[lists[-1][-1][2] : name[1]]):
            lists[-1].append(name)
        else:
            lists.append([name])
    is_bilingual = sum(map(len, lists)) > 1
    earliest = 0
    for names in lists:
        first, end = names[0][1], names[-1][2]
        span = _before_noun(sentence, first, end) or _after_verb(sentence, first, end, earliest, is_bilingual)
        earliest = end
        scope = scope_at(sentence, first)
        if not span or scope == HEDGED or is_alternative(sentence, first, end):
            continue
        if _is_in_story(sentence, first, end):
            continue
        start = span[0]
        if scope == NEGATED:
            denial = _start_of_denial(sentence, start, first)
            if denial is None or len(names) > 1:
                continue
            start = denial
        for code, own_first, own_end in names:
            own = (start if own_first == first else own_first, span[1] if own_end == end else own_end)
            yield sentence.mention("language", code, scope != NEGATED, *own)


def _is_in_story(sentence: Sentence, first: int, end: int) -> bool:
    """Return whether a language may be one that the lyrics tell of, as in "a town where everyone speaks in Greek"."""
    before = sentence.before(first, LONGEST_CLAUSE)
    if scope_at(sentence, first) != LYRICAL and _STORIES.isdisjoint(before):
        # Under a heading on the lyrics, whoever speaks may be a person in them.
        return sentence.is_under_lyrics_heading and not {"speaks", "speaking"}.isdisjoint([*before, sentence[end]])
    if sentence[end] == "lyrics" or (sentence[end] == "language" and sentence[end + 1] in ("lyrics", "vocals")):
        return False
    # "The lyrics explore loss and are sung in Russian" returns to the lyrics themselves.
    words = [word for word in before if word not in _ADVERBS and word not in _BEING]
    return not (words[-1:] == ["in"] and _PERFORMED.intersection(words[-2:]) and {"and", ","}.intersection(words[-3:]))


def _is_join(words: list[str]) -> bool:
    """Return whether the words between two languages' names make them one list."""
    return words in (["and", "in"], [",", "and"]) or (len(words) == 1 and words[0] in (",", "and", "/", "&", "to"))


def _before_noun(sentence: Sentence, first: int, end: int) -> tuple[int, int] | None:
    """Return the two indices of a phrase such as "French lyrics" or "French-language", if the names start one."""
    noun = sentence[end]
    # "Latin vocals" are more often a style than a language.
    is_ambiguous = sentence[end - 1] in ("latin", "irish")
    if noun not in _LYRICS and (is_ambiguous or noun not in ("vocals", "delivery", "narration", "rapping")):
        return None
    if not _PASSING.isdisjoint(sentence.before(first, 3)) or sentence[first - 1] == "non":
        return None
    if noun != "lyrics" and not (_PASSING | _SECTIONS | {"style", "tradition"}).isdisjoint(sentence.after(end + 1, 2)):
        return None
    return first, end + 1 + (noun == "language" and sentence[end + 1] in ("lyrics", "vocals"))


def _after_verb(sentence: Sentence, first: int, end: int, earliest: int, is_bilingual: bool) -> tuple[int, int] | None:
    """Return the two indices of a phrase such as "sung in French" or "language is French", if the names end one.

    The clause starts no earlier than the index `earliest`, which is after the previous language's name.
    """
    if sentence[end] not in _AFTER_NAME or sentence.follows_hyphen(end):
        return None
    link = first - 1
    while link > first - 4 and sentence[link] in _ADVERBS:
        link -= 1
    clause = _clause_before(sentence, link, earliest)
    if not _PASSING.isdisjoint(clause) or not (is_bilingual or (_SECTIONS - {"verses"}).isdisjoint(clause[-5:])):
        return None
    word, has_voice = sentence[link], not sentence.vocabulary.isdisjoint(_VOICED)
    if word in _BEING or word in (":", "(") or word in DASHES:
        is_language = not {"language", "languages"}.isdisjoint(clause[-6:]) or clause[-1:] == ["lyrics"]
        return (link - 1, end) if is_language and "harmonic" not in clause else None
    if word != "in":  # "between English and French"
        is_mixed = is_bilingual and not _MIXING.isdisjoint(sentence.before(first, 3))
        return (first, end) if is_mixed and has_voice else None
    # "In English, the chorus says" and "the words, in English, mean" give a translation.
    is_opening = not earliest and sentence[end] != "" and (not clause or clause[-1] == ":")
    if is_opening or not _TRANSLATING.isdisjoint([*clause[-2:], *sentence.after(end, 3)]):
        return None
    start = link
    while start > link - 4 and (sentence[start - 1] in _ADVERBS or sentence[start - 1] in _BEING | NOT):
        start -= 1
    is_track = sentence[start - 1] in _WHOLE or sentence[start - 2] == "track"
    continues = earliest > 0 and len(clause) <= 5 and has_voice  # "and the other in French"
    if clause and not is_track and not continues and (_VOICED | _SECTIONS).isdisjoint(clause):
        return None
    if sentence[start - 1] not in _VOICED:
        return link, end
    is_passive = sentence[start - 2] in _BEING and sentence[start - 3] in _VOICED  # "vocals are sung in French"
    return start - (3 if is_passive else 1), end


def _clause_before(sentence: Sentence, index: int, earliest: int) -> list[str]:
    """Return the words of the clause that leads up to a word."""
    words = sentence.words[max(earliest, index - LONGEST_CLAUSE) : max(index, 0)]
    starts = (place + 1 for place, word in enumerate(words) if word in ("but", "while", "whereas"))
    clause = words[max(starts, default=0) :]
    # "The vocal line" and "spoken word" are not the passing "line" and "word".
    return [pair[1] for pair in pairwise(["", *clause]) if pair not in (("vocal", "line"), ("spoken", "word"))]


def _start_of_denial(sentence: Sentence, start: int, first: int) -> int | None:
    """Return where a phrase such as "not sung in French" starts, if it is the language itself that is denied."""
    for index in range(first - 1, max(-1, start - 3), -1):
        if sentence[index] in NOT or sentence[index] == "no":
            is_hedged = not _ADVERBS.isdisjoint(sentence.words[index:first])
            return None if is_hedged else min(index, start)
    return None
