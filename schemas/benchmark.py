"""This module defines a benchmark's question, whether mtqa built it or read it from a file."""

import re
from functools import lru_cache

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.question_spec import BUILT_IN_TYPES, DEFAULT_SPEC, AnswerForm, fixed_choices
from mtqa.schemas.questions import SIDES, Pair, Question, QuestionType
from mtqa.schemas.relations import SLOTS

CHOICES = {name: choices for name, form in DEFAULT_SPEC.forms.items() if (choices := DEFAULT_SPEC.choices(form))}
CLOSED: dict[str, tuple[str, ...]] = {**CHOICES, "choice": SLOTS}  # adds the multiple-choice questions on relations
RUNNER_SUFFIXES = (".wav", ".mp3", ".flac", ".ogg")  # the formats that the paper's runner looks for
# These two match the text that `Item.as_official` puts around a question.
_OPENING = re.compile(r"\A(The first track(?: \(A\))? is )(.+?)(, and the second(?: \(B\))? is )(.+?)(\. )")
_FRAME = re.compile(
    r"\AThe first track(?: \(A\))? is Track A, and the second(?: \(B\))? is Track B\. "
    r"| Answer with the track's name\.\Z"
)
_BOTH = re.compile(r"\b(?i:tracks) ([AB]) (and|or) ([AB])\b")
_SIDE = re.compile(r"\b((?i:track)\s+)([AB])\b")  # not the article in "is this track a waltz"
_LETTER = re.compile(r"\b[AB]\b(?![♭♯#]|[ -](?:major|minor|flat|sharp))")
_BARE = re.compile(
    r"(?<![Tt]rack )(?<![Tt]racks )(?<![Tt]racks A and )\b(B|(?<=[a-z,] )A|A(?=['’]s))\b"
    r"(?![♭♯#b]|[ -](major|minor|flat|sharp))"
)
_BY_PLACE = re.compile(r"\b(the (first|second|former|latter)|(track|audio|clip|song|piece) ?(1|2|one|two))\b", re.I)
MIN_NAME_LENGTH = 4  # characters; a shorter one could be a word, and counts only in its own case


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

    def sided(self, text: str) -> str:
        """Return a text with Track A and Track B in place of the tracks' names."""
        starts = (name.partition("_")[0].lower() for name in (self.track_a, self.track_b))
        if self.clips or self.track_a == self.track_b or not any(start in text.lower() for start in starts):
            return text
        pattern, sides = _names(self.track_a, self.track_b)
        return _FRAME.sub("", pattern.sub(lambda name: sides[(name.lastindex or 1) - 1], text))

    @property
    def is_by_name(self) -> bool:
        """Return whether the question or answer calls the tracks by name, and not Track A and Track B."""
        return self.sided(self.question) != self.question or self.sided(self.answer) != self.answer

    def as_its_gold(self, text: str) -> str:
        """Replace Track A and Track B in a text by the tracks' names, if the gold answer uses those."""
        return named(text, self.track_a, self.track_b) if self.sided(self.answer) != self.answer else text

    def as_official(self) -> "Item":
        """Return the question as Jamendo-MT-QA's evaluation script needs it, with the tracks called by name.

        That script gives a model only the clips and the question, so the question must say which clip is which.
        """
        a, b = self.track_a, self.track_b
        question, answer, reasoning = (named(text, a, b) for text in (self.question, self.answer, self.reasoning))
        first, second = (" (A)", " (B)") if _LETTER.search(question) else ("", "")
        ending = " Answer with the track's name." * (self.type == "short_answer")
        question = f"The first track{first} is {a}, and the second{second} is {b}. {question}{ending}"
        return self.model_copy(update={"question": question, "answer": answer, "reasoning": reasoning})

    def turned(self) -> "Item | None":
        """Return the same question with its tracks swapped, or None if its wording cannot be changed to match."""
        plain = self.sided(f"{self.question} {self.answer}")
        if self.clips or not can_swap(plain) or re.search(_BY_PLACE, plain):
            return None
        question = _OPENING.sub(r"\1\4\3\2\5", swapped(self.question))
        sides = {"track_a": self.track_b, "track_b": self.track_a}
        return self.model_copy(update=sides | {"question": question, "answer": swapped(self.answer), "reasoning": ""})


def item_of(pair: Pair, question: Question) -> Item:
    """Convert one of a pair's stored questions to an `Item`, the form that evaluation and export use."""
    texts = question.model_dump(include={"item_id", "type", "question", "answer", "reasoning", "own_form", "language"})
    return Item(**dict(pair), **texts, attribute=question.attributes[0], options=tuple(question.options or ()))


def named(text: str, track_a: str, track_b: str) -> str:
    """Replace Track A and Track B in a text by the given names."""
    ids = {"A": track_a, "B": track_b}
    return _SIDE.sub(lambda side: ids[side[2]], _BOTH.sub(r"Track \1 \2 Track \3", text))


def swapped(text: str) -> str:
    """Exchange Track A and Track B in a text."""
    return _SIDE.sub(lambda side: f"{side[1]}{'B' if side[2] == 'A' else 'A'}", text)


def can_swap(text: str) -> bool:
    """Return whether `swapped` is safe on a text. It would miss a bare "B", and so make a true text false."""
    return not _BARE.search(text)


@lru_cache(maxsize=64)
def _names(one: str, another: str) -> tuple[re.Pattern[str], list[str]]:
    """Return a regex with a group for each of two tracks' names, and each group's label, such as "Track A".

    The longer name comes first, since one may begin with the other. Case counts only for a short name, or if it alone
    tells the two apart.
    """
    names = sorted(zip((one, another), SIDES, strict=True), key=lambda named: -len(named[0]))
    blank = r"(?:\\?_| )"  # Markdown escapes an underscore, and a model may write a space for it
    flags = ["i" * (len(name) >= MIN_NAME_LENGTH and one.casefold() != another.casefold()) for name, _ in names]
    groups = (f"((?{flag}:{re.escape(n).replace('_', blank)}))" for flag, (n, _) in zip(flags, names, strict=True))
    suffix = r"(?:\.(?:wav|mp3|flac|ogg))?"
    pattern = rf"(?<![^\W_])(?:[Tt]rack )?(?:{'|'.join(groups)}){suffix}(?![^\W_]|_[^\W_])"
    return re.compile(pattern), [side for _, side in names]
