"""What a build and `mtqa status` report."""

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.options import Settings
from mtqa.schemas.questions import Question


class StageCount(Record):
    stage: str
    makers: list[str]
    done: int
    cached: int  # among the done
    failed: int
    calls: int  # replies that this run got from a model


class Problem(Record):
    subject: str
    stage: str
    message: str


class ModelUsage(Record):
    provider: str
    model: str
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    reasoning_tokens: int


class Example(Record):
    pair_id: str
    track_a: str  # names, not ids
    track_b: str
    questions: list[Question]


class Summary(Record):
    """One run."""

    run_id: int
    state: str  # running, finished, stopped, or refused for bad input
    is_trial: bool
    settings: Settings
    policy: str
    dataset: str | None
    stages: list[StageCount]
    tracks: int
    pairs: int
    kept: int
    rejected: int
    failed: int
    questions: int
    calls: int
    rules: dict[str, int]  # pairs that were not kept, by the rule that decided
    problems: list[Problem]
    warnings: list[str]
    example: Example | None
    tracks_left: int | None = None  # of the dataset that a build replaced; only the build itself reports it


class StageProgress(Record):
    stage: str
    done: int
    total: int


class Building(Record):
    """A build that is running now."""

    pid: int
    stages: list[StageProgress] = Field(default_factory=list)


class Status(Record):
    """A workspace. While a build runs, all but `building` is as the build found it."""

    workspace: str
    settings: Settings | None = None
    current: Summary | None = None  # the run that made the dataset
    latest: Summary | None = None  # a later trial or unfinished run
    usage: list[ModelUsage] = Field(default_factory=list)  # over all runs
    building: Building | None = None
