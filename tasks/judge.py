"""This last of four stages scores each question from 1 to 5 on each criterion, such as correctness."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from mtqa.context.build import Build
from mtqa.context.model_stage import ModelStage, ask_on_pairs
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.requests import encoded
from mtqa.engine.run import Stage
from mtqa.engine.scheduler import RequestsOn
from mtqa.questions.judging import judge_request
from mtqa.questions.unasked import warning_of_unasked
from mtqa.rules.judge import JUDGE, Case, case_of
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Comparison, Pair, Question
from mtqa.schemas.summary import TITLES
from mtqa.store.evidence import observations, shown_captions
from mtqa.tasks.stage import overlapping_task


@overlapping_task
def judge(build: Build) -> None:
    """Have each of the profile's judges score the questions of every pair."""
    _judge(build, "judge", TITLES["judge"], _written(build, "judge") - build.judged)
    for name in list(build.profile.judges)[1:]:  # each judge sees all pairs, so any thresholds work later
        _judge(build, name, TITLES[name], _written(build, name))


def judge_pairs(build: Build, title: str, pair_ids: set[str]) -> None:
    """Have the first judge score the given pairs, and wait for its verdicts."""
    _judge(build, "judge", title, pair_ids)
    build.scheduler.wait()


def _written(build: Build, name: str) -> set[str]:
    """Return the ids of the pairs that have questions and, for an LLM judge, of those that are still being written."""
    if name not in build.models.chat:
        build.scheduler.wait()
    return build.unfinished("compare").union(build.run.stored.as_written.subjects_with("compare", "questions"))


def _judge(build: Build, name: str, title: str, pair_ids: set[str]) -> None:
    if name in build.models.chat:
        step = ModelStage(name, "compare", ("caption", "correct", "compare"), title)
        ask_on_pairs(build, step, pair_ids, partial(_requests, build))
    else:
        with build.run.stage(name, title, len(pair_ids)) as stage:
            compute(stage, JUDGE, _jobs(build, pair_ids))
    if name == "judge":
        build.judged |= pair_ids  # so that this build does not judge them twice


def _pairs_with_questions(build: Build, pair_ids: Iterable[str]) -> Iterator[tuple[Pair, list[Question]]]:
    pairs, run = build.pairs, build.run.stored.as_written.within(pair_ids)  # so that a mend never causes a call
    return ((pairs[i], c.questions) for i, c in run.artifacts("compare", Comparison) if c.questions)


@contextmanager
def _requests(build: Build, stage: Stage) -> Iterator[RequestsOn]:
    # The judge sees only captions. Stage 2's notes must not vouch for the questions that were written from them.
    spec = build.profile.question_spec

    def requests_on(pair_ids: Sequence[str]) -> Iterator[Request]:
        tracks = build.run.stored.within(i for pair_id in pair_ids for i in build.pairs[pair_id].track_ids)
        captions = {i: encoded(caption.as_data()) for i, caption in shown_captions(tracks)}
        for pair, questions in _pairs_with_questions(build, pair_ids):
            yield judge_request(spec, pair.pair_id, [captions[i] for i in pair.track_ids], questions, note)

    with warning_of_unasked(stage, spec) as note:
        yield requests_on


def _jobs(build: Build, pair_ids: set[str]) -> Iterator[Job[Case]]:
    measured, ears = build.made("measure", Measurement), observations(build.run.stored)
    for pair, questions in _pairs_with_questions(build, pair_ids):
        case = case_of(questions, [measured[i] for i in pair.track_ids], [ears.get(i, {}) for i in pair.track_ids])
        yield Job(pair.pair_id, case, case.model_dump())
