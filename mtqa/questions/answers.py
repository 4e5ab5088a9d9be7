"""This module reads which option a model's reply chooses, such as "yes" or "Track A", as a fair human grader would.

A reply is read without the gold answer, so no reply can count as right for every possible gold answer.
"""

import re
import unicodedata
from functools import cache

from mtqa.questions.hedges import DENIAL_AFTER, DENIAL_BEFORE, LEAD_IN, is_affirmed
from mtqa.questions.options import read_option
from mtqa.questions.orderings import read_ordering
from mtqa.questions.reply_words import ReplyWords, reply_words
from mtqa.replies.refusals import refuses_to_hear
from mtqa.replies.text import answer_line, final_answer, visible_text
from mtqa.schemas.benchmark import ORDINALS, Item
from mtqa.schemas.predictions import FAILED
from mtqa.schemas.question_spec import LABELS, NUMBER_WORDS
from mtqa.schemas.track_names import LETTERS

_MARKUP = re.compile(r"</?\w+>|\\(boxed|text\w*)|[*`#\"“”{}\[\]()$_\\]")
_MARKUP_BUT_BRACKETS = re.compile(r"</?\w\w+>|</?[bi]>|\\(boxed|text\w*)|(?<![A-G])#|[*`\"“”„«»「」{}$_\\]")
_ARROW = re.compile(r"\\(?:(?:[Rr]ight|longright)arrow|to)\b")
# "No" before a noun, as in "no vocals", is no answer.
_VERDICT = re.compile(
    r"\b(yes)\b|\b(no)\b(?! *[-/]?\w)|\b(no)(?=/)"
    r"|\b(no) (?=(?:because|since|track [a-e]|they|the|there|this|that|it|both|neither|and|or|i|yes)\b)"
    rf"|(?:\A|{LEAD_IN})(true|false)\b(?! *\w)"
)
_IT_IS = re.compile(r"\A(?:it|that|this)(?: is|'s) (not )?(true|false)(?=[.,!]|\Z| that\b)")
_ARTICLE = re.compile(r"\b((?i:the|this) (?:track|piece|song|clip|recording)) a(?= [a-z])")
_LABELLED_TRACK = re.compile(r"\banswer(?: is|\s*:)\s*(track [a-e])\s*(?=\n|\.\s|because)")
_NOUN = r"(?:track|audio|clip|song|piece|recording|option|sample)"
# "The first is slower, so it is the other one" does not choose the track that it names.
_THE_OTHER = re.compile(
    r"\b(it(?: is|'s| must be| has to be)|answer(?: is|:)|so|choose|pick|hence|therefore),? the other\b"
)
_BOTH_OR_NEITHER = re.compile(r"(?<!to )(?<!of )(?<!ing )\b(both|neither|either)\b")
MAX_BARE_WORDS = 2  # an answer without any explanation is no longer than this
# In a reply with more words than this, an answer line may come with an explanation that names the other track.
MIN_EXPLAINED_WORDS = 7
_BARE_BOTH = re.compile(r"\W*([a-e1-5]|first|second)(\W+((and|or)\W+)?([a-e1-5]|first|second|third)){1,4}\W*")
_CLAUSE_BREAK = re.compile(r"[.;:!]\s|\n|,? (?:because|since|as|while|whereas)\b| [-\u2013\u2014] ")
_ONLY_A_TRACK = re.compile(r"\W*(?:(?:or|and|maybe|perhaps) )*track [a-e]\W*")
_SINGLES_OUT = re.compile(r"\b(?:odd one|stands? (?:apart|out)|outlier|(?:is|has) the (?:\w+est|most|least|only))\b")
_IS_ALIKE = re.compile(r"track [a-e] (?:is|sounds) (?:\w+ly |very )?(?:similar|like|the same)\b[^.;]*\.?")
_NO_NOTE = r"\b(?![♭♯#'-]|\.\w| (?:m(?:aj|in)or|flat|sharp))"
_CANDIDATE = re.compile(
    rf"(?i:\b(?:candidate|audio|option|clip)s? ?([a-e])\b)|(?<!in )(?<!key of )\b([A-E]){_NO_NOTE}"
    r"|(?:\A|[,/:]|\bis|\bor|\band)\s*([a-e])(?=\s*(?:[,/.]|or\b|and\b|\Z))"
)
_LABELLED_LETTER = re.compile(
    rf"(?i:\banswer(?: is|\s*:)\s*(?:candidate |option )?)([A-E]){_NO_NOTE}"
    r"(?=\s*(?:\.\s|\.?\Z|\n|because))(?![\s.]*[A-E]\b)"
)


def read_answer(item: Item, reply: str) -> str | None:
    """Return the answer that a model's reply gives: "yes", "no", a track, an option's text or an order.

    It is one of `item.choices`. The result is None if the reply gives no answer, or more than one.
    """
    if reply.lstrip().startswith(FAILED):
        return None
    whole = visible_text(reply)
    reply = final_answer(whole)
    if refuses_to_hear(reply) and not re.search(LEAD_IN, reply, re.IGNORECASE):
        return None
    line = answer_line(reply) if len(reply.split()) > MIN_EXPLAINED_WORDS else None
    # In "Yes. Answer: both have vocals", the label stands before the explanation.
    is_answer_first = whole != reply and len(whole.removesuffix(reply).split()) <= MAX_BARE_WORDS
    return (line and _parse(item, line)) or _parse(item, reply) or (_parse(item, whole) if is_answer_first else None)


def gold_answer(item: Item) -> str | None:
    """Return which of a closed question's choices its gold answer is, or None if a file's gold answer is none."""
    return item.answer if item.answer in item.choices else read_answer(item, item.answer)


def _parse(item: Item, reply: str) -> str | None:
    if item.form == "choice":
        return _read_candidate(_MARKUP.sub(" ", _normalised(reply)).strip())
    words, tracks = reply_words(item.language), len(item.labels)
    if item.form == "multiple_choice":
        text, *options = (_plain(item, own, words) for own in (reply, *item.options))
        return None if (index := read_option(text, options)) is None else item.options[index]
    if item.form == "ordering":
        return read_ordering(_plain(item, reply, words), item.labels, words.then if words else "(?!)", item.question)
    text = _plain(item, reply, words) if item.language else item.sided(reply)
    text = _bare_letter(tracks).sub(r"Track \1", _ARTICLE.sub(r"\1", text))
    text = re.sub(r" +", " ", _MARKUP.sub(" ", _normalised(text))).strip().lower()
    if item.form == "yes_no":
        return _read_yes_or_no(text, words.verdicts(text) if words else set())
    if item.type == "odd_one_out" and _IS_ALIKE.fullmatch(text):
        return None
    return _read_track(text, tracks) or (_read_opening_track(text, tracks) if tracks > 2 else None)


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def _plain(item: Item, text: str, words: ReplyWords | None) -> str:
    """Return a text without markup, with labels for the tracks' names, and with its telling words in English."""
    text = _MARKUP_BUT_BRACKETS.sub(" ", _ARROW.sub("→", _normalised(item.sided(text))))
    text = re.sub(r"[^\S\n]+", " ", text.translate(str.maketrans("[]【】", "()()")))
    text = re.sub(r" (?=[.,:)\n])|(?<=[(\n]) ", "", text).strip()
    return words.in_english(text) if words else text


@cache
def _bare_letter(tracks: int) -> re.Pattern[str]:
    """Return a regex for a track's letter without "Track" before it, where it is no key and no article."""
    later = f"[{LETTERS[1:tracks]}]"
    return re.compile(
        r"(?<!in )(?<!of )(?<!(?i:track) )(?<![\w&'-])"
        rf"({later}(?![\w♭♯#-]| m(aj|in)or| flat)|A(?=[.,!]|\s*\Z|\W+{later}\b| is | has | or | and ))"
    )


@cache
def _sides(tracks: int) -> dict[str, re.Pattern[str]]:
    """Return a regex for the ways in which a reply in lower case refers to each track."""
    patterns = {}
    for number, side in enumerate(LABELS[:tracks], start=1):
        letter, word = side[-1].lower(), NUMBER_WORDS[number]
        is_last = number == tracks > 2
        ordinal = f"(?:{ORDINALS[number - 1]}|{number}{ORDINALS[number - 1][-2:]}{'|last' * is_last})"
        position = ("former", "latter")[number - 1] if tracks == 2 else "(?!)"
        patterns[side] = re.compile(
            rf"\b{_NOUN}s? ?#?(?:{letter}|{number}|{word})\b(?!\.\d)"
            rf"|(?<!\d[ -])\b{ordinal} (?:{_NOUN}|one)\b|\bthe {position}\b"
            rf"|\b{_NOUN}s? ?\w+ ?(?:and|or|&|/) ?(?:{letter}|{number})(?! *\w)"
            rf"|(?:\A|{LEAD_IN})(?:the )?(?:{letter}|{number}|{ordinal})(?=\s*(?:[.,:;!\n]\s|[.!]?\Z|because))"
        )
    return patterns


def _read_candidate(text: str) -> str | None:
    """Return the letter that a reply to a multiple-choice question picks, or None.

    That is the letter that it labels as the answer, or else the only one that it names. "A" is the reference clip that
    the options are compared with: naming it beside an option does no harm, but a bare "A" is no answer.
    """
    labels = _LABELLED_LETTER.finditer(text)
    labelled = {label[1] for label in labels if not DENIAL_BEFORE.search(text[: label.start()][-30:].lower())}
    found = list(_CANDIDATE.finditer(text))
    candidates = {own[own.lastindex or 0].upper() for own in found}
    if len(labelled) == 1:
        return labelled.pop()
    if (
        candidates == {"A"}
        or len(candidates - {"A"}) != 1
        or re.search(r"\bA(\s*[,/&]|\s+or|\s+and)?\s*(Candidate )?[B-E]\W*\Z", text)
    ):
        return None
    answer = next(own for own in found if own[own.lastindex or 0].upper() != "A")
    is_chosen = is_affirmed(text, answer.start()) and not DENIAL_AFTER.match(text, answer.end())
    return (candidates - {"A"}).pop() if is_chosen else None


def _read_yes_or_no(text: str, translated: set[str]) -> str | None:
    """Return a reply's verdict, given the verdicts that it has in the benchmark's language."""
    text = _IT_IS.sub(lambda said: "false." if bool(said[1]) == (said[2] == "true") else "true.", text)
    found = list(_VERDICT.finditer(text))
    verdicts = translated | {"yes" if own[own.lastindex or 0] in ("yes", "true") else "no" for own in found}
    return verdicts.pop() if len(verdicts) == 1 and is_affirmed(text, found[0].start() if found else 0) else None


def _read_opening_track(text: str, tracks: int) -> str | None:
    """Return the track that a reply opens with, if the rest only explains it by the group's other tracks."""
    first, *later = _CLAUSE_BREAK.split(re.sub(rf"\A(?:the )?{LEAD_IN}", "", text))
    is_an_answer = _ONLY_A_TRACK.fullmatch(first) or _SINGLES_OUT.search(first)
    has_rival = any(_ONLY_A_TRACK.fullmatch(own) or _SINGLES_OUT.search(own) for own in later if first[:7] not in own)
    is_heading = text.startswith(f"{first}:") and not _SINGLES_OUT.search(first)
    is_firm = is_affirmed(text, 0) and not re.search(r"\b(?:or|maybe|perhaps|actually)\b", text)
    return _read_track(first, tracks) if is_an_answer and is_firm and not has_rival and not is_heading else None


def _read_track(text: str, tracks: int) -> str | None:
    labelled = list(_LABELLED_TRACK.finditer(text))
    if len({own[1] for own in labelled}) == 1 and "\n" in text and len(text.split()) > MIN_EXPLAINED_WORDS:
        text = text[: labelled[0].end()].rpartition("\n")[2]
    found = {side: mention for side, pattern in _sides(tracks).items() if (mention := pattern.search(text))}
    if len(found) != 1 or _BARE_BOTH.fullmatch(text):
        return None
    [(side, mention)] = found.items()
    is_of_both = _BOTH_OR_NEITHER.search(re.split(r"[.;\n]", text[: mention.start()])[-1])
    is_rejected = DENIAL_AFTER.match(text, mention.end()) or _THE_OTHER.search(text, mention.end())
    return side if is_affirmed(text, mention.start()) and not is_of_both and not is_rejected else None
