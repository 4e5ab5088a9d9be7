"""This stage, the third of four, writes the questions that compare two tracks."""

from collections.abc import Iterator
from functools import partial

from mtqa.context.build import Build
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.requests import encoded
from mtqa.questions.brief import Brief
from mtqa.questions.writing import writer_request
from mtqa.rules.writer import WRITER
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Pair, TrackQA
from mtqa.schemas.tracks import Caption
from mtqa.tasks.stage import stage_task


@stage_task
def compare(build: Build) -> None:
    """Write a yes/no, a short-answer and a sentence question on each pair, with an LLM or by rules."""
    ready = build.run.stored.makers("track_qa")
    pairs = [p for p in build.pairs.values() if all(track_id in ready for track_id in p.track_ids)]
    with build.stage("compare", len(pairs)) as stage:
        if stage.name in build.models.chat:
            build.ask_stage_model(stage, partial(_requests, build, pairs))
        else:
            measured = build.made("measure", Measurement)
            sides = ((Brief(p.pair_id), measured[p.track_a].whole(), measured[p.track_b].whole()) for p in pairs)
            jobs = (Job(brief.pair_id, (brief, a, b), [a.model_dump(), b.model_dump()]) for brief, a, b in sides)
            compute(stage, WRITER, jobs)


def _requests(build: Build, pairs: list[Pair]) -> Iterator[Request]:
    tracks = {
        track_id: encoded({**caption.as_data(), "notes": [f"{i.question} {i.answer}" for i in qa.items]})
        for track_id, caption, qa in build.run.stored.beside(("caption", Caption), ("track_qa", TrackQA))
        if qa
    }
    for pair in pairs:
        yield writer_request(build.profile.question_spec, pair.pair_id, map(tracks.__getitem__, pair.track_ids))
