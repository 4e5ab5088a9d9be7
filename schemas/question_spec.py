"""This module defines a benchmark's design: its question types, attributes, criteria and tracks per question.

The requests and response schemas for writing and judging questions are made from a `QuestionSpec`, so it is part of
their cache keys. Changing `DEFAULT_SPEC` would make every user pay again. A benchmark that asks something else needs a
spec of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase
from typing import Literal, get_args

AnswerForm = Literal["yes_no", "pick_track", "sentence"]
Attribute = Literal[
    "style", "tempo", "key", "instrumentation", "vocals", "mood", "production", "structure",
    "rhythm", "harmony", "loudness", "dynamics", "brightness", "bass_weight", "rhythmic_density", "duration",
]  # fmt: skip


@dataclass(frozen=True)
class TypeSpec:
    """This is one type of question, such as yes/no. Each pair or group of tracks gets one question of each type."""

    name: str
    form: AnswerForm
    title: str
    suggestions: int = 2  # how many attributes the brief suggests for it
    instructions: str = ""  # for the writer, if its prompt does not describe the type


@dataclass(frozen=True)
class CriterionSpec:
    """A criterion is something that the judge scores from 1 to 5. A low score rejects the questions."""

    name: str
    rubric: str = ""  # for the judge, if its prompt does not describe the criterion
    min_score: int = 5  # unless the profile's [thresholds] has a key for the criterion


@dataclass(frozen=True, eq=False)
class QuestionSpec:
    """A spec is the design of a benchmark's questions. The defaults are those of Jamendo-MT-QA."""

    types: tuple[TypeSpec, ...] = (
        TypeSpec("yes_no", "yes_no", "Yes/no"),
        TypeSpec("short_answer", "pick_track", "Short answer"),
        TypeSpec("sentence", "sentence", "Sentence", suggestions=3),
    )
    attributes: tuple[str, ...] = get_args(Attribute)  # all that a question may compare
    topics: tuple[str, ...] = get_args(Attribute)[:8]  # stage 2 asks one question on each
    # The brief suggests these attributes, because captions usually cover them.
    suggested: tuple[str, ...] = (
        "style", "tempo", "harmony", "instrumentation", "vocals", "mood", "production", "structure", "rhythm",
        "dynamics",
    )  # fmt: skip
    criteria: tuple[CriterionSpec, ...] = tuple(
        map(CriterionSpec, ("correctness", "comparative_validity", "reasoning_quality"))
    )
    tracks: int = 2

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """These are the names that questions use for the tracks: "Track A", "Track B" and so on."""
        return tuple(f"Track {letter}" for letter in ascii_uppercase[: self.tracks])

    @cached_property
    def track_keys(self) -> tuple[str, ...]:
        """These are the JSON keys under which a request gives the tracks: "track_a", "track_b" and so on."""
        return tuple(label.lower().replace(" ", "_") for label in self.labels)

    @cached_property
    def forms(self) -> dict[str, AnswerForm]:
        """This maps each question type's name to the form of its answer, such as "pick_track"."""
        return {kind.name: kind.form for kind in self.types}

    @property
    def count(self) -> str:
        """This is the number of questions on each group of tracks, as text for a sentence, such as "three"."""
        return {2: "two", 3: "three", 4: "four"}.get(len(self.types), str(len(self.types)))

    def choices(self, form: AnswerForm) -> tuple[str, ...]:
        """Return the possible answers for a form of answer, such as "yes" and "no". A free sentence has none."""
        return {"yes_no": ("yes", "no"), "pick_track": self.labels, "sentence": ()}[form]


DEFAULT_SPEC = QuestionSpec()
