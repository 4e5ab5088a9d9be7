"""This module defines a check on questions, and the input that it is given."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from mtqa import plugins
from mtqa.rules.mentions import Mention
from mtqa.rules.statement_parser import Statements
from mtqa.schemas.checks import CaptionCheck, Finding, Flag, FlagRule, PairReview
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.observations import Ears
from mtqa.schemas.questions import Draft, Side

# This begins the reason of a flag that comes from a caption's finding, and not from one of the question's own.
CAPTION_REASON = "it is about the"


@dataclass(frozen=True)
class Evidence:
    """This holds what is known of one track's audio, what its caption states, and whether the two agree."""

    measured: Measurement | None
    said: Statements = field(default_factory=Statements)  # the tempi, keys and lengths that its caption states
    caption: CaptionCheck = field(default_factory=lambda: CaptionCheck(findings=[]))
    ears: Ears = field(default_factory=dict)
    disputed: Sequence[tuple[Mention, Finding]] = ()  # the caption's statements on sounds that an ear objects to


@dataclass(frozen=True)
class Confirmation:
    """A check yields this where the audio proves what a question's answer says about some of its attributes."""

    attributes: Collection[str]


@dataclass(frozen=True)
class PairCase:
    """This is the input of a check: one pair's questions, with its tracks' measurements, caption values and names."""

    questions: Sequence[Draft]
    tracks: dict[Side, Evidence]
    names: dict[str, str]  # the tracks' titles, artists and file names, keyed by their lower-case words
    texts: Sequence[str]  # for each question, the text that must contain none of those names
    shown_names: tuple[str, ...] | None = None  # what the questions call the tracks, if not Track A and Track B
    review: PairReview | None = None  # the findings of the ears that listened to the pair
    may_repeat_attributes: bool = False  # whether the design has too few for each question to have its own


Result = Finding | Flag | Confirmation


@dataclass(frozen=True)
class Check:
    """A check is an automatic test that runs on every pair's questions, and calls no model.

    To add one, set `CHECK` to an instance in a file in mtqa/checks/questions/.
    """

    maker: str  # its name and version, which is part of the cache key: raise it whenever a result can change
    rules: tuple[FlagRule, ...]  # the kinds of flag that it raises
    run: Callable[[PairCase], Iterable[tuple[int, Result]]]  # gives each result with its question's index
    # A check that reads English says here what is left undone in another language. It then gets the questions without
    # their texts, because their words might be taken for English ones.
    english_note: str = ""


def flag_of(found: Finding) -> Flag | None:
    """Return the flag for a finding that contradicts or doubts a question's claim, or None for any other finding."""
    if found.status not in ("contradicted", "doubted"):
        return None
    ear = found.ear if found.status == "doubted" else None
    claim = f"it gives {found.stated}" if found.measure == "answer" else f"it claims that {found.stated}"
    return Flag(rule=found.status, reason=f"{claim}; {found.heard}", ear=ear)


def all_checks() -> tuple[Check, ...]:
    """Return the checks in the order of their files' names, which is the order in which a question's faults appear."""
    return plugins.records("mtqa.checks.questions", "CHECK")
