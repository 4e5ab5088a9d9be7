"""This module takes the statements that the audio contradicts out of a caption, and adds nothing of its own.

It removes whole sentences, because the words around a wrong value, such as "brisk", are usually wrong too. Whatever
else such a sentence stated that the rest of the caption does not is put back in plain words.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from mtqa.checks.captions import caption_evidence, mention_findings, value_findings
from mtqa.checks.topics import VOICE, is_about_any_voice, names_language
from mtqa.engine.compute import Function
from mtqa.rules.mention_findings import wording
from mtqa.rules.mentions import Mention, read_mentions
from mtqa.rules.statement_parser import Statements, read_statements
from mtqa.schemas.checks import Correction, Finding
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.observations import Ears
from mtqa.schemas.questions import TrackQuestion
from mtqa.schemas.tracks import Caption

MAX_ROUNDS = 5  # Only a caption's first tempo and key are checked, so removing them may bring others to light.
NOTHING_LEFT = "Nothing is known about this track."
_QUOTATION_OR_END = re.compile(
    r"[“\"][^“”\"\n]{0,600}[”\"](?P<closes>(?<=[.!?].)[^\S\n]+(?=[A-Z]))?|(?P<ends>[.!?][^\S\n]+(?=[A-Z“\"])|\n)"
)
_HEADING = re.compile(r"[\s*-]*[\w &/\u2011-]{3,40}(?::|\s\u2013)\**[^\S\n]+")
_VOICE_PARAGRAPH = re.compile(r"^[^\w\n]*(?:vocal|lyric)[\w &/]{0,30}(?::|\s\u2013).*\n?", re.IGNORECASE | re.MULTILINE)
_QUOTES_WORDS = re.compile(r"[“\"]\w")
_DENIES = re.compile(r"\b(?:no|without|absence|lacks?|wordless|instrumental|instead of)\b", re.IGNORECASE)
_NAMES_THE_PIECE = re.compile(r",?(?:\s+[^\s,.;]+){0,5}?\s+(?:piece|track|song|composition)\b")
_ARTICLE = re.compile(r"\b([Aa])n?\s+\Z")


def correct(case: tuple[Caption, Measurement, Ears]) -> Correction:
    """Return a caption without its contradicted statements, and the findings that removed them."""
    caption, measured, ears = case
    removed: list[Finding] = []
    for _ in range(MAX_ROUNDS):
        findings = caption_evidence(caption, measured, ears).caption.findings
        if not (wrong := [found for found in findings if found.status == "contradicted"]):
            break
        removed += [found for found in wrong if found not in removed]
        on_sounds = [
            (m, found) for m, found in mention_findings(caption.caption, ears) if found.status == "contradicted"
        ]
        mentions = list(dict.fromkeys(mention for mention, _ in on_sounds))
        text = _without(caption.caption, {found.stated for found in wrong}, mentions)
        for mention, found in {(m.value, m.is_present): (m, found) for m, found in on_sounds}.values():
            text = _without_dependents(text, mention, is_about_any_voice(mention, found, ears))
        caption = caption.model_copy(update={"caption": text.strip() or NOTHING_LEFT})
    return Correction(caption=caption.caption if removed else "", removed=removed)


def is_contradicted(note: TrackQuestion, measured: Measurement, ears: Ears, removed: Sequence[Finding]) -> bool:
    """Return whether a library's own single-track answer is contradicted, or repeats a removed value."""
    numbers = [
        number for found in removed if found.measure == "duration" for number in re.findall(r"[\d.:]{2,}", found.stated)
    ]
    findings = [
        *value_findings(read_statements(note.answer), measured, ears, None),
        *(found for _, found in mention_findings(note.answer, ears)),
    ]
    return any(found.status == "contradicted" for found in findings) or any(n in note.answer for n in numbers)


def _without(text: str, wrong_values: set[str], wrong_mentions: list[Mention]) -> str:
    """Remove the sentences that state one of the wrong values or hold one of the wrong mentions."""
    parts: list[str] = []
    dropped: dict[int, str] = {}
    for start, end in _sentence_spans(text):
        sentence, own = text[start:end], [mention for mention in wrong_mentions if start <= mention.start < end]
        has_wrong_value = not wrong_values.isdisjoint(_values(read_statements(sentence)))
        if len(own) == 1 and not has_wrong_value and (short := _without_adjective(sentence, own[0], start)):
            sentence = short
        elif own or has_wrong_value:
            dropped[len(parts)], sentence = sentence, ""
        parts.append(sentence)
    rest, wrong = "".join(parts), wrong_values | set(map(wording, wrong_mentions))
    stated = {*_values(read_statements(rest)), *map(wording, read_mentions(rest))} | wrong
    for place, sentence in dropped.items():
        heading, ending = _HEADING.match(sentence), sentence[len(sentence.rstrip()) :]
        restated = " ".join(_restate(sentence, stated))
        parts[place] = (heading[0] if heading else "") + restated + ending * bool(restated or "\n" in ending)
    # A heading goes too if its whole paragraph went.
    lines, before = "".join(parts).split("\n"), set(text.split("\n"))
    return "\n".join(line for line in lines if line in before or not _HEADING.fullmatch(f"{line.rstrip()} "))


def _without_dependents(text: str, wrong: Mention, is_any_voice: bool) -> str:
    """Remove the sentences that build on a wrong voice or language without stating it, like "Her tone is calm"."""
    if is_any_voice and wrong.is_present:
        text = _VOICE_PARAGRAPH.sub("", text)

    def depends(sentence: str) -> bool:
        if is_any_voice and wrong.is_present:
            return bool(VOICE.search(sentence) or _QUOTES_WORDS.search(sentence))
        if is_any_voice:
            return bool(VOICE.search(sentence) and _DENIES.search(sentence))
        return wrong.measure == "language" and names_language(sentence, wrong.value)

    sentences = (text[start:end] for start, end in _sentence_spans(text))
    return "".join("\n" * own.endswith("\n") if depends(own) else own for own in sentences)


def _sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each sentence with the space after it. A quotation is never split."""
    ends = [found.end() for found in _QUOTATION_OR_END.finditer(text) if found["ends"] or found["closes"]]
    return pairwise(dict.fromkeys([0, *ends, len(text)]))


def _values(said: Statements) -> list[str]:
    return [*(span.text for span in (*said.tempi, *said.lengths)), *said.keys[:1]]


def _without_adjective(sentence: str, mention: Mention, offset: int) -> str | None:
    """Remove just one word, as from "an instrumental folk piece", or return None if the statement is more than that."""
    before, word, after = (sentence[a:b] for a, b in pairwise((0, mention.start - offset, mention.end - offset, None)))
    is_adjective = re.fullmatch(r"instrumental|\w+\W(?:language|sung)", word) and _NAMES_THE_PIECE.match(after)
    if not is_adjective or not re.search(r"\bis an?\s+(?:[^\s.]+\s+){0,2}\Z", before):
        return None
    after = after.lstrip(", ")
    return _ARTICLE.sub(r"\1n " if after[0] in "aeiouAEIOU" else r"\1 ", re.sub(r", \Z", " ", before)) + after


def _restate(sentence: str, stated: set[str]) -> Iterator[str]:
    """Yield sentences for what a removed one stated beside the things in `stated`, and add those to it."""
    said = read_statements(sentence)
    values = [
        *(("The tempo is {}.", span.text) for span in said.tempi[:1]),
        *(("The key is {}." if " " in key else "It is in a {} key.", key) for key in said.keys[:1]),
        *(("The track lasts {}.", span.text) for span in said.lengths[:1]),
    ]
    forms = {"language": "It is {}.", "style": "It is a {} piece.", "voice": "It has {}.", "instrument": "It has {}."}
    values += [(forms[m.measure], wording(m)) for m in read_mentions(sentence) if m.measure in forms]
    by_form: dict[str, list[str]] = {}
    for form, value in values:
        if value not in stated:
            stated.add(value)
            by_form.setdefault(form, []).append(value)
    return (form.format(" and ".join(own)) for form, own in by_form.items())


CORRECTOR = Function(correct, "rules: caption correction v1")
