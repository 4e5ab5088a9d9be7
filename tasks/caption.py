"""Stage 1: describe each track. One that comes with a caption keeps it, and no captioner is loaded for it."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from mtqa.audio.decode import RATE, as_wav, load
from mtqa.engine.compute import Function, Job, compute, examine
from mtqa.engine.keys import FileHash, digest, hash_file
from mtqa.engine.ledger import Ask, Ledger
from mtqa.engine.local import Results, ask_locally
from mtqa.engine.run import Run, Stage
from mtqa.errors import InputError, ItemError
from mtqa.providers.chat_bodies import audio_part
from mtqa.providers.checkpoint import Checkpoint
from mtqa.providers.flamingo import MusicFlamingo, read_caption
from mtqa.replies.completions import caption_text, reply_text
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.prices import FREE
from mtqa.schemas.profile import AudioChat
from mtqa.schemas.tracks import Caption, Track
from mtqa.store import counts
from mtqa.tasks.build import Build
from mtqa.tasks.captioner import Clip, captioning
from mtqa.tasks.offline.describe import CAPTIONER
from mtqa.tasks.stage import stage_task

HASH_FILE = Function(hash_file, "file hash v1")


@stage_task
def caption(build: Build) -> None:
    scanned = build.run.stored.artifacts("scan", Track)
    caption_tracks(build, (track for i, track in scanned if i in build.tracks), len(build.tracks), "measure")


def caption_tracks(build: Build, tracks: Iterable[Track], total: int, measured_in: str) -> None:
    todo = []
    with build.run.stage("caption", "1 Caption", total) as stage:
        for track in tracks:
            if track.caption:
                stage.succeed(track.track_id, Caption(caption=track.caption), "library")
            else:
                todo.append(track)
        measurements = build.made(measured_in, Measurement) if todo else {}
        if todo and build.models.flamingo:
            clips = {track.track_id: (track.path, measurements[track.track_id].duration) for track in todo}
            check = partial(build.models.check_from, "caption")
            with_flamingo(stage, build.models.flamingo, build.models.prompts["caption"], clips, check)
        elif todo and isinstance(settings := build.profile.caption, AudioChat):
            build.consult(
                stage, lambda: (_ask_server(t, measurements[t.track_id].duration, settings.max_seconds) for t in todo)
            )
        else:
            facts = ((track.track_id, measurements[track.track_id], track.genre) for track in todo)
            compute(stage, CAPTIONER, (Job(i, (m, genre), [m.model_dump(), genre]) for i, m, genre in facts))
    if todo and (cleaned := counts.read_differently(build.run.stored, "caption")):
        build.run.progress.say(
            f"Warning: stored captions that held the model's thinking, which is now left out: {cleaned:,}. "
            "What was written from them is paid for again. Ctrl-C stops that, and --dry-run shows the cost."
        )
    _warn(stage, (caption for _, caption in build.run.stored.artifacts("caption", Caption)))


def with_flamingo(
    stage: Stage, model: MusicFlamingo, prompt: str, clips: dict[str, Clip], check: Callable[[], None]
) -> None:
    """For tracks by their ids. `check` runs before the model is loaded, if it has to be."""
    template = model.template(prompt, folder_hash(stage.run, model))

    def produce(asks: list[Ask]) -> AbstractContextManager[Results]:
        check()
        return captioning(stage.run, model, template, [(clips[ask.subject][0], ask.audio_seconds) for ask in asks])

    def ask(track_id: str, seconds: float) -> Ask:
        # The limit is in the key only where it cuts the track, so setting it keeps the captions of shorter ones.
        limit = {"seconds": model.max_seconds} if seconds > model.max_seconds else {}
        return Ask(track_id, {"audio": track_id, **limit}, read_caption, audio_seconds=min(seconds, model.max_seconds))

    asks = (ask(track_id, seconds) for track_id, (_, seconds) in clips.items())
    ask_locally(Ledger(stage, template, f"Music Flamingo ({template.model})", FREE), asks, produce)


def folder_hash(run: Run, model: Checkpoint) -> str:
    hashes = {}
    for file, found in examine(run, HASH_FILE, FileHash, model.files()).items():
        if isinstance(found, ItemError):
            raise InputError(f"{file}: {found}")
        hashes[file.name] = found.sha256
    return digest(hashes)


def _ask_server(track: Track, duration: float, max_seconds: float) -> Ask:
    # The limit is in the key only where it bites, so raising it repays only the tracks that were cut.
    seconds = max_seconds if duration > max_seconds else None
    return Ask(
        track.track_id,
        {"audio": track.track_id, "seconds": seconds},
        lambda response: Caption(caption=caption_text(reply_text(response)), heard_seconds=seconds),
        partial(_clip, track.path, max_seconds),
        audio_seconds=seconds or duration,
    )


def _clip(path: Path, seconds: float) -> list[dict[str, Any]]:
    return audio_part(as_wav(load(path)[: round(seconds * RATE)]))


def _warn(stage: Stage, captions: Iterable[Caption]) -> None:
    texts: Counter[int] = Counter()
    cropped = cut_off = 0
    for made in captions:
        texts[hash(made.caption)] += 1
        cropped += made.heard_seconds is not None
        cut_off += made.is_cut_off
    if shared := sum(count for count in texts.values() if count > 1):
        stage.warn(f"{shared} tracks share their caption with another track. Check that the captioner hears the audio.")
    if cropped:
        stage.warn(
            f"Tracks too long for the captioner, which heard only their start: {cropped} (captions.heard_seconds)."
        )
    if cut_off:
        stage.warn(f"Captions that reached max_new_tokens and end early: {cut_off} (captions.is_cut_off).")
