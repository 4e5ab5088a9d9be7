"""These stages build the corpus. They measure and caption clips, not tracks, because a retriever gets only clips."""

from mtqa.context.audio_functions import MEASURE
from mtqa.context.build import Build
from mtqa.context.clips import cut, excerpt
from mtqa.context.older_results import keep_older_measurements
from mtqa.context.songs import songs
from mtqa.engine.compute import Job, compute
from mtqa.engine.keys import digest
from mtqa.errors import InputError
from mtqa.schemas.excerpts import Excerpt
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.profile import LibraryCaptions
from mtqa.schemas.tracks import Track
from mtqa.tasks.caption import caption_tracks
from mtqa.tasks.stage import stage_task

HEADROOM_DB = -6  # keeps a sum of stems from clipping, since it has been through no limiter


@stage_task
def cut_corpus(build: Build) -> None:
    """Cut one clip from each song, at a place that the seed chooses, and measure it."""
    seconds, clips = build.profile.retrieval.seconds, []
    lengths = {i: measured.duration for i, measured in build.run.stored.artifacts("measure", Measurement)}
    for song in songs(build).values():
        if (length := min(lengths[i] for i in song.mix)) < seconds:
            cause = f"too short: {length:.1f} s, and a clip needs {seconds:g} s"
            build.run.note("problem", "clip", str(song.place), cause)
        else:
            tenths = int(digest([build.settings.seed, song.mix]), 16) % (int(10 * (length - seconds)) + 1)
            gain_db = HEADROOM_DB * (len(song.mix) > 1)
            clips.append(excerpt(song.mix, tenths / 10, seconds, gain_db, song.opposed))
    if len(clips) < 2:
        raise InputError(f"Retrieval needs two tracks of {seconds:g} s or more. Lower [retrieval] seconds.")
    cut(build, clips)
    with build.stage("measure_clip", len(clips)) as stage:
        names = {clip.clip_id: f"the clip of {build.tracks[clip.sources[0]].path}" for clip in clips}
        compute(stage, MEASURE, (Job(i, build.workspace.clip(i), None, name) for i, name in names.items()))
    keep_older_measurements(build, stage)


@stage_task
def caption_clips(build: Build) -> None:
    """Caption each clip.

    A clip takes its track's caption if there is one. A clip of stems whose captions differ takes none of them, because
    a stem's caption does not describe the mix.
    """
    clips = build.run.stored.some("clip", Excerpt, build.run.stored.makers("measure_clip"))
    tracks = build.run.stored.some("scan", Track, (i for clip in clips.values() for i in clip.sources))
    as_tracks = []
    for clip_id, clip in clips.items():
        captions = {tracks[i].caption for i in clip.sources}
        own = {"track_id": clip_id, "path": build.workspace.clip(clip_id), "caption": captions.pop()}
        if captions and isinstance(build.profile.caption, LibraryCaptions):
            build.run.note("problem", "caption", clip_id, "its stems have different captions, and its song no mix file")
        else:
            as_tracks.append(tracks[clip.sources[0]].model_copy(update=own | ({"caption": None} if captions else {})))
    caption_tracks(build, as_tracks, len(as_tracks), "measure_clip")
