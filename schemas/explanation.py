"""What `mtqa explain` and `mtqa diff` report."""

import json
from datetime import datetime
from typing import Literal

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.calls import Message, Template
from mtqa.schemas.checks import Finding, Flag
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.profile import Thresholds
from mtqa.schemas.questions import Decision, Question, TrackQuestion, Verdict
from mtqa.schemas.reviews import Rating, Ruling
from mtqa.schemas.summary import Summary
from mtqa.schemas.tracks import Caption, Track


class Call(Record):
    call_id: int
    run_id: int  # that paid for it
    called_at: datetime  # UTC
    status: str
    reason: str | None
    messages: list[Message]  # after the template's instructions
    response: str  # as it came
    input_tokens: int
    output_tokens: int
    cost_usd: float | None  # None means unknown
    is_used: bool

    def sent(self) -> list[tuple[str, str]]:
        """Each message's role and text. Audio stands as its track's id."""
        contents = ((message["role"], message["content"]) for message in self.messages)
        return [(role, content if isinstance(content, str) else json.dumps(content)) for role, content in contents]


class Step(Record):
    """One stage's work on one track or pair. Rules and a library's captions have no template and no calls."""

    stage: str
    maker: str | None
    problem: str | None
    template: Template | None
    calls: list[Call]  # each attempt


class TrackAccount(Record):
    track: Track
    measurement: Measurement | None
    caption: Caption | None
    track_qa: list[TrackQuestion]
    steps: list[Step]
    cost_usd: float | None
    findings: list[Finding] = Field(default_factory=list)  # the caption against the audio


class QuestionAccount(Record):
    question: Question
    verdict: Verdict | None
    missed: list[str]  # the criteria on which it is under the threshold
    ratings: list[Rating]
    other_verdicts: dict[str, Verdict] = Field(default_factory=dict)  # by the further judge's stage
    findings: list[Finding] = Field(default_factory=list)
    flags: list[Flag] = Field(default_factory=list)


class Event(Record):
    at: datetime  # UTC
    run_id: int | None  # None for an override
    by: str  # a kind of run, or a person
    outcome: str | None  # None where an override was taken back
    reason: str


class PairAccount(Record):
    pair_id: str
    decision: Ruling | None  # None in a run that did not reach the filter
    has_lapsed_override: bool
    questions: list[QuestionAccount]
    steps: list[Step]
    history: list[Event]  # each change of the decision, oldest first
    cost_usd: float | None  # of stages 3 and 4


class Partnership(Record):
    pair_id: str
    partner: str  # its name
    decision: Ruling | None


class Explanation(Record):
    kind: Literal["pair", "question", "track"]
    id: str
    run_id: int
    policy: str
    thresholds: Thresholds
    tracks: list[TrackAccount]  # A and B, or the one
    pair: PairAccount | None
    pairs: list[Partnership]  # of a track
    cost_usd: float | None  # of all the calls listed; a track's are shared with its other pairs


class Flip(Record):
    pair_id: str
    track_a: str  # names
    track_b: str
    before: Decision
    after: Decision
    cause: str  # the first stage whose output differs, or "filter"
    override: str | None  # the outcome that a person has set, which the flip does not change


class Change(Record):
    setting: str
    before: str
    after: str


class Diff(Record):
    """Between the filter's own decisions in two runs."""

    before: int
    after: int
    changes: list[Change]
    kept_before: int
    kept_after: int
    unchanged: int
    flips: list[Flip]
    added: list[str]  # pair ids
    removed: list[str]


class Refiltered(Summary):
    diff: Diff  # against the dataset as it was
    is_dry: bool  # nothing was stored
