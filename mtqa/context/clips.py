"""This module cuts a build's clips from its tracks, and keeps them in the workspace as files named by clip id."""

from collections import defaultdict
from collections.abc import Iterable, Set
from pathlib import Path

from mtqa.audio.excerpts import write_clips
from mtqa.context.audio_prompts import mix_key
from mtqa.context.build import Build
from mtqa.engine.keys import short_id
from mtqa.engine.workers import in_workers
from mtqa.errors import ItemError, StoppedError
from mtqa.schemas.excerpts import Excerpt
from mtqa.schemas.tracks import GENERATED_MARK


def excerpt(
    sources: Iterable[str], start: float, seconds: float, gain_db: float = 0, opposed: Set[str] = frozenset()
) -> Excerpt:
    """Return the description, without samples, of a time span in a mix of the given tracks (such as a song's stems).

    Its clip id is a hash of that description. `opposed` has the ids of the tracks whose channels are opposed.
    """
    ids = tuple(sorted(sources))
    own = {"sources": ids, "start": start, "end": round(start + seconds, 3), "gain_db": gain_db}
    return Excerpt.model_validate(own | {"clip_id": short_id(own | mix_key(not opposed.isdisjoint(ids)))})


def cut(build: Build, excerpts: Iterable[Excerpt]) -> None:
    """Cut each described excerpt from its tracks into a WAV file in the workspace, unless that file exists already."""
    workspace = build.workspace
    clips = {own.clip_id: Excerpt(**own.model_dump(include=set(Excerpt.model_fields))) for own in excerpts}
    workspace.clips.mkdir(exist_ok=True)
    (workspace.clips / GENERATED_MARK).touch()  # A library that contains the workspace then skips the clips.
    missing: dict[tuple[str, ...], dict[Path, Excerpt]] = defaultdict(dict)
    with build.stage("clip", len(clips)) as stage:
        for clip in clips.values():
            if workspace.clip(clip.clip_id).exists():
                stage.succeed(clip.clip_id, clip, is_cached=True)
            else:
                missing[clip.sources][workspace.clip(clip.clip_id)] = clip
        jobs = [([build.tracks[track_id].path for track_id in sources], own) for sources, own in missing.items()]
        with in_workers(write_clips, jobs) as results:
            for index, error in results:
                if isinstance(error, ItemError):
                    raise StoppedError(f"No clip could be cut from {jobs[index][0][0]}: {error}")
                for clip in jobs[index][1].values():
                    stage.succeed(clip.clip_id, clip)
