"""This module finds the answer in a model's text, among thinking, prose, code fences, answer tags and "Answer:" lines.

Text that has none of these comes back unchanged, since a caption or a sentence is part of later cache keys.
Every function takes time in proportion to the text's length.
"""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

MAX_WORDS_BETWEEN = 4  # two answers with fewer words between them are adjacent: neither replaces the other
MAX_BROKEN_OBJECTS = 100  # the search for JSON gives up after this many objects that cannot be parsed

_THINKING = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|planning|scratch_?pad)"
_ANSWER = r"(?:final[_ ]?)?(?:answer|response)|output|solution"
_THINKING_MARK = re.compile(
    rf"<(?P<end>/)?(?P<name>{_THINKING})>|\[(?P<mistral_end>/)?(?-i:THINK)\]|◁(?P<kimi_end>/)?think▷"
    r"|<\|(?:begin_of|start|(?P<token_end>end_of|end))_(?:thought|thinking)\|>"
    r"|<\|channel>thought|(?P<gemma_end><channel\|>)",
    re.IGNORECASE,
)
_ANSWER_MARK = re.compile(
    rf"<(?P<end>/)?(?:{_ANSWER})>|<\|(?:begin_of|start|(?P<token_end>end_of|end))_(?:solution|response|box)\|>",
    re.IGNORECASE,
)
_LINE_START = r"^[ \t>#*_]{0,8}"
_LABEL_END = r"[*_]{0,2} ?[:\uff1a][*_]{0,2}"
# Some models mark thinking with words or channels. Each pair matches the start and the end of such thinking.
_UNTAGGED_THINKING = [
    (re.compile(rf"\s*(?:{start})", re.IGNORECASE), re.compile(end, re.IGNORECASE | re.MULTILINE))
    for start, end in (
        (
            r"(?:<\|start\|>assistant)?<\|channel\|>|(?-i:analysis[A-Z])",  # gpt-oss, with or without its tokens
            r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>|assistantfinal",
        ),
        (r"Thinking\.\.\.\n", r"^\.\.\.done thinking\."),  # Ollama
        (r"Here(?: is|'s) my thought process:", r"Here(?: is|'s) my response:"),  # Granite
    )
]
_HEADED_THINKING = re.compile(rf"[\s#*_]*(?:thinking|thoughts?|reasoning)(?: process)?(?:{_LABEL_END}|[*_]*\n)", re.I)
_AFTER_THINKING = re.compile(
    rf"{_LINE_START}(?:final )?(?:answer|response|output|caption)(?:{_LABEL_END}|[*_]{{0,2}}$)", re.I | re.MULTILINE
)
_END_TOKEN = re.compile(r"<\|(?:return|end)\|>\s*\Z")
_ANSWER_LINE = re.compile(
    rf"(?:{_LINE_START}|(?<=[.!?] )[*_]{{0,2}})(?:(?:my|the) )?(?:final )?answer(?: is)?{_LABEL_END}"
    r"|^#{1,6} (?:final )?answer$",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSING = re.compile(
    r"[.!?,;\n]\s*(?:(?:so|thus|hence|therefore),? )?(?:the|my) (?:\w+ )?answer is ([^.\n]+)\.?\s*\Z", re.IGNORECASE
)
_NEW_QUESTION = re.compile(rf"{_LINE_START}question{_LABEL_END}", re.IGNORECASE | re.MULTILINE)
_BOX = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}")
_FENCED = re.compile(r"\s*```[\w-]*[ \t]*\n(.*)```\s*", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
_decode_start = json.JSONDecoder(strict=False).raw_decode  # models do put line breaks into strings


def visible_text(text: str) -> str:
    """Return a model's text without its thinking, and only the inside of any answer tags or enclosing code fence.

    The result is empty if the model only thought. A whole JSON object keeps any tags that its strings hold.
    """
    if _is_object(bare := _without_fence(text)):
        return bare
    for start, end in _UNTAGGED_THINKING:
        if start.match(text):
            text = _END_TOKEN.sub("", _after_last(end, text) or "")
    if _HEADED_THINKING.match(text):
        text = _after_last(_AFTER_THINKING, text) or text
    for removes_all in (False, True):
        text = _without_thinking(text, removes_all)
        if _is_object(bare := _without_fence(text)):
            return bare
    return _without_fence(_inside_answer_tags(text))


def final_answer(text: str) -> str:
    """Return a reply's answer: a JSON `answer`, the last "Answer:" line, a LaTeX box, or else the whole reply.

    Several answers in a row are all returned, so that a model gains nothing by giving each possible answer in turn.
    """
    text = visible_text(text)
    first = _ANSWER_LINE.search(text)
    if first and (extra := _NEW_QUESTION.search(text, first.end())):  # the model has gone on to a question of its own
        text = text[: extra.start()].strip()
    elif (extra := _NEW_QUESTION.search(text)) and text[: extra.start()].strip():  # a label below may answer that one
        return text
    labels = list(_ANSWER_LINE.finditer(text))
    while len(labels) > 1 and _are_adjacent(labels[-2], labels[-1]):
        labels.pop()
    if labels and text[: labels[-1].start()].strip() and text[labels[-1].end() :].strip():
        text = text[labels[-1].start() :].strip()
    given = {
        (start, end): str(value)
        for start, end, found in _objects_with_spans(text)
        for name, value in found.items()
        if name.lower() == "answer" and isinstance(value, str | bool)
    } or {box.span(): box[1] for box in _BOX.finditer(text)}
    return "\n".join(dict.fromkeys(given[span] for span in _last_adjacent_spans(text, list(given)))) if given else text


def sentence_answer(text: str) -> str:
    """Return a free-text answer as it is scored, without the reasoning before it or an "Answer:" label."""
    answer = final_answer(text)
    if label := _ANSWER_LINE.match(answer):
        return answer[label.end() :].strip()
    return answer.strip().rpartition("\n\n")[2] if begins_with_thinking(answer) else answer


def after_working(text: str) -> str:
    """Drop a model's reasoning by returning the text after the last line-initial "Answer:", or all if there is none."""
    labels = [label for label in _ANSWER_LINE.finditer(text) if _begins_a_line(label)]
    return text[labels[-1].end() :].strip() or text if labels else text


def begins_with_thinking(text: str) -> bool:
    """Return whether a text begins with a heading such as "Thinking process:"."""
    return bool(_HEADED_THINKING.match(text))


def answer_line(text: str) -> str | None:
    """Return the answer without its explanation if the text opens with "Answer:" or closes with "The answer is"."""
    labels = list(_ANSWER_LINE.finditer(text))
    if len(labels) == 1 and not text[: labels[0].start()].strip():
        return "Answer: " + text[labels[0].end() :].strip().partition("\n")[0]
    closing = _CLOSING.search(text[-200:]) if text.lower().count("answer") == 1 else None
    return closing and f"Answer: {closing[1]}"


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield each JSON object in a text, in order, except those that are inside another."""
    return (found for *_, found in _objects_with_spans(text))


def _objects_with_spans(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    place = broken = 0
    while broken < MAX_BROKEN_OBJECTS and (start := _OBJECT_START.search(text, place)):
        try:
            found, place = _decode_start(text, start.start())
        except (ValueError, RecursionError):
            place, broken = start.end(), broken + 1
        else:
            yield start.start(), place, found


def _is_object(text: str) -> bool:
    text = text.strip()
    try:
        return text.startswith("{") and _decode_start(text)[1] == len(text)
    except (ValueError, RecursionError):
        return False


def _last_adjacent_spans(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the last of the answers' spans in a text, with any that come before it with only a few words between."""
    first = max(len(spans) - 1, 0)
    while first and len(text[spans[first - 1][1] : spans[first][0]].split()) < MAX_WORDS_BETWEEN:
        first -= 1
    return spans[first:]


def _are_adjacent(one: re.Match[str], later: re.Match[str]) -> bool:
    """Return whether two "Answer:" labels have nothing between them but the first one's own answer."""
    between = one.string[one.end() : later.start()].strip()
    is_next_line = _begins_a_line(later) and "final" not in later[0].lower()
    return "\n" not in between and (is_next_line or len(between.split()) <= MAX_WORDS_BETWEEN)


def _begins_a_line(mark: re.Match[str]) -> bool:
    """Return whether a tag or label, such as <think> or "Answer:", begins a line or follows another tag.

    One in the middle of a sentence may be just a word.
    """
    before = mark.string[max(mark.start() - 20, 0) : mark.start()].rstrip(" \t")
    return not before or before.endswith(("\n", ">"))


def _without_fence(text: str) -> str:
    fenced = _FENCED.fullmatch(text) if text.count("```") == 2 else None
    return fenced[1].strip() if fenced else text


def _after_last(mark: re.Pattern[str], text: str) -> str | None:
    found = list(mark.finditer(text))
    return text[found[-1].end() :].strip() if found else None


def _is_end(mark: re.Match[str]) -> bool:
    return any(value for name, value in mark.groupdict().items() if name.endswith("end"))


def _without_thinking(text: str, removes_all: bool) -> str:
    """Remove the first block of thinking, such as <think>...</think>, or all of them.

    An end tag without a start closes thinking that the chat template opened. A start tag without an end, if it begins a
    line, runs to the end of the text or to a tagged answer there.
    """
    kept: list[str] = []
    place, opened = 0, None
    for mark in _THINKING_MARK.finditer(text):
        if not _is_end(mark):
            if not opened:
                kept.append(text[place : mark.start()])
                opened = mark
        elif not opened or (mark["name"] or "").lower()[:4] == (opened["name"] or "").lower()[:4]:
            kept, place, opened = kept if opened else [], mark.end(), None
            if not removes_all:
                break
    if opened and not _begins_a_line(opened):
        kept, opened = kept[:-1], None
    if not opened:
        return "".join([*kept, text[place:]]).strip() if place else text
    last = list(_ANSWER_MARK.finditer(text, opened.end()))[-2:]
    is_answered = len(last) == 2 and _is_end(last[1]) and not text[last[1].end() :].strip()
    return "".join([*kept, text[last[0].start() :] if is_answered else ""]).strip()


def _inside_answer_tags(text: str) -> str:
    """Return the text inside the last answer tag, and inside any that come right before it.

    A tag that is not closed runs to the end of the text, if it begins a line.
    """
    marks = list(_ANSWER_MARK.finditer(text))
    if not any(_is_end(mark) or _begins_a_line(mark) for mark in marks):
        return text
    spans = [
        (mark.end(), later.start() if later else len(text))
        for mark, later in zip_longest(marks, marks[1:])
        if not _is_end(mark) and (later is None or _is_end(later))
    ]
    answers = [text[start:end].strip() for start, end in _last_adjacent_spans(text, spans)]
    if any(answers):
        return "\n".join(dict.fromkeys(filter(None, answers)))
    return _ANSWER_MARK.sub("", text).strip()
