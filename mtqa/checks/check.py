"""This module defines a check on questions, and the input that it is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from mtqa import plugins
from mtqa.rules.statement_parser import Statements
from mtqa.schemas.checks import CaptionCheck, Finding, Flag, FlagRule
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Draft, Side


@dataclass(frozen=True)
class Evidence:
    """This holds one track's measurements, the values that its caption states, and whether the two agree."""

    measured: Measurement | None
    said: Statements = field(default_factory=Statements)  # what its caption states
    caption: CaptionCheck = field(default_factory=lambda: CaptionCheck(findings=[]))


@dataclass(frozen=True)
class PairCase:
    """This is the input of a check: one pair's questions, with its tracks' measurements, caption values and names."""

    questions: Sequence[Draft]
    tracks: dict[Side, Evidence]
    names: dict[str, str]  # the tracks' titles, artists and file names, keyed by their lower-case words
    texts: Sequence[str]  # for each question, the text that must contain none of those names
    shown_names: tuple[str, str] | None = None  # what the questions call the tracks, if not Track A and Track B


@dataclass(frozen=True)
class Check:
    """A check is an automatic test that runs on every pair's questions, and calls no model.

    To add one, set `CHECK` to an instance in a file in mtqa/checks/questions/.
    """

    maker: str  # its name and version, which is part of the cache key: raise it whenever a result can change
    rules: tuple[FlagRule, ...]  # the kinds of flag that it raises
    run: Callable[[PairCase], Iterable[tuple[int, Finding | Flag]]]  # gives each result with its question's index


def all_checks() -> tuple[Check, ...]:
    """Return the checks in the order of their files' names, which is the order in which a question's faults appear."""
    return plugins.records("mtqa.checks.questions", "CHECK")
