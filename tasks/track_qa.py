"""This stage, the second of four, writes questions on single tracks, as notes for writing the comparative ones."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

from mtqa.checks.correction import is_contradicted
from mtqa.context.build import Build
from mtqa.context.merged_notes import read_notes
from mtqa.context.model_stage import ModelStage, ask_on_tracks
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.requests import json_request
from mtqa.rules.captions import TRACK_WRITER
from mtqa.schemas.checks import Correction
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import TrackQA
from mtqa.schemas.tracks import Caption, Track
from mtqa.store.evidence import observations, shown_captions
from mtqa.tasks.stage import overlapping_task


@overlapping_task
def track_qa(build: Build) -> None:
    """Write eight questions and answers on each captioned track, or take the library's own."""
    source = "correct" if build.profile.checks.correct_captions else "caption"
    if "track_qa" in build.models.chat:
        tracks = build.expected(source) & build.needed_tracks
        step = ModelStage("track_qa", source, ("scan", "caption", "correct"))
        ask_on_tracks(build, step, tracks, lambda _: nullcontext(partial(_requests, build)))
        return
    build.scheduler.wait()
    ready = build.run.stored.makers(source).keys() & build.needed_tracks
    with build.stage("track_qa", len(ready)) as stage:
        if build.questions:
            for track_id, own in _library_questions(build, {i: build.questions.by_track[i] for i in ready}):
                stage.succeed(track_id, own, "library")
        else:
            measured = (item for item in build.run.stored.artifacts("measure", Measurement) if item[0] in ready)
            compute(stage, TRACK_WRITER, (Job(i, measurement, measurement.model_dump()) for i, measurement in measured))


def _library_questions(build: Build, given: dict[str, TrackQA]) -> Iterator[tuple[str, TrackQA]]:
    """Yield each track's questions from the library. They repeat its caption's mistakes, so correct them too."""
    if not build.profile.checks.correct_captions:
        yield from given.items()
        return
    run = build.run.stored
    ears = observations(run)
    for i, measured, correction in run.beside(("measure", Measurement), ("correct", Correction)):
        if correction:
            items = [q for q in given[i].items if not is_contradicted(q, measured, ears.get(i, {}), correction.removed)]
            yield i, TrackQA(items=items)


def _requests(build: Build, track_ids: Sequence[str]) -> Iterator[Request]:
    for track_id, caption in shown_captions(build.run.stored.within(track_ids)):
        yield notes_request(build, build.tracks[track_id], caption)


def notes_request(build: Build, track: Track, caption: Caption) -> Request:
    """Return the request for the questions on one track."""
    # The genre is the only tag that is sent. A model that never sees a title or an artist cannot leak one.
    data = {**caption.as_data(), "genre_tag": track.genre}
    return json_request(track.track_id, data, partial(read_notes, build.profile.question_spec))
