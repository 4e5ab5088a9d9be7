"""This module defines a benchmark's question, whether mtqa built it or read it from a file."""

import re
from collections.abc import Sequence

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.question_spec import (
    BUILT_IN_TYPES,
    DEFAULT_SPEC,
    LABELS,
    SLOTS,
    AnswerForm,
    fixed_choices,
    lettered,
)
from mtqa.schemas.questions import Pair, Question, QuestionType
from mtqa.schemas.track_names import can_swap as can_swap
from mtqa.schemas.track_names import has_letter, labelled
from mtqa.schemas.track_names import named as named
from mtqa.schemas.track_names import swapped as swapped

CHOICES = {name: choices for name, form in DEFAULT_SPEC.forms.items() if (choices := DEFAULT_SPEC.choices(form))}
CLOSED: dict[str, tuple[str, ...]] = {**CHOICES, "choice": SLOTS}  # adds the multiple-choice questions on relations
RUNNER_SUFFIXES = (".wav", ".mp3", ".flac", ".ogg")  # the formats that the paper's runner looks for
ORDINALS = ("first", "second", "third", "fourth", "fifth")
NAME_REQUEST = " Answer with the track's name."
# These two match the text that `Item.as_official` puts around a question.
_OPENING = re.compile(
    r"\AThe first track(?: \(A\))? is (.+?)"
    r"(?:, the second(?: \(B\))? is (.+?))?(?:, the third(?: \(C\))? is (.+?))?(?:, the fourth(?: \(D\))? is (.+?))?"
    r", and the (?:second|third|fourth|fifth)(?: \([B-E]\))? is (.+?)\. "
)
_FRAME = re.compile(
    r"\AThe first track(?: \(A\))? is Track A(?:, (?:and )?the \w+(?: \([B-E]\))? is Track [B-E]){1,4}\. "
    rf"|{re.escape(NAME_REQUEST)}\Z"
)
_BY_PLACE = re.compile(r"\b(the (first|second|former|latter)|(track|audio|clip|song|piece) ?(1|2|one|two))\b", re.I)
_BY_LATER_PLACE = re.compile(
    r"\b((third|fourth|fifth|last|final|opening|middle|next|previous|preceding|following|earlier|later) "
    r"(tracks?|audio|clip|song|piece|one)|(before|after) (it|Track [A-E])|to the next|(order|sequence) (heard|played)"
    r"|(track|audio|clip|song|piece) ?([3-5]|three|four|five))\b",
    re.IGNORECASE,
)


class Item(Record):
    """An item is one question of a benchmark, with its gold answer and its tracks."""

    item_id: str
    pair_id: str
    track_a: str  # an id, or the name that the texts use
    track_b: str
    type: QuestionType  # or "choice", for a question on a relation that has candidates
    question: str
    answer: str
    reasoning: str = ""
    attribute: str | None = None  # or a relation's task
    clips: tuple[str, ...] = ()  # for a relation, one per <audio> placeholder; the first two are A and B
    # The rest are those of `Pair` and `Draft`, and stay out of the JSON while they are unset.
    more_tracks: tuple[str, ...] = Field(default=(), exclude_if=lambda ids: not ids)
    options: tuple[str, ...] = Field(default=(), exclude_if=lambda options: not options)
    own_form: AnswerForm | None = Field(default=None, exclude_if=lambda form: form is None)
    language: str | None = Field(default=None, exclude_if=lambda name: name is None)

    @property
    def form(self) -> str:
        """This is the form of the answer, such as "yes_no". A question on a relation with candidates has "choice"."""
        return self.own_form or (BUILT_IN_TYPES[self.type].form if self.type in BUILT_IN_TYPES else self.type)

    @property
    def choices(self) -> tuple[str, ...]:
        """These are the question's possible answers. A sentence has none."""
        return SLOTS if self.form == "choice" else self.options or fixed_choices(self.form, len(self.heard))

    @property
    def heard(self) -> tuple[str, ...]:
        """These are the ids or names of the tracks or clips that a model is given, in order."""
        return self.clips or (self.track_a, self.track_b, *self.more_tracks)

    @property
    def qa_type(self) -> str:
        """This names the form of the answer as the paper's runner does, for which picking a track is "short_answer"."""
        return "short_answer" if self.form == "pick_track" else self.form

    @property
    def form_prompts(self) -> tuple[str, ...]:
        """These are the names of the prompts that tell a model how to answer."""
        if self.form != "sentence":
            return (f"form_{self.qa_type}",)
        return "form_group_sentence" if self.more_tracks else "form_sentence", *["form_language"] * bool(self.language)

    @property
    def labels(self) -> tuple[str, ...]:
        """These are the labels of a comparative question's tracks: "Track A", "Track B" and so on."""
        return LABELS[: 2 + len(self.more_tracks)]

    @property
    def shown_question(self) -> str:
        """This is the question as a person or a model reads it, with a line such as "(A) text" for each option."""
        return "\n".join([self.question, *lettered(self.options)])

    def sided(self, text: str) -> str:
        """Return a text with Track A, Track B and so on in place of the tracks' names."""
        # pandas may write the track 101 as 101.0 in its own column, but not in a column of texts.
        names = [name[:-2] if name.endswith(".0") and name[:-2] == text.strip() else name for name in self.heard]
        lower = text.lower()
        starts = (name.partition("_")[0].lower() for name in names)
        if self.clips or len(set(names)) < len(names) or not any(start in lower for start in starts):
            return text
        return _FRAME.sub("", labelled(text, names))

    @property
    def is_by_name(self) -> bool:
        """Return whether the question, an option or the answer calls the tracks by name, and not by their labels."""
        return any(self.sided(text) != text for text in (self.question, self.answer, *self.options))

    def as_its_gold(self, text: str) -> str:
        """Replace the labels in a text, such as Track A, by the tracks' names, if the gold answer uses those."""
        return named(text, *self.heard) if self.sided(self.answer) != self.answer else text

    def as_official(self) -> "Item":
        """Return the question as Jamendo-MT-QA's evaluation script needs it, with the tracks called by name.

        That script gives a model only the clips and the question, so the question must say which clip is which.
        """
        names = self.heard
        texts = {field: named(getattr(self, field), *names) for field in ("question", "answer", "reasoning")}
        options = tuple(named(option, *names) for option in self.options)
        is_lettered = any(has_letter(text, len(names)) for text in (texts["question"], *options))
        ending = NAME_REQUEST * (self.form == "pick_track")
        question = f"{_opening(names, is_lettered)}{texts['question']}{ending}"
        return self.model_copy(update=texts | {"question": question, "options": options})

    def rotated(self, steps: int) -> "Item":
        """Return the same question with each option moved down by `steps` letters, and the last ones to the top."""
        cut = -steps % (len(self.options) or 1)
        return self.model_copy(update={"options": self.options[cut:] + self.options[:cut]})

    def turned(self) -> "Item | None":
        """Return the same question with its tracks swapped, or None if its wording cannot be changed to match.

        Among more than two tracks, each moves to the next place. The options move too, so no letter stays right.
        """
        plain = " ".join(map(self.sided, (f"{self.question} {self.answer}", *self.options)))
        is_by_place = bool(_BY_PLACE.search(plain))
        if self.more_tracks or self.options or self.own_form or self.language:
            # One that names no track, such as "Does the tempo rise?", may rest on the order of playing.
            is_by_place = is_by_place or bool(_BY_LATER_PLACE.search(plain)) or self.as_turned(plain) == plain
        if self.clips or is_by_place or not can_swap(plain, len(self.heard)):
            return None
        track_a, track_b, *more = self.heard[-1:] + self.heard[:-1]
        tracks = {"track_a": track_a, "track_b": track_b, "more_tracks": tuple(more)}
        texts = {
            "question": _OPENING.sub(_turn_opening, self.as_turned(self.question)),
            "answer": self.as_turned(self.answer),
            "options": tuple(map(self.as_turned, self.rotated(1).options)),
        }
        return self.model_copy(update=tracks | texts | {"reasoning": ""})

    def as_turned(self, text: str) -> str:
        """Return a text, such as one of the choices, with the labels that its tracks have in the `turned` question."""
        return swapped(text, len(self.labels))


def item_of(pair: Pair, question: Question) -> Item:
    """Convert one of a pair's stored questions to an `Item`, the form that evaluation and export use."""
    texts = question.model_dump(include={"item_id", "type", "question", "answer", "reasoning", "own_form", "language"})
    return Item(**dict(pair), **texts, attribute=question.attributes[0], options=tuple(question.options or ()))


def _opening(names: Sequence[str], is_lettered: bool) -> str:
    """Return the sentence that says which clip has which name, and its letter too if the question uses letters."""
    marks = [f" ({label[-1]})" * is_lettered for label in LABELS]
    first, *others = (f"{mark} is {name}" for mark, name in zip(marks, names, strict=False))
    *middle, last = (f"the {ordinal}{other}" for ordinal, other in zip(ORDINALS[1:], others, strict=False))
    return ", ".join([f"The first track{first}", *middle, f"and {last}. "])


def _turn_opening(opening: re.Match[str]) -> str:
    *names, last = filter(None, opening.groups())
    return _opening([last, *names], opening[0].startswith("The first track (A)"))
