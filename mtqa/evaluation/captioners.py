"""The captioners of the Cap path: any of stage 1, Qwen2-Audio, or a user's class."""

from collections.abc import Callable
from dataclasses import dataclass

from mtqa.context.local_models import with_flamingo
from mtqa.context.run import RunContext
from mtqa.errors import InputError
from mtqa.evaluation.audio_models import Listener
from mtqa.evaluation.benchmark import Exam
from mtqa.evaluation.clips import Query
from mtqa.providers.flamingo import MusicFlamingo
from mtqa.rules.captions import CAPTIONER
from mtqa.schemas.predictions import Hearing, Said
from mtqa.schemas.profile import Flamingo
from mtqa.schemas.summary import title
from mtqa.schemas.tracks import Caption

Captions = dict[str, tuple[str, Hearing | None]]  # by the track's name; one that failed has none


@dataclass(frozen=True)
class Captioner:
    maker: str
    caption: Callable[[RunContext, Exam, str], Captions]  # under the name of a stage
    listener: Listener | None = None


def by_listener(listener: Listener) -> Captioner:
    def caption(context: RunContext, exam: Exam, stage: str) -> Captions:
        clips = {name: listener.fitted(clip, 1) for name, clip in exam.clips.items()}
        try:
            listener.ask(context, stage, [Query(name, {"": clip}) for name, clip in clips.items()])
        finally:
            listener.unload()
        made = context.run.stored.artifacts(stage, Said)
        return {name: (said.text, listener.hearing(clips[name])) for name, said in made}

    return Captioner(listener.maker, caption, listener)


def by_flamingo(settings: Flamingo) -> Captioner:
    model = MusicFlamingo(settings)
    model.files()  # a wrong folder shows at once

    def caption(context: RunContext, exam: Exam, stage: str) -> Captions:
        files = {clip.audio_id: (exam.tracks[name].path, clip.seconds) for name, clip in exam.clips.items()}
        with context.run.stage(stage, title(stage), len(files)) as running:
            with_flamingo(running, model, context.prompt("caption"), files, model.check)
        return _by_name(exam, dict(context.run.stored.artifacts(stage, Caption)))

    return Captioner(f"Music Flamingo ({settings.model})", caption)


def _measured(_context: RunContext, exam: Exam, _stage: str) -> Captions:
    made = {exam.tracks[name].track_id: CAPTIONER.call((found, None)) for name, found in exam.measurements.items()}
    return _by_name(exam, {track_id: Caption.model_validate(caption) for track_id, caption in made.items()})


def _datasets_own(_context: RunContext, exam: Exam, _stage: str) -> Captions:
    if not exam.paper.source:
        raise InputError("--model library takes the captions of this workspace's dataset, and a file has none.")
    return _by_name(exam, exam.paper.source.some("caption", Caption, exam.tracks))


def _by_name(exam: Exam, captions: dict[str, Caption]) -> Captions:
    return {
        name: (made.caption, Hearing(heard=made.heard_seconds or clip.seconds, length=clip.seconds))
        for name, clip in exam.clips.items()
        if (made := captions.get(clip.audio_id))
    }


WITHOUT_A_MODEL = {
    "measured": Captioner(CAPTIONER.maker, _measured),
    "library": Captioner("the dataset's own captions", _datasets_own),
}
