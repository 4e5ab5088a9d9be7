"""Stage 2: eight questions and answers on each track."""

from mtqa.engine.compute import Job, compute
from mtqa.engine.structured import parse
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import TrackQA
from mtqa.schemas.replies import TrackReply
from mtqa.schemas.tracks import Caption
from mtqa.tasks.build import Build, ask_about
from mtqa.tasks.offline.describe import TRACK_WRITER
from mtqa.tasks.stage import stage_task


@stage_task
def track_qa(build: Build) -> None:
    captions = build.made("caption", Caption)
    with build.run.stage("track_qa", "2 Single-track QA", len(captions)) as stage:
        if stage.name in build.models.chat:
            # Of the tags, only the genre: a model that never sees a title or an artist cannot leak one.
            genres = {track_id: track.genre for track_id, track in build.tracks().items()}
            data = {i: {**c.as_data(), "genre_tag": genres[i]} for i, c in captions.items()}
            build.consult(stage, lambda: (ask_about(track_id, facts, read) for track_id, facts in data.items()))
        else:
            measurements = build.made("measure", Measurement)
            compute(stage, TRACK_WRITER, (Job(i, measurements[i], measurements[i].model_dump()) for i in captions))


def read(text: str) -> TrackQA:
    topics = parse(text, TrackReply).model_dump()
    return TrackQA.model_validate({"items": [{"attribute": topic, **item} for topic, item in topics.items()]})
