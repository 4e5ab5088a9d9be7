"""This module reads the sections of a profile that design the questions, and makes their `QuestionSpec`.

docs/guides/own-benchmark.md explains them.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints, field_validator

from mtqa.schemas.base import Record, suggestion
from mtqa.schemas.languages import codes_by_name, language_code, language_name
from mtqa.schemas.question_spec import (
    BUILT_IN_TYPES,
    DEFAULT_SPEC,
    MAX_OPTIONS,
    MAX_TRACKS,
    AnswerForm,
    CriterionSpec,
    QuestionSpec,
    TypeSpec,
    type_title,
)

MAX_TYPES, MAX_ATTRIBUTES, MAX_CRITERIA = 10, 60, 10
MAX_WORDING_LENGTH = 4_000  # characters
NEED_THREE_TRACKS = ("odd_one_out", "ordering")
# Replies, rating sheets and reports use these words for something else.
RESERVED_TYPES = ("choice", "grade", "all")
RESERVED_CRITERIA = (
    "rationale", "note", "rater", "item_id", "pair_id", "id", "type", "question", "answer", "options", "reasoning",
    "attribute", "source", "score", "judge", "outcome", "rating_id", "audio_a", "audio_b", "audio_c", "audio_d",
    "audio_e",
)  # fmt: skip
_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")


def plain_name(text: Any) -> Any:
    """Return a name as mtqa spells it, so that "Multiple choice" and "multiple-choice" are "multiple_choice"."""
    return re.sub(r"[\s/-]+", "_", text.strip().lower()) if isinstance(text, str) else text


def with_plain_names(tables: Any) -> Any:
    """Return a section's tables under their plain names, and refuse two that differ only in spelling."""
    if not isinstance(tables, dict):
        return tables
    if len(renamed := {plain_name(name): table for name, table in tables.items()}) < len(tables):
        raise ValueError("two of its tables have the same name")
    return renamed


def _as_distinct_list(names: Any) -> Any:
    names = [names] if isinstance(names, str) else names
    is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return list(dict.fromkeys(map(plain_name, names))) if is_text else names


def _language(text: str) -> str:
    """Return a language's English name. A variety, such as "Swiss German" or "pt-BR", stays as it is written."""
    if code := language_code(text):
        is_kept = "-" in text or "_" in text or text.casefold() in codes_by_name()
        return text if is_kept and code != "en" else language_name(code)
    if not any(word in codes_by_name() for word in re.findall(r"\w+", text.casefold())):
        advice = suggestion(text.title(), map(str.title, codes_by_name())) or ' Give its English name, as in "German".'
        raise ValueError(f"{text!r} is not a language that mtqa knows.{advice}")
    return text


WholeScore = Annotated[int, Field(ge=1, le=5, strict=True)]
Names = Annotated[list[str], BeforeValidator(_as_distinct_list)]
Wording = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_WORDING_LENGTH)]
Language = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60), AfterValidator(_language)
]


class Questions(Record):
    """This is a profile's [questions] section. Without a list, the default entries and the profile's own are used."""

    types: Names | None = Field(default=None, min_length=1)
    attributes: Names | None = Field(default=None, min_length=1)
    tracks: int = Field(default=2, ge=2, le=MAX_TRACKS, strict=True)
    language: Language = "English"


class OwnType(Record):
    """This defines a type of question, or gives a built-in type other instructions."""

    form: Annotated[AnswerForm, BeforeValidator(plain_name)] | None = None
    instructions: Wording | None = None
    options: int | None = Field(default=None, ge=3, le=MAX_OPTIONS, strict=True)


class OwnAttribute(Record):
    """This defines something that questions may compare."""

    description: Wording


class OwnCriterion(Record):
    """This defines something more that the judge and the raters score from 1 to 5."""

    rubric: Wording
    min_score: WholeScore = 5


class Pairing(Record):
    """This is a profile's [pairing] section, which says which tracks are put in one question."""

    prefer: Annotated[Literal["different_genre", "same_genre", "similar"], BeforeValidator(plain_name)] = (
        "different_genre"
    )


class Design(Record):
    """These are the sections of a profile that design the questions. An unset one is not stored."""

    questions: Questions = Field(default=Questions(), exclude_if=lambda own: own == Questions())
    question_types: dict[str, OwnType] = Field(default_factory=dict, exclude_if=lambda own: not own)
    attributes: dict[str, OwnAttribute] = Field(default_factory=dict, exclude_if=lambda own: not own)
    criteria: dict[str, OwnCriterion] = Field(default_factory=dict, exclude_if=lambda own: not own)
    pairing: Pairing = Field(default=Pairing(), exclude_if=lambda own: own == Pairing())

    _plain_names = field_validator("question_types", "attributes", "criteria", mode="before")(with_plain_names)

    @property
    def question_spec(self) -> QuestionSpec:
        """Return the question types, attributes, criteria, language and number of tracks that the stages use."""
        return _spec_of(self.model_dump_json(include={"questions", "question_types", "attributes", "criteria"}))

    @property
    def type_names(self) -> list[str]:
        """These are the names of the types of question that each group of tracks gets."""
        return self.questions.types or list(dict.fromkeys([*DEFAULT_SPEC.forms, *self.question_types]))

    @property
    def attribute_names(self) -> list[str]:
        """These are the names of the attributes that questions may compare."""
        return self.questions.attributes or list(dict.fromkeys([*DEFAULT_SPEC.attributes, *self.attributes]))

    def design_faults(self) -> Iterator[str]:
        """Yield a sentence on each name that is unknown or cannot be used, and on each incomplete definition."""
        for section, names, most in (
            ("question_types", self.type_names, MAX_TYPES),
            ("attributes", self.attribute_names, MAX_ATTRIBUTES),
            ("criteria", list(self.criteria), MAX_CRITERIA),
        ):
            if len(names) > most:
                yield f"A profile can use at most {most} {section.replace('_', ' ')}, and this one has {len(names):,}."
                return
            yield from filter(None, (_name_fault(section, name) for name in getattr(self, section)))
        for name, own in self.question_types.items():
            yield from _type_faults(name, own)
        yield from _unknown("types", self.type_names, [*BUILT_IN_TYPES, *self.question_types], "question_types")
        yield from _unknown(
            "attributes", self.attribute_names, [*DEFAULT_SPEC.attributes, *self.attributes], "attributes"
        )
        for name in self.type_names if self.questions.tracks == 2 else ():
            own_form = self.question_types.get(name, OwnType()).form
            if name in NEED_THREE_TRACKS or own_form in NEED_THREE_TRACKS:
                yield f"The type {name} needs at least three tracks. Set tracks = 3 under [questions]."

    def unused_definitions(self) -> Iterator[str]:
        """Yield a sentence on each type or attribute that the profile defines but does not list."""
        for section, key, used in (
            ("question_types", "types", self.type_names),
            ("attributes", "attributes", self.attribute_names),
        ):
            for name in (name for name in getattr(self, section) if name not in used):
                yield f"[{section}.{name}] is not used, because [questions] {key} does not list it."


def _name_fault(section: str, name: str) -> str | None:
    if not _NAME.fullmatch(name):
        return f"[{section}] cannot have the name {name[:50]!r}. Use up to 40 letters from a to z, digits and _."
    if section == "criteria" and name in DEFAULT_SPEC.scales:
        return f"[criteria.{name}] is built in. Set its minimum under [thresholds], and its rubric in judge.md."
    reserved = {"question_types": RESERVED_TYPES, "criteria": RESERVED_CRITERIA}.get(section)
    # Types and criteria become the fields of pydantic models, which have attributes of their own.
    if reserved and (name in reserved or name.startswith("model_") or hasattr(BaseModel, name)):
        return f"[{section}.{name}] has a name that mtqa uses for something else. Choose another, such as my_{name}."
    return None


def _type_faults(name: str, own: OwnType) -> Iterator[str]:
    built_in, table = BUILT_IN_TYPES.get(name), f"[question_types.{name}]"
    if built_in and own.form not in (None, built_in.form):
        yield f'{table} is built in with form = "{built_in.form}". Give a type of another form a name of its own.'
    for key in ("form", "instructions"):
        if not built_in and getattr(own, key) is None:
            yield f"{table} {key} is missing."
    if own.options and (built_in.form if built_in else own.form) != "multiple_choice":
        yield f'{table} options is only for form = "multiple_choice".'


def _unknown(key: str, names: list[str], known: list[str], section: str) -> Iterator[str]:
    for name in (name for name in names if name not in known):
        advice = suggestion(name, known) or f" Define it under [{section}.NAME], or use one of {', '.join(known)}."
        yield f"[questions] {key} lists {name[:50]!r}, which is not defined.{advice}"


@lru_cache(maxsize=32)
def _spec_of(sections: str) -> QuestionSpec:
    """Return the spec of a design that is given as JSON. One design gives one object, by which schemas are cached."""
    if sections == "{}":
        return DEFAULT_SPEC
    design = Design.model_validate_json(sections)
    attributes, language = design.attribute_names, design.questions.language
    suggested = design.questions.attributes or dict.fromkeys([*DEFAULT_SPEC.suggested, *design.attributes])
    own_criteria = (CriterionSpec(name, own.rubric, own.min_score) for name, own in design.criteria.items())
    return QuestionSpec(
        types=tuple(_type_spec(name, design.question_types.get(name, OwnType())) for name in design.type_names),
        attributes=tuple(attributes),
        suggested=tuple(suggested),
        criteria=(*DEFAULT_SPEC.criteria, *own_criteria),
        tracks=design.questions.tracks,
        descriptions={name: own.description for name, own in design.attributes.items() if name in attributes},
        language=None if "english" in language.casefold() else language,
    )


def _type_spec(name: str, own: OwnType) -> TypeSpec:
    form = own.form or "sentence"
    kind = BUILT_IN_TYPES.get(name) or TypeSpec(name, form, type_title(name), suggestions=2 + (form == "sentence"))
    return replace(kind, instructions=own.instructions or "", options=own.options or kind.options)
