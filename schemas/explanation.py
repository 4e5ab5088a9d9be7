"""These types hold the reports of `mtqa explain`, on why a pair was kept or not, and `mtqa diff`, on two runs."""

import json
from datetime import datetime
from typing import Literal

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.calls import Message, Template
from mtqa.schemas.checks import Correction, EvidenceLevel, Finding, Flag, QuestionCheck
from mtqa.schemas.drafts import Draft
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.mends import Mend
from mtqa.schemas.profile import Thresholds
from mtqa.schemas.question_spec import type_title
from mtqa.schemas.questions import CRITERIA, Decision, Question, TrackQuestion, Verdict
from mtqa.schemas.reviews import Rating, Ruling
from mtqa.schemas.summary import Summary
from mtqa.schemas.tables import Table, cells
from mtqa.schemas.tracks import Caption, Track


class Call(Record):
    call_id: int
    run_id: int  # the run that paid for the call
    called_at: datetime  # UTC
    status: str
    reason: str | None
    messages: list[Message]  # those that follow the template's instructions
    response: str  # the raw reply
    input_tokens: int
    output_tokens: int
    cost_usd: float | None  # None means unknown
    is_used: bool

    def sent(self) -> list[tuple[str, str]]:
        """Return each message's role and text. Audio appears as its track's id."""
        contents = ((message["role"], message["content"]) for message in self.messages)
        return [(role, content if isinstance(content, str) else json.dumps(content)) for role, content in contents]


class Step(Record):
    """This is one stage's work on one track or pair. If no model did the work, it has no template or calls."""

    stage: str
    maker: str | None
    problem: str | None
    template: Template | None
    calls: list[Call]  # one for each attempt
    about: str = ""  # which question and order of the tracks, if the stage makes several requests for a pair


class TrackAccount(Record):
    track: Track
    measurement: Measurement | None
    caption: Caption | None
    track_qa: list[TrackQuestion]
    steps: list[Step]
    cost_usd: float | None
    findings: list[Finding] = Field(default_factory=list)  # from checking the caption against the audio
    ears: dict[str, str] = Field(default_factory=dict)  # what each ear found, by its name
    correction: Correction | None = None  # set if the writer and the judge got a corrected caption


class QuestionAccount(Record):
    question: Question
    verdict: Verdict | None
    missed: list[str]  # the criteria on which it is under the threshold
    ratings: list[Rating]
    other_verdicts: dict[str, Verdict] = Field(default_factory=dict)  # by the other judge's stage
    findings: list[Finding] = Field(default_factory=list)
    flags: list[Flag] = Field(default_factory=list)
    evidence: EvidenceLevel = "unchecked"
    # The rest stay out of the JSON while they are unset.
    not_run: list[str] = Field(default_factory=list, exclude_if=lambda notes: not notes)  # a sentence for each check
    mends: list[Mend] = Field(default_factory=list, exclude_if=lambda log: not log)  # the log on it, oldest first
    drafts: list[Draft] = Field(default_factory=list, exclude_if=lambda drafts: not drafts)  # of raters with no rating
    is_waiting: bool = Field(default=False, exclude_if=lambda is_so: not is_so)  # the run lacks the last of `mends`
    # If the run has the question as a person changed it, this is the one that was written, judged and rated.
    written: "QuestionAccount | None" = Field(default=None, exclude_if=lambda account: account is None)

    @property
    def as_written(self) -> Question:
        """This is the question before any mend."""
        return self.written.question if self.written else self.question

    @property
    def latest(self) -> Question | None:
        """This is the question as its last mend leaves it, even if that mend waits, or None if that drops it."""
        return self.mends[-1].applied_to(self.as_written) if self.mends else self.question

    def had_id(self, item_id: str) -> bool:
        """Return whether the question has this id, or had it before or after a mend."""
        return item_id in (self.as_written.item_id, self.question.item_id, *(mend.mended_id for mend in self.mends))


class Event(Record):
    """An event is one change in whether a pair is kept, made by a run or by a person's override."""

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
    cost_usd: float | None  # for writing and judging the questions
    dropped: list[QuestionAccount] = Field(default_factory=list, exclude_if=lambda questions: not questions)
    # These are the mends of questions that have been written anew since.
    lapsed_mends: list[Mend] = Field(default_factory=list, exclude_if=lambda log: not log)


class Partnership(Record):
    """This is one of the pairs that a track is in."""

    pair_id: str
    partner: str  # the other track's name, or the other tracks' names with commas between them
    decision: Ruling | None


class Explanation(Record):
    kind: Literal["pair", "question", "track"]
    id: str
    run_id: int
    policy: str
    thresholds: Thresholds
    tracks: list[TrackAccount]  # those of a pair or question, or else the one track
    pair: PairAccount | None
    pairs: list[Partnership]  # the pairs that a track is in
    cost_usd: float | None  # for all the calls listed; a track's calls are shared with its other pairs
    unit: str = Field(default="pair", exclude_if=lambda unit: unit == "pair")  # or "group"
    keep: int | None = Field(default=None, exclude_if=lambda number: number is None)  # the run's --keep

    @property
    def scales(self) -> tuple[str, ...]:
        """These are the names of all that the judge and the raters score."""
        return *CRITERIA, *self.thresholds.criteria, "difficulty"

    def headline(self) -> str:
        """Say what is explained, and what was decided on it."""
        subject = f"{(self.unit if self.kind == 'pair' else self.kind).capitalize()} {self.id}, in run {self.run_id}."
        return f"{subject} Decision: {self.pair.decision.describe()}" if self.pair and self.pair.decision else subject

    def tables(self) -> list[Table]:
        """Return the tables that a notebook shows: the tracks, the questions and their scores, or a track's pairs."""
        tracks = [
            (own.track.track_id, own.track.name, own.caption.caption if own.caption else "") for own in self.tracks
        ]
        accounts = self.pair.questions if self.pair else []
        asked = [(own.question.type, own.question.question, own.question.answer, own.evidence) for own in accounts]
        scores = [
            cells(own.question.type, own.verdict.rationale, *(own.verdict.score(name) or "" for name in self.scales))
            for own in accounts
            if own.verdict
        ]
        pairs = [(own.pair_id, own.partner, own.decision.describe() if own.decision else "") for own in self.pairs]
        tables = [
            Table("Tracks", ("Id", "Name", "Caption"), [*tracks], labels=3),
            Table("Questions", ("Type", "Question", "Answer", "Evidence"), [*asked], labels=4),
            Table("The judge's scores", ("Type", "Rationale", *map(type_title, self.scales)), scores, labels=2),
            Table(f"Its {self.unit}s", ("Id", "With", "Decision"), [*pairs], labels=3),
        ]
        return [table for table in tables if table.rows]


class Flip(Record):
    """This is a pair whose outcome (kept, rejected or failed) differs between two runs."""

    pair_id: str
    track_a: str  # names, not ids
    track_b: str
    before: Decision
    after: Decision
    cause: str  # the first stage whose output differs, or "design", "criteria", "mend", "keep" or "filter"
    override: str | None  # the outcome that a person has set, which the flip does not change
    more_tracks: list[str] = Field(default_factory=list, exclude_if=lambda names: not names)


class Change(Record):
    setting: str
    before: str
    after: str


class Diff(Record):
    """This compares which pairs the filter kept in two runs, ignoring people's overrides."""

    before: int
    after: int
    changes: list[Change]
    kept_before: int
    kept_after: int
    unchanged: int
    flips: list[Flip]
    added: list[str]  # pair ids
    removed: list[str]
    unit: str = Field(default="pair", exclude_if=lambda unit: unit == "pair")  # "group" if either run has groups
    # These are the changed settings of the design that made other pairs, such as "pairing".
    regrouped_by: list[str] = Field(default_factory=list, exclude_if=lambda settings: not settings)


class Mended(Record):
    """This is the result of a mend. While it waits, the check and the decision are those that it will lead to."""

    mend: Mend
    before: Question | None  # None if the question was dropped
    after: Question | None  # None if it is dropped now
    is_waiting: bool  # the workspace is in use, or the question is not in the dataset yet
    unit: str = "pair"  # or "group", for more than two tracks
    check: QuestionCheck | None = None
    decision_before: Ruling | None = None
    decision: Ruling | None = None  # None if the question is not in the dataset yet
    other_flips: list[Flip] = Field(default_factory=list)  # such as a pair that now unbalances the answers
    notes: list[str] = Field(default_factory=list)
    run_id: int | None = None  # the run that applied it
    dataset: str | None = None  # the folder that was written

    @property
    def is_contradicted(self) -> bool:
        """This says whether the audio contradicts the question as it now stands."""
        return bool(self.check and self.check.evidence == "contradicted")


class Refiltered(Summary):
    diff: Diff  # compared with the previous dataset
    is_dry: bool  # true for a dry run, which stores nothing
