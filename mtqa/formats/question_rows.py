"""This module reads one comparative question from a row of a benchmark file: its tracks, options, form and language.

A function here raises ValueError with the cause, to which the caller adds the file and the row.
"""

import re
from functools import lru_cache
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from mtqa.formats.cells import SEPARATORS, field_list, field_text
from mtqa.formats.spreadsheets import letters
from mtqa.formats.suffixes import without_suffix
from mtqa.schemas.base import describe
from mtqa.schemas.benchmark import Item
from mtqa.schemas.design import Language
from mtqa.schemas.question_spec import (
    BUILT_IN_TYPES,
    MAX_OPTIONS,
    MAX_TRACKS,
    OPTION_LETTERS,
    AnswerForm,
    fixed_choices,
)
from mtqa.schemas.questions import QUESTION_TYPES
from mtqa.schemas.track_names import LETTERS

# Each has a column for one track or option more than is allowed, so that it is refused and not overlooked.
TRACK_COLUMNS = [(f"track_{letter}", f"audio{n}", f"track{n}") for n, letter in enumerate("abcdef", start=1)]
LETTER_COLUMNS = tuple("abcdefg")
OPTION_COLUMNS = [
    *([f"{noun}_{letter}" for letter in LETTER_COLUMNS] for noun in ("option", "choice")),
    *([f"{noun}{number}" for number in range(MAX_OPTIONS + 2)] for noun in ("option", "choice")),
]
FIELDS = (
    *(name for names in (*TRACK_COLUMNS, *OPTION_COLUMNS, LETTER_COLUMNS) for name in names),
    *("pair_id", "item_id", "track_ids", "qa_type", "type", "form", "language", "attribute"),
    *("question", "options", "choices", "answer", "gold_answer", "reasoning"),
)
TYPES = {letters(name): name for name in BUILT_IN_TYPES}
FORMS = {letters(name): name for name in get_args(AnswerForm)} | {"shortanswer": "pick_track"}
MIN_SENTENCE_WORDS = 6  # a shorter answer that is none of the choices may be a misspelt one
MAX_TYPE_LENGTH = 60
_MARKED = re.compile(r"\(?([A-Ga-g])(?:\)[.:]?\s*|[.:]\s+)(.+)", re.DOTALL)  # as in "(A) piano" or "A. piano"
_INLINE_MARK = re.compile(r"(?:\A|(?<!rack)\s+)(?:\(([A-G])\)|([A-G])\)|(?<![^\n])([A-G])[.:])\s+")
_LETTER = re.compile(r"(?:option )?\(?([a-g])[).]?", re.IGNORECASE)


def item(row: dict[str, Any]) -> Item:
    """Return the question that a row holds."""
    track_a, track_b, *more = tracks = _tracks(row)
    question, answer = field_text(row, "question"), field_text(row, "gold_answer", "answer")
    kind, form = _type(field_text(row, "qa_type", "type")), _form(field_text(row, "form"))
    form = form or (BUILT_IN_TYPES[kind].form if kind in BUILT_IN_TYPES else None)
    options = _options(row, answer, reads_letters=kind not in QUESTION_TYPES)
    if form in (None, "multiple_choice"):
        question, options = _without_options(question, options)
    pair_id = field_text(row, "pair_id") or "__".join(tracks)
    found = Item(
        item_id="",
        pair_id=pair_id,
        track_a=track_a,
        track_b=track_b,
        more_tracks=tuple(more),
        type=kind,
        question=question,
        answer=answer,
        reasoning=field_text(row, "reasoning") if isinstance(row.get("reasoning"), str) else "",
        attribute=field_text(row, "attribute") or None,
        language=_language(field_text(row, "language")),
    )
    form = form or ("multiple_choice" if options else _form_of_answer(found))
    if not question or not answer:
        raise ValueError(f"it has no {'answer' if question else 'question'}")
    kind = kind or ("short_answer" if form == "pick_track" else form)
    is_built_in = kind in BUILT_IN_TYPES and BUILT_IN_TYPES[kind].form == form
    fields = {"item_id": field_text(row, "item_id") or f"{pair_id}:{kind}", "type": kind}
    return found.model_copy(
        update=fields | {"own_form": None if is_built_in else form} | _choices(found, form, options)
    )


def _tracks(row: dict[str, Any]) -> list[str]:
    own = _filled([field_text(row, *names) for names in TRACK_COLUMNS])
    listed = field_list(row, "track_ids", SEPARATORS + ", ")
    own, listed = (list(map(without_suffix, names)) for names in (own, listed))
    if listed and own and own != listed[: len(own)]:
        raise ValueError("track_ids and the columns for each track name different tracks; keep one of them")
    tracks = listed or own
    if len(tracks) < 2 or not all(tracks[:2]):
        raise ValueError("a question needs audio1 and audio2, or track_a and track_b")
    if not all(tracks):
        raise ValueError(f"Track {chr(ord('A') + tracks.index(''))} is missing, though a later track is given")
    if len(tracks) > MAX_TRACKS:
        raise ValueError(f"it has more than {MAX_TRACKS} tracks, which is the limit")
    return tracks


def _filled(cells: list[str]) -> list[str]:
    """Return the cells up to the last one that is not empty."""
    return cells[: max((place for place, cell in enumerate(cells, start=1) if cell), default=0)]


def _type(text: str) -> str:
    """Return the name of a built-in type however it is spelt, or another type's name in the form of a profile's."""
    if len(text) > MAX_TYPE_LENGTH:
        raise ValueError(f"the type {text[:40]!r} is longer than {MAX_TYPE_LENGTH} characters")
    return TYPES.get(letters(text)) or re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def _form(text: str) -> str | None:
    if text and letters(text) not in FORMS:
        raise ValueError(f"the form is {text[:40]!r}, and must be one of {', '.join(get_args(AnswerForm))}")
    return FORMS.get(letters(text))


@lru_cache(maxsize=64)
def _language(text: str) -> str | None:
    """Return a language's English name, or None for English and for an empty cell."""
    try:
        name: str = TypeAdapter(Language).validate_python(text) if text else "English"
    except ValidationError as error:
        raise ValueError(f"in the column language, {describe(error).removesuffix('.')}") from error
    return None if "english" in name.casefold() else name


def _form_of_answer(found: Item) -> str:
    """Return the form that a gold answer plainly has."""
    answer = found.sided(found.answer).strip(" .")
    listed = re.split(r"\s*(?:,|-?>|<|→)\s*", re.sub(r"(?i)track ", "", answer).upper())
    if answer.lower() in ("yes", "no"):
        return "yes_no"
    if answer.title() in found.labels:
        return "pick_track"
    if sorted(listed) == list(LETTERS[: len(found.labels)]):
        return "ordering"
    if len(answer.split()) >= MIN_SENTENCE_WORDS and sum(label in answer for label in found.labels) > 1:
        return "sentence"
    raise ValueError(
        f"the type is {found.type[:40]!r}, and must be one of {', '.join(BUILT_IN_TYPES)}, unless a column `form` says "
        f"which of {', '.join(get_args(AnswerForm))} its answer is"
    )


def _options(row: dict[str, Any], answer: str, reads_letters: bool) -> list[str]:
    """Return the options from a list or from a column each, without any letters before them."""
    options = field_list(row, "options") or field_list(row, "choices")
    if len(options) == 1:
        rest, lettered = _without_options(options[0], [])
        by_commas = [own.strip() for own in options[0].split(",")]
        # An option may hold a comma, so commas count only if the answer is one of the parts.
        options = lettered if lettered and not rest else by_commas if answer in by_commas else options
    for names in (*OPTION_COLUMNS, *[LETTER_COLUMNS] * reads_letters):
        if not options and not row.keys().isdisjoint(names):
            options = _filled([field_text(row, name) for name in names if name in row or not name.endswith("0")])
    marks = [_MARKED.fullmatch(option) for option in options]
    is_lettered = "".join(mark[1].lower() if mark else "?" for mark in marks) == "".join(LETTER_COLUMNS[: len(marks)])
    return [mark[2] for mark in marks if mark] if is_lettered else options


def _without_options(question: str, options: list[str]) -> tuple[str, list[str]]:
    """Take lettered options off the end of a question, and return the question and its options."""
    marks = list(_INLINE_MARK.finditer(question))
    order = "".join(mark[mark.lastindex or 0] for mark in marks)
    marks = marks[max(order.rfind("A"), 0) :]
    if len(marks) < 2 or not "ABCDEFG".startswith(order[-len(marks) :]):
        return question, options
    ends = [mark.start() for mark in marks[1:]] + [len(question)]
    listed = [question[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)]
    if options and listed != options:
        return question, options
    return question[: marks[0].start()].strip(), listed


def _choices(found: Item, form: str, options: list[str]) -> dict[str, Any]:
    """Return a multiple-choice question's options and its answer as one of them, or nothing for another form."""
    if form != "multiple_choice":
        usual = {choice.lower() for choice in fixed_choices(form, len(found.labels))}
        if any(found.sided(option).lower() not in usual for option in options):
            raise ValueError(f"it has options, but its form is {form}; write multiple_choice in a column `form`")
        return {}
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise ValueError(
            f"multiple choice needs 2 to {MAX_OPTIONS} options, and it has {len(options)}; give them in a column "
            "`options`, as a list or with | between them, or in the columns option_a, option_b and so on"
        )
    if not all(options):
        raise ValueError(f"its option {OPTION_LETTERS[options.index('')]} is empty")
    if len(set(options)) < len(options):
        raise ValueError("two of its options are the same")
    return {"options": tuple(options), "answer": _gold_option(found.answer, options)}


def _gold_option(answer: str, options: list[str]) -> str:
    """Return the option that a gold answer gives by its text, or else by its letter, or by both."""
    by_letter = dict(zip(OPTION_LETTERS, options, strict=False))
    alike = [option for option in options if _loosely(option) == _loosely(answer)]
    if answer in options or len(alike) == 1:
        return answer if answer in options else alike[0]
    if (letter := _LETTER.fullmatch(answer)) and letter[1].upper() in by_letter:
        return by_letter[letter[1].upper()]
    if (both := _MARKED.fullmatch(answer)) and _loosely(by_letter.get(both[1].upper(), "")) == _loosely(both[2]):
        return by_letter[both[1].upper()]
    advice = "a number could count from 0 or from 1, so " * answer.isdigit() + "give an option's text or its letter"
    raise ValueError(f"the answer {answer[:40]!r} is none of its options; {advice}")


def _loosely(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
