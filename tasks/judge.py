"""This last of four stages scores each question from 1 to 5 on each criterion, such as correctness."""

from collections.abc import Iterator
from functools import partial

from mtqa.context.build import Build
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.requests import encoded
from mtqa.questions.judging import judge_request
from mtqa.questions.unasked import Note, warning_of_unasked
from mtqa.rules.judge import JUDGE, Case, case_of
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Comparison, Pair, Question
from mtqa.schemas.summary import TITLES
from mtqa.store.evidence import observations, shown_captions
from mtqa.tasks.stage import stage_task


@stage_task
def judge(build: Build) -> None:
    """Have each of the profile's judges score the questions of every pair."""
    written = set(build.run.stored.as_written.subjects_with("compare", "questions"))
    judge_pairs(build, TITLES["judge"], written - build.judged)
    for name in list(build.profile.judges)[1:]:  # each judge sees all pairs, so any thresholds work later
        _judge(build, name, TITLES[name], written)


def judge_pairs(build: Build, title: str, pair_ids: set[str]) -> None:
    """Have the first judge score the given pairs, and note them so that this build does not judge them twice."""
    _judge(build, "judge", title, pair_ids)
    build.judged |= pair_ids


def _judge(build: Build, name: str, title: str, pair_ids: set[str]) -> None:
    with build.run.stage(name, title, len(pair_ids)) as stage:
        if name in build.models.chat:
            with warning_of_unasked(stage, build.profile.question_spec) as note:
                build.ask_stage_model(stage, partial(_requests, build, note), only=pair_ids)
        else:
            compute(stage, JUDGE, (job for job in _jobs(build) if job.subject in pair_ids))


def _pairs_with_questions(build: Build) -> Iterator[tuple[Pair, list[Question]]]:
    pairs, run = build.pairs, build.run.stored.as_written  # so that a mend never causes a call
    return ((pairs[i], c.questions) for i, c in run.artifacts("compare", Comparison) if c.questions)


def _requests(build: Build, note: Note) -> Iterator[Request]:
    # The judge sees only captions. Stage 2's notes must not vouch for the questions that were written from them.
    captions = {i: encoded(caption.as_data()) for i, caption in shown_captions(build.run.stored)}
    for pair, questions in _pairs_with_questions(build):
        yield judge_request(
            build.profile.question_spec, pair.pair_id, [captions[i] for i in pair.track_ids], questions, note
        )


def _jobs(build: Build) -> Iterator[Job[Case]]:
    measured, ears = build.made("measure", Measurement), observations(build.run.stored)
    for pair, questions in _pairs_with_questions(build):
        case = case_of(questions, [measured[i] for i in pair.track_ids], [ears.get(i, {}) for i in pair.track_ids])
        yield Job(pair.pair_id, case, case.model_dump())
