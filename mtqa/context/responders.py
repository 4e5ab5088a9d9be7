"""This module gets answers and captions from audio models: served ones, local ones and users' own classes."""

import json
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from mtqa.audio.decode import RATE, as_wav
from mtqa.context.audio_prompts import AudioPrompt, Clip
from mtqa.context.local_models import folder_hash
from mtqa.context.run import RunContext
from mtqa.engine.call_cache import CallCache, Request
from mtqa.engine.local import Results, in_batches, run_locally
from mtqa.errors import ItemError
from mtqa.providers.chat_bodies import AUDIO_PREPARATION
from mtqa.providers.local import LocalAudioModel, LocalCaptioner, Parts, local_model
from mtqa.providers.own_class import OwnModel
from mtqa.providers.served import ServedModel, served_model
from mtqa.replies.completions import answer_text, caption_text, reply_text, require_heard
from mtqa.schemas.calls import BadReplyError, Usage
from mtqa.schemas.models import AudioModel, OwnClass
from mtqa.schemas.predictions import Hearing, Said
from mtqa.schemas.prices import FREE
from mtqa.schemas.profile import Local, LocalCaptioning
from mtqa.schemas.relations import AUDIO_MARK

# These are for estimates, by the form of the answer. "" is a caption, and any other answer has 5.
REPLY_TOKENS = {"": 450, "sentence": 60, "ordering": 15}
MAX_SERVED_SECONDS = 420  # for all clips of a request: as WAV in base64 that is 18 MB, and Azure's limit is 20
PAUSE_SECONDS = 1  # between two clips that are joined into one


class AudioResponder(ABC):
    """A responder is a model that replies to prompts with audio."""

    maker: str
    servers: tuple[ServedModel, ...] = ()

    @abstractmethod
    def fit_clip(self, clip: Clip, clips: int) -> Clip:
        """Cut a clip to the length that the model accepts in a prompt with this number of clips."""

    @abstractmethod
    def ask(self, context: RunContext, stage: str, prompts: Sequence[AudioPrompt]) -> None:
        """Send prompts whose clips are already cut, and store each reply, or the failure to get one, under `stage`."""

    def hearing(self, clip: Clip) -> Hearing:
        """Return how much of a clip the model hears."""
        return clip.hearing

    def expect_tracks(self, tracks: int) -> None:  # noqa: B027
        """Prepare for questions on up to this many tracks, and raise InputError if the model cannot take them."""
        pass

    def check(self) -> None:  # noqa: B027
        """Raise InputError if the model runs on this machine, and cannot do so."""
        pass

    def unload(self) -> None:  # noqa: B027
        """Free the memory that the model holds, if any."""
        pass


def read_said(response: str) -> Said:
    """Read a served model's response as its answer.

    An empty reply, the model's own refusal and the start of a long reply all count as answers, because asking again
    would cost money and flatter the model. A server's error, a content filter's stop and a reply that was cut off
    before any answer are failures.
    """
    try:
        return Said(text=reply_text(response, may_be_cut_off=True).strip())
    except BadReplyError as fault:
        if fault.is_final or fault.status == "error":
            raise
        return Said(text="")


def _read_local(response: str) -> Said:
    return Said(text=answer_text(json.loads(response)["text"]).strip())


def _reader(read: Callable[[str], Said], prompt: AudioPrompt) -> Callable[[str], Said]:
    """Wrap a reply parser so that it rejects an empty caption, and a reply that says the model cannot hear the audio.

    The second is accepted if the model was given silence in place of the audio.
    """

    def read_heard(response: str) -> Said:
        said = read(response)
        if not prompt.kind:
            if not said.text:
                raise BadReplyError("the model wrote no caption")
            return Said(text=caption_text(said.text))
        if all(clip.path for clip in prompt.clips.values()):
            require_heard(said.text, is_final=True)
        return said

    return read_heard


def _parts(context: RunContext, prompt: AudioPrompt) -> list[str | Clip]:
    """Return a prompt's texts and clips, in the order in which the model gets them."""
    if not prompt.kind:
        return list(prompt.clips.values())
    labels, question = [f"{label}:" for label in prompt.clips], prompt.question
    if prompt.has_placeholders:
        *labels, question = question.split(AUDIO_MARK)
    labelled = zip(labels, prompt.clips.values(), strict=True)
    parts: list[str | Clip] = [part for label, clip in labelled for part in (label.strip(), clip) if part]
    form = " ".join(map(context.prompt, prompt.form_prompts or [f"form_{prompt.kind}"]))
    return [*parts, f"{question.strip()}\n{form}"]


def _content(parts: list[str | Clip]) -> Any:
    """Return the part of a cache key that identifies a prompt's texts and clips.

    For a caption it is the same as in a build, so that builds and evaluations share cached calls.
    """
    keyed = [part if isinstance(part, str) else part.key for part in parts]
    return keyed if len(keyed) > 1 else keyed[0]


def _instructions(context: RunContext, prompts: Sequence[AudioPrompt]) -> str:
    return context.prompt("answer" if prompts[0].kind else "caption")


def _seconds(prompt: AudioPrompt) -> float:
    return sum(clip.heard for clip in prompt.clips.values())


class ServedResponder(AudioResponder):
    """This responder calls an audio model behind a server."""

    def __init__(self, settings: AudioModel) -> None:
        self._settings, self._model = settings, served_model(settings)
        self.maker, self.servers = self._model.maker, (self._model,)

    def fit_clip(self, clip: Clip, clips: int) -> Clip:
        return clip.within(self._settings.max_seconds or MAX_SERVED_SECONDS / clips)

    def ask(self, context: RunContext, stage: str, prompts: Sequence[AudioPrompt]) -> None:
        encoded = lru_cache(maxsize=8)(Clip.audio_part)  # a pair's questions come together

        def attachment(parts: list[str | Clip]) -> list[dict[str, Any]]:
            return [{"type": "text", "text": part} if isinstance(part, str) else encoded(part)[0] for part in parts]

        def requests() -> Iterator[Request]:
            for prompt in prompts:
                parts = _parts(context, prompt)
                read = _reader(read_said, prompt)
                yield Request(prompt.subject, _content(parts), read, partial(attachment, parts), _seconds(prompt))

        template = self._model.template(_instructions(context, prompts), audio=AUDIO_PREPARATION)
        with context.stage(stage, len(prompts)) as running:
            context.ask(running, self._model, template, requests, reply_tokens(prompts))


def reply_tokens(prompts: Sequence[AudioPrompt]) -> int:
    """Return the expected mean length of the replies in tokens, for the estimate of cost."""
    return sum(REPLY_TOKENS.get(prompt.kind, 5) for prompt in prompts) // len(prompts)


class LocalResponder(AudioResponder):
    """This responder runs a checkpoint on this machine, and loads it only if an answer is not cached."""

    def __init__(self, settings: Local) -> None:
        self._model: LocalAudioModel = local_model(settings)
        self._is_loaded = False
        self.maker = f"{self._model.NAME} ({settings.model})"
        self._model.files()  # fail now if the checkpoint's folder is wrong

    def fit_clip(self, clip: Clip, clips: int) -> Clip:
        return clip.within(self._model.MAX_SECONDS)

    def ask(self, context: RunContext, stage: str, prompts: Sequence[AudioPrompt]) -> None:
        model, say = self._model, context.run.progress.say
        template = model.template(_instructions(context, prompts), folder_hash(context.run, model))
        parts = {prompt.subject: _parts(context, prompt) for prompt in prompts}

        def prepare(subject: str) -> Parts:
            return [part if isinstance(part, str) else part.samples() for part in parts[subject]]

        @contextmanager
        def produce(requests: list[Request]) -> Iterator[Results]:
            if not self._is_loaded:
                model.check()
                say(f"Loading {model.settings.model} on {model.device.name}.")
                model.load()
                self._is_loaded = True
            inputs = [(request.subject, 1.0) for request in requests]
            generate = partial(self._generate, template.instructions)
            yield in_batches(inputs, model.settings.batch_size, prepare, generate, say)

        requests = (Request(q.subject, _content(parts[q.subject]), _reader(_read_local, q)) for q in prompts)
        with context.stage(stage, len(prompts)) as running:
            run_locally(CallCache(running, template, self.maker, FREE), requests, produce)

    def check(self) -> None:
        self._model.check()

    def _generate(self, instructions: str, prompts: Sequence[Parts]) -> list[tuple[str, Usage]]:
        return self._model.generate(instructions, prompts)

    def unload(self) -> None:
        self._model.unload()
        self._is_loaded = False


class JoinedResponder(LocalResponder):
    """This responder runs a local captioner, which takes one clip, on a prompt's clips joined by pauses."""

    def __init__(self, settings: LocalCaptioning) -> None:
        super().__init__(settings)
        self._max_seconds = min(settings.max_seconds or MAX_SERVED_SECONDS, MAX_SERVED_SECONDS)

    def fit_clip(self, clip: Clip, clips: int) -> Clip:
        return clip.within(self._max_seconds / clips - PAUSE_SECONDS)

    def _generate(self, instructions: str, prompts: Sequence[Parts]) -> list[tuple[str, Usage]]:
        model, replies = cast(LocalCaptioner, self._model), []
        for *labelled, question in prompts:
            clips, places, start = [], [], 0.0
            for label, clip in zip(labelled[::2], labelled[1::2], strict=True):
                clips += [clip, np.zeros(PAUSE_SECONDS * RATE, np.float32)]
                places.append(f"{label} from {start:.0f} s to {start + len(clip) / RATE:.0f} s of the recording.")
                start += len(clip) / RATE + PAUSE_SECONDS
            # A space after "<" keeps a question's text from forming one of the model's special tokens.
            text = "\n".join([instructions, *places, str(question).replace("<", "< ")])
            with tempfile.TemporaryDirectory(prefix="mtqa-clips-") as folder:
                (file := Path(folder, "joined.wav")).write_bytes(as_wav(np.concatenate(clips[:-1])))
                replies += model.generate(text, [model.prepare(file)])
        return replies


class ClassResponder(AudioResponder):
    """This responder calls a method of a user's own class with the paths of audio files."""

    def __init__(self, settings: OwnClass, method: str) -> None:
        self._model = OwnModel(settings, method)
        self.maker = self._model.name

    def fit_clip(self, clip: Clip, clips: int) -> Clip:
        return clip

    def expect_tracks(self, tracks: int) -> None:
        self._model.expect_tracks(tracks)

    def hearing(self, clip: Clip) -> Hearing:
        """Return how much of a clip the user's class hears, by its declared limit, as it cuts the files itself."""
        return clip.within(self._model.own_limit).hearing

    def ask(self, context: RunContext, stage: str, prompts: Sequence[AudioPrompt]) -> None:
        by_subject = {prompt.subject: prompt for prompt in prompts}

        def answer(call: Callable[..., Any], prompt: AudioPrompt) -> Any:
            with tempfile.TemporaryDirectory(prefix="mtqa-clips-") as folder:
                try:
                    files = [str(clip.file_in(Path(folder))) for clip in prompt.clips.values()]
                except ItemError as error:
                    return error
                if self._model.takes_a_list:
                    return call(files, prompt.question, prompt.kind)
                return call(*files, prompt.question, prompt.kind) if prompt.kind else call(*files)

        @contextmanager
        def produce(requests: list[Request]) -> Iterator[Results]:
            with self._model.calling() as call:
                yield enumerate(answer(call, by_subject[request.subject]) for request in requests)

        def content(prompt: AudioPrompt) -> Any:
            return [*(clip.key | {"name": clip.name} for clip in prompt.clips.values()), prompt.question, prompt.kind]

        requests = (Request(prompt.subject, content(prompt), _reader(_read_local, prompt)) for prompt in prompts)
        with context.stage(stage, len(prompts)) as running:
            run_locally(CallCache(running, self._model.template(), self.maker, FREE), requests, produce)

    def unload(self) -> None:
        self._model.unload()


def responder_for(settings: AudioModel | Local | OwnClass, method: str = "predict_multi") -> AudioResponder:
    """Return the responder for an audio model's settings. A user's own class is called through its `method`."""
    if isinstance(settings, OwnClass):
        return ClassResponder(settings, method)
    if isinstance(settings, LocalCaptioning):
        return JoinedResponder(settings)
    return LocalResponder(settings) if isinstance(settings, Local) else ServedResponder(settings)
