"""Stage 3: three questions on each pair: yes/no, short answer and sentence."""

from collections.abc import Iterator
from functools import partial

from mtqa.context.build import Build
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.requests import encoded, json_request
from mtqa.questions.brief import Brief
from mtqa.questions.writing import read, spelt_out
from mtqa.rules.writer import WRITER
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Pair, TrackQA
from mtqa.schemas.tracks import Caption
from mtqa.tasks.stage import stage_task


@stage_task
def compare(build: Build) -> None:
    ready = build.run.stored.makers("track_qa")
    pairs = [p for p in build.pairs.values() if p.track_a in ready and p.track_b in ready]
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
        brief = Brief(pair.pair_id)
        data = {"track_a": tracks[pair.track_a], "track_b": tracks[pair.track_b], "brief": spelt_out(brief)}
        yield json_request(pair.pair_id, data, partial(read, brief))
