"""This stage, the first of four, describes each track in words."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from mtqa.context.audio_prompts import Clip
from mtqa.context.build import Build
from mtqa.context.local_models import caption_locally
from mtqa.context.model_stage import ModelStage, ask_on_tracks
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.run import Stage
from mtqa.engine.scheduler import RequestsOn
from mtqa.replies.completions import caption_text, reply_text
from mtqa.rules.captions import CAPTIONER
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.profile import AudioChat
from mtqa.schemas.tracks import Caption, Track
from mtqa.store import counts
from mtqa.tasks.stage import stage_task


@stage_task
def caption(build: Build) -> None:
    """Caption each track that is needed. A track that comes with a caption keeps it, and needs no captioner."""
    scanned, needed = build.run.stored.artifacts("scan", Track), build.needed_tracks
    caption_tracks(build, (track for i, track in scanned if i in needed), len(needed), "measure")


def caption_tracks(build: Build, tracks: Iterable[Track], total: int, measured_in: str) -> None:
    """Caption tracks or clips with the profile's captioner. `measured_in` names the stage that measured them."""
    given: dict[str, Caption] = {}
    todo: dict[str, Track] = {}
    for track in tracks:
        if track.caption:
            given[track.track_id] = Caption(caption=track.caption)
        else:
            todo[track.track_id] = track
    measurements = build.made(measured_in, Measurement) if todo else {}

    @contextmanager
    def captioning(stage: Stage) -> Iterator[RequestsOn]:
        stage.resize(total)
        while given:
            stage.succeed(*given.popitem(), "library")
        yield lambda track_ids: (served_request(build, todo[i], measurements[i]) for i in track_ids)
        build.run.writer.flush()
        _warn_of_poor_captions(stage)

    if todo and isinstance(build.profile.caption, AudioChat):
        ask_on_tracks(build, ModelStage("caption", "", ("scan", measured_in)), todo, captioning)
    else:
        with build.stage("caption", total) as stage, captioning(stage):
            _caption_here(build, stage, [track for i, track in todo.items() if not stage.skips(i)], measurements)
    build.run.writer.flush()
    if todo and (cleaned := counts.read_differently(build.run.stored, "caption")):
        build.run.progress.say(
            f"Warning: stored captions that held the model's thinking, which is now left out: {cleaned:,}. "
            "All that was written from them will be paid for again. Press Ctrl-C to stop; --dry-run shows the cost."
        )


def _caption_here(build: Build, stage: Stage, todo: list[Track], measurements: dict[str, Measurement]) -> None:
    """Caption tracks with a model on this machine, or by rules."""
    if todo and build.models.captioner:
        clips = {track.track_id: (track.path, measurements[track.track_id].duration) for track in todo}
        check = partial(build.models.check_from, "caption")
        caption_locally(
            stage, build.models.captioner, build.models.prompts["caption"], clips, check, build.opposed_tracks
        )
    else:
        facts = ((track.track_id, measurements[track.track_id], track.genre) for track in todo)
        compute(stage, CAPTIONER, (Job(i, (m, genre), [m.model_dump(), genre]) for i, m, genre in facts))


def served_request(build: Build, track: Track, measured: Measurement) -> Request:
    """Return the request for a track's caption, if the profile's captioner is behind a server."""
    assert isinstance(build.profile.caption, AudioChat)
    clip = Clip(track.track_id, track.name, track.path, measured.duration, None, measured.has_opposed_channels)
    clip = clip.within(build.profile.caption.max_seconds)

    def read(response: str) -> Caption:
        return Caption(caption=caption_text(reply_text(response)), heard_seconds=clip.cut_at)

    return Request(track.track_id, clip.key, read, clip.audio_part, clip.heard)


def _warn_of_poor_captions(stage: Stage) -> None:
    """Warn of captions that are duplicates, describe only a track's start, or end early."""
    shared, cropped, cut_off = counts.poor_captions(stage.run.stored)
    if shared:
        stage.warn(f"{shared} tracks share their caption with another track. Check that the captioner hears the audio.")
    if cropped:
        stage.warn(
            f"Tracks too long for the captioner, which heard only their start: {cropped} (captions.heard_seconds)."
        )
    if cut_off:
        stage.warn(f"Captions that reached max_new_tokens and end early: {cut_off} (captions.is_cut_off).")
