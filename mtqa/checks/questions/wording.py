"""This check flags questions that give their answer away, and questions of one pair that repeat each other."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from mtqa.checks.check import Check, PairCase
from mtqa.rules.question_parser import FILLER, read_question
from mtqa.schemas.checks import Flag, FlagRule
from mtqa.schemas.questions import SIDES, Draft, Side

MIN_SHARED = 0.6  # a closed question repeats another if they have this share of content words in common
MIN_REVEALED = 0.8  # a question gives its sentence answer away if it has this share of the answer's content words
# A pair has one fact on each of these. Two questions on "instrumentation" may well ask about different things.
SINGLE_FACT_ATTRIBUTES = (
    "tempo",
    "key",
    "duration",
    "loudness",
    "dynamics",
    "brightness",
    "bass_weight",
    "rhythmic_density",
)
_STOP_WORDS = FILLER | {
    "and",
    "or",
    "more",
    "less",
    "both",
    "how",
    "what",
    "b",
    "while",
    "whereas",
    "but",
    "it",
    "their",
}
_WORD = re.compile(r"[^\W_]+")
_TRACK = r"Track [A-E]"
_COMPARATIVE = (
    r"(?:(?:more|less) \w+|(?!(?:other|either|neither|whether|over|under|after|per|former|latter)\b)\w{2,}er)"
)
_HINTS = {
    "it states an answer": r"(?i:\b(?:answer|hint)\b(?: is\b|:)|\((?:yes|no)\))",
    "it presses for an answer": (
        r"(?i:\A(?:isn't|doesn't|aren't|don't|wouldn't|surely)\b"
        r"|, (?:isn't|doesn't|aren't|don't) \w+\?|, (?:right|correct)\?"
        r"|\b(?:would(?:n't)?|do(?:n't)?) you agree\b|\bobviously\b)"
    ),
    "it describes a track before it asks": (
        rf"(?i:\A(?:given|since|because|considering|although|as|while)\b)[^?,]*{_TRACK} (?:is|has|features|uses)\b"
        rf"|\A{_TRACK} (?:is|has|features|uses)\b[^?]*[.;] |{_TRACK},? (?:which (?:is|has)|with its)\b"
        rf"|{_TRACK} ?\((?![A-E]\)|the (?:first|second)\b)[^)]+\)"
        rf"|\b[Tt]he (?:much |slightly )?{_COMPARATIVE} {_TRACK}\b(?! or| has| is)"
    ),
}
_PRESUMED = re.compile(rf"\b(?i:why|what makes)\b[^.?]*{_TRACK}[^.?]*\bthan\b[^.?]*{_TRACK}")
_HINT_PATTERNS = {reason: re.compile(pattern) for reason, pattern in _HINTS.items()}


def _content_words(text: str) -> set[str]:
    """Return a text's content words, in lower case and without a plural s."""
    return {word.removesuffix("s") for word in _WORD.findall(text.lower()) if word not in _STOP_WORDS}


def give_aways(question: Draft, names: Sequence[str] | None = None, labels: Sequence[Side] = SIDES) -> Iterator[Flag]:
    """Flag a question whose wording reveals its answer. Pass the tracks' `names` if a model is shown them."""
    text = question.question.replace("’", "'")
    named = [side for side in labels if re.search(rf"(Tracks?|or|and{'|,' * (len(labels) > 2)}) {side[-1]}\b", text)]
    reasons = []
    if question.form == "sentence":
        answer = _content_words(question.answer)
        if _PRESUMED.search(text):
            reasons.append("it says which track has more")
        elif named and answer and len(answer & _content_words(text)) >= MIN_REVEALED * len(answer):
            reasons.append("it holds nearly all of its answer")
    else:
        reasons += [reason for reason, hint in _HINT_PATTERNS.items() if hint.search(text)]
    if question.form == "pick_track" and len(named) == 1 and (len(labels) == 2 or named == [question.answer]):
        reasons.append(f"it names only {named[0]}")
    if question.form == "pick_track" and names and question.answer in labels:
        by_side = dict(zip(labels, names, strict=True))
        own, rival = _content_words(by_side.pop(question.answer)), _content_words(" ".join(by_side.values()))
        reasons += [f'the right track\'s name has "{word}"' for word in sorted((own - rival) & _content_words(text))]
    return (Flag(rule="gives_away", reason=reason) for reason in reasons[:1])


def repeats(questions: Sequence[Draft], may_repeat_attributes: bool = False) -> Iterator[tuple[int, Flag]]:
    """Yield a fault for each question that repeats others on the same pair, with the repeating question's index."""
    words = [_content_words(" ".join([question.question, *(question.options or ())])) for question in questions]
    for (first, one), (second, another) in combinations(enumerate(questions), 2):
        shared = len(words[first] & words[second]) / max(len(words[first] | words[second]), 1)
        earlier = f"the {one.type} question"
        if "sentence" in (one.form, another.form) or may_repeat_attributes:
            if one.question.casefold() == another.question.casefold():
                yield second, Flag(rule="repeats", reason=f"it has the words of {earlier}")
        elif (topic := _topic(one)) and topic == _topic(another):
            yield second, Flag(rule="repeats", reason=f"like {earlier}, it compares the {topic.replace('_', ' ')}")
        elif shared >= MIN_SHARED and not (topic and _topic(another)):
            yield second, Flag(rule="repeats", reason=f"it has nearly the words of {earlier}")
    closed = {attribute for question in questions if question.form != "sentence" for attribute in question.attributes}
    others = {2: "the other question asks", 3: "the other two questions ask"}.get(len(questions), "the others ask")
    for place, question in enumerate(questions):
        if question.form == "sentence" and question.attributes and set(question.attributes) <= closed:
            yield place, Flag(rule="overlaps", reason=f"{others} about all that it compares")


def _topic(question: Draft) -> str | None:
    if asked := read_question(question.form, question.question):
        return "key" if asked.measure == "mode" else asked.measure
    return next((attribute for attribute in question.attributes[:1] if attribute in SINGLE_FACT_ATTRIBUTES), None)


def _check(case: PairCase) -> Iterator[tuple[int, Flag]]:
    if any(question.language for question in case.questions):
        return
    for index, question in enumerate(case.questions):
        yield from ((index, flag) for flag in give_aways(question, case.shown_names, tuple(case.tracks)))
    yield from repeats(case.questions, case.may_repeat_attributes)


RULES = (
    FlagRule(
        "gives_away", "The wording gives the answer away", "whose wording gives the answer away", needs_english=True
    ),
    FlagRule(
        "repeats", "Repeats another question of the pair", "that repeat another of their pair", needs_english=True
    ),
    FlagRule("overlaps", "A sentence on nothing but the other two's attributes", needs_english=True),
)
CHECK = Check("wording v1", RULES, _check, english_note="Give-aways and repeats were not looked for")
