"""This module wraps the captioners for evaluations in which a text LLM answers from captions (the paper's Cap path).

A captioner is any that a build can use, Qwen2-Audio, or a user's class.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mtqa.context.audio_prompts import AudioPrompt
from mtqa.context.local_models import caption_locally
from mtqa.context.responders import AudioResponder
from mtqa.context.run import RunContext
from mtqa.errors import InputError
from mtqa.evaluation.benchmark import BenchmarkAudio
from mtqa.providers.local import local_model
from mtqa.rules.captions import CAPTIONER
from mtqa.rules.scales import SCALES
from mtqa.schemas.predictions import Hearing, Said
from mtqa.schemas.profile import LocalCaptioning
from mtqa.schemas.tracks import Caption

Captions = dict[str, tuple[str, Hearing | None]]  # by track name; a track whose caption failed is absent


@dataclass(frozen=True)
class Captioner:
    """A captioner describes each of a benchmark's tracks, for a text LLM to answer from."""

    maker: str
    caption: Callable[[RunContext, BenchmarkAudio, str], Captions]  # the string is the name of its stage
    responder: AudioResponder | None = None


def responder_captioner(responder: AudioResponder) -> Captioner:
    """Return a captioner that asks an audio model for each caption."""

    def caption(context: RunContext, audio: BenchmarkAudio, stage: str) -> Captions:
        clips = {name: responder.fit_clip(clip, 1) for name, clip in audio.clips.items()}
        try:
            responder.ask(context, stage, [AudioPrompt(name, {"": clip}) for name, clip in clips.items()])
        finally:
            responder.unload()
        made = context.run.stored.artifacts(stage, Said)
        return {name: (said.text, responder.hearing(clips[name])) for name, said in made}

    return Captioner(responder.maker, caption, responder)


def local_captioner(settings: LocalCaptioning) -> Captioner:
    """Return a captioner that runs a local model as a build's caption stage does, and so shares its cached captions."""
    model = local_model(settings)
    model.files()  # fail now if the checkpoint's folder is wrong

    def caption(context: RunContext, audio: BenchmarkAudio, stage: str) -> Captions:
        files = {clip.audio_id: (audio.tracks[name].path, clip.seconds) for name, clip in audio.clips.items()}
        with context.stage(stage, len(files)) as running:
            opposed = {clip.audio_id for clip in audio.clips.values() if clip.has_opposed_channels}
            caption_locally(running, model, context.prompt("caption"), files, model.check, opposed)
        return _captions_by_name(audio, context.made(stage, Caption))

    return Captioner(f"{model.NAME} ({settings.model})", caption)


def _measured_captions(_context: RunContext, audio: BenchmarkAudio, _stage: str) -> Captions:
    """Describe each track's mono mix, as the other captioners do, since they hear nothing else."""
    made = {}
    for name, found in audio.measurements.items():
        mix = found.model_copy(update={"loudness_lufs": SCALES["loudness"].heard(found)})
        made[audio.tracks[name].track_id] = CAPTIONER.call((mix, None))
    return _captions_by_name(audio, {track_id: Caption.model_validate(caption) for track_id, caption in made.items()})


def _dataset_captions(_context: RunContext, audio: BenchmarkAudio, _stage: str) -> Captions:
    if not audio.benchmark.source:
        raise InputError("--model library takes the captions of this workspace's dataset, and a file has none.")
    return _captions_by_name(audio, audio.benchmark.source.some("caption", Caption, audio.tracks))


def _captions_by_name(audio: BenchmarkAudio, captions: dict[str, Caption]) -> Captions:
    return {
        name: (made.caption, Hearing(heard=made.heard_seconds or clip.seconds, length=clip.seconds))
        for name, clip in audio.clips.items()
        if (made := captions.get(clip.audio_id))
    }


WITHOUT_A_MODEL = {
    "measured": Captioner(CAPTIONER.maker, _measured_captions),
    "library": Captioner("the dataset's own captions", _dataset_captions),
}
