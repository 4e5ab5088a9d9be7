"""The corpus: one seeded clip of each track, measured and captioned as it is, since a retriever gets no more."""

from mtqa.engine.compute import Job, compute
from mtqa.engine.keys import digest
from mtqa.errors import InputError
from mtqa.schemas.excerpts import Excerpt
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.summary import TITLES
from mtqa.schemas.tracks import Track
from mtqa.tasks.build import Build
from mtqa.tasks.caption import caption_tracks
from mtqa.tasks.cut import cut, excerpt
from mtqa.tasks.measure import MEASURE
from mtqa.tasks.stage import stage_task


@stage_task
def cut_corpus(build: Build) -> None:
    seconds, clips = build.profile.retrieval.seconds, []
    for track_id, measured in build.run.stored.artifacts("measure", Measurement):
        if (tenths := int(10 * (measured.duration - seconds))) < 0 or measured.duration < seconds:
            cause = f"too short: {measured.duration:.1f} s, and a clip takes {seconds:g} s"
            build.run.note("problem", "clip", str(build.tracks[track_id].path), cause)
        else:
            clips.append(
                excerpt([track_id], int(digest([build.settings.seed, track_id]), 16) % (tenths + 1) / 10, seconds)
            )
    if len(clips) < 2:
        raise InputError(f"Retrieval takes two tracks of {seconds:g} s. A profile's [retrieval] can set fewer seconds.")
    cut(build, clips)
    with build.run.stage("measure_clip", TITLES["measure_clip"], len(clips)) as stage:
        names = {clip.clip_id: f"the clip of {build.tracks[clip.sources[0]].path}" for clip in clips}
        compute(stage, MEASURE, (Job(i, build.workspace.clip(i), None, name) for i, name in names.items()))


@stage_task
def caption_clips(build: Build) -> None:
    """A track that comes with a caption lends it to its clip."""
    measured = build.run.stored.makers("measure_clip")
    clips = {clip.sources[0]: i for i, clip in build.made("clip", Excerpt).items() if i in measured}
    as_tracks = (
        track.model_copy(update={"track_id": clips[i], "path": build.workspace.clip(clips[i])})
        for i, track in build.run.stored.artifacts("scan", Track)
        if i in clips
    )
    caption_tracks(build, as_tracks, len(clips), "measure_clip")
