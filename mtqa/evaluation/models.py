"""This module defines the kinds of model under test: audio models, captioners with a text LLM, and baselines.

The paper calls the first two the Multi and Cap paths.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from mtqa.context import responders
from mtqa.context.audio_prompts import AudioPrompt
from mtqa.context.estimate import CAPTION_CHARACTERS
from mtqa.context.responders import AudioResponder
from mtqa.context.run import RunContext
from mtqa.engine.call_cache import Request
from mtqa.engine.requests import as_data
from mtqa.errors import InputError
from mtqa.evaluation import captioners
from mtqa.evaluation.baselines import Baselines, as_reply
from mtqa.evaluation.benchmark import BenchmarkAudio
from mtqa.evaluation.captioners import Captioner, Captions
from mtqa.providers.served import ServedModel
from mtqa.schemas import models
from mtqa.schemas.benchmark import Item
from mtqa.schemas.predictions import FAILED, Hearing, Prediction, Said
from mtqa.schemas.profile import LocalCaptioning

COMPARATOR_TOKENS = 25  # of a reply, on average


class TestedModel(ABC):
    """A tested model is anything that answers a benchmark's questions and gets a row on the leaderboard."""

    path: str
    needs_audio = True
    servers: tuple[ServedModel, ...] = ()

    def __init__(self, name: str, maker: str) -> None:
        self.name, self.maker, self.notes = name, maker, list[str]()

    @abstractmethod
    def answer(
        self, context: RunContext, audio: BenchmarkAudio, stage: str, items: Sequence[Item], is_silent: bool
    ) -> list[Prediction]:
        """Return the model's answer to each question.

        A dry run gives a placeholder of the usual length for each answer that is not cached.
        """

    def expect_tracks(self, tracks: int) -> None:  # noqa: B027
        """Prepare for questions on up to this many tracks, and raise InputError if the model cannot take them."""
        pass

    def unload(self) -> None:  # noqa: B027
        """Free the memory that the model holds, if any."""
        pass


def _texts(context: RunContext, stage: str, items: Sequence[Item]) -> Iterator[str]:
    """Yield a model's stored answer to each question, or a marker if it failed, or a placeholder in a dry run."""
    said, deferred = context.made(stage, Said), context.run.backlogs[stage].subjects
    failed = {problem.subject for problem in context.run.stored.notes("problem") if problem.stage == stage}
    for item in items:
        if item.item_id in deferred:
            yield f"{stage} {item.answer}"
        elif item.item_id in said:
            yield said[item.item_id].text
        else:  # predictions are published, so the cause, which may name a path or an account, stays in the store
            yield f"{FAILED} {'no answer' if item.item_id in failed else 'no caption'}>"


def _labels(item: Item) -> Sequence[str]:
    if item.clips:
        return list(map(str, range(len(item.clips))))
    if item.is_by_name:
        return [f"{side} ({name})" for side, name in zip(item.labels, item.heard, strict=True)]
    return item.labels


class MultiPath(TestedModel):
    """On the Multi path, an audio model hears all clips of a question and answers it."""

    path = "Multi"

    def __init__(self, name: str, responder: AudioResponder) -> None:
        super().__init__(name, responder.maker)
        self._responder, self.servers = responder, responder.servers

    def answer(
        self, context: RunContext, audio: BenchmarkAudio, stage: str, items: Sequence[Item], is_silent: bool
    ) -> list[Prediction]:
        if isinstance(self._responder, responders.ClassResponder) and audio.benchmark.source:
            items = [item.as_official() for item in items]  # only the question tells a class which clip is which
        responder, prompts = self._responder, []
        for item in items:
            labels = _labels(item)
            clips = [c.silenced() if is_silent else responder.fit_clip(c, len(labels)) for c in audio.clips_of(item)]
            prompts.append(AudioPrompt.asking(item, dict(zip(labels, clips, strict=True))))
        responder.ask(context, stage, prompts)
        hearings = ([] if is_silent else list(map(responder.hearing, prompt.clips.values())) for prompt in prompts)
        answers = zip(items, _texts(context, stage, items), hearings, strict=True)
        return [Prediction(item=item, text=text, hearings=heard) for item, text, heard in answers]

    def expect_tracks(self, tracks: int) -> None:
        self._responder.expect_tracks(tracks)

    def unload(self) -> None:
        self._responder.unload()


class CapPath(TestedModel):
    """On the Cap path, each track is captioned, and a text LLM (the comparator) answers from the captions."""

    path = "Cap"

    def __init__(self, name: str, captioner: Captioner, comparator: ServedModel) -> None:
        super().__init__(name, f"{captioner.maker}, and then {comparator.maker}")
        self._captioner, self._comparator = captioner, comparator
        self._captions: Captions | None = None
        self.servers = (*(captioner.responder.servers if captioner.responder else ()), comparator)

    def answer(
        self, context: RunContext, audio: BenchmarkAudio, stage: str, items: Sequence[Item], is_silent: bool
    ) -> list[Prediction]:
        captions: Captions = dict.fromkeys(audio.clips, ("", None)) if is_silent else self._caption_all(context, audio)
        ready = [item for item in items if all(name in captions for name in item.heard)]

        def requests() -> Iterator[Request]:
            for item in ready:
                is_by_name = item.is_by_name
                tracks = {
                    side.lower().replace(" ", "_"): {"caption": captions[name][0]}
                    | ({"name": name} if is_by_name else {})
                    for side, name in zip(item.labels, item.heard, strict=True)
                }
                data = {
                    **tracks,
                    "question": item.shown_question,
                    "form": " ".join(map(context.prompt, item.form_prompts)),
                }
                yield Request(item.item_id, as_data(data), responders.read_said)

        prompts = ["comparator", *["comparator_group"] * (audio.benchmark.tracks > 2)]
        template = self._comparator.template("\n\n".join(map(context.prompt, prompts)))
        with context.stage(stage, len(ready)) as running:
            context.ask(running, self._comparator, template, requests, COMPARATOR_TOKENS)
        return [
            Prediction(item=item, text=text, hearings=_hearings(captions, item))
            for item, text in zip(items, _texts(context, stage, items), strict=True)
        ]

    def _caption_all(self, context: RunContext, audio: BenchmarkAudio) -> Captions:
        """Caption the tracks once. A dry run gives placeholders for the captions that are not cached."""
        if self._captions is None:
            made = self._captioner.caption(context, audio, stage := f"describe {self.name}")
            deferred = context.run.backlogs[stage].subjects
            missing = (name for name, clip in audio.clips.items() if {name, clip.audio_id} & deferred)
            self._captions = made | {name: (f"{stage} {name}".ljust(CAPTION_CHARACTERS), None) for name in missing}
        return self._captions


def _hearings(captions: Captions, item: Item) -> list[Hearing]:
    found = [hearing for name in item.heard if name in captions and (hearing := captions[name][1])]
    return found if len(found) == len(item.heard) else []


class Baseline(TestedModel):
    """A baseline answers by a rule: at random, with the majority answer, or from the measurements."""

    path = "baseline"

    def __init__(self, name: str, rule: str, seed: int) -> None:
        super().__init__(name, f"rules: {rule}")
        self._rule, self._seed, self.needs_audio = rule, seed, rule == "measured"

    def answer(
        self, context: RunContext, audio: BenchmarkAudio, stage: str, items: Sequence[Item], is_silent: bool
    ) -> list[Prediction]:
        rules, found, guesses = Baselines(audio.items, self._seed), [], 0
        measured = audio.measurements if self.needs_audio and not is_silent else {}
        for item in items:
            text = rules.majority(item) if self._rule == "majority" else None
            if measured:
                text = rules.measured(item, list(map(measured.get, item.heard)))
                guesses += text is None
            clips = audio.clips_of(item) if measured else ()
            hearings = [Hearing(heard=clip.seconds, length=clip.seconds) for clip in clips]
            found.append(Prediction(item=item, text=as_reply(item, text or rules.random(item)), hearings=hearings))
        source, needs_note = audio.benchmark.source, measured and not self.notes
        if needs_note and guesses:
            self.notes.append(f"It guessed at {guesses:,} of {len(items):,} questions, which no measurement settles.")
        elif needs_note and source and source.profile.compare.maker == "rules":
            self.notes.append("These questions were written from the same measurements, so it is their ceiling.")
        return found


def tested_model(
    spec: str, comparator: ServedModel | None, seed: int, max_seconds: float | None, method: str
) -> TestedModel:
    """Return the model that a --model value names.

    With a `comparator` (a text LLM), the named model only captions the tracks, and the LLM answers from the captions.
    Without one, a user's class answers through its `method`.
    """
    settings = models.tested_model(spec)
    name = Path(spec).stem if spec.lower().endswith(".toml") else models.short_name(settings)
    if max_seconds and settings.maker in captioners.WITHOUT_A_MODEL:
        raise InputError(f"{spec} always uses whole tracks. Leave out --max-seconds.")
    if max_seconds and isinstance(settings, LocalCaptioning):
        settings = settings.model_copy(update={"max_seconds": min(max_seconds, settings.max_seconds or max_seconds)})
    name += f", {max_seconds:g} s" if max_seconds and not isinstance(settings, models.Rule) else ""
    on_cap = partial(CapPath, f"{name} + {comparator.settings.model if comparator else ''}")
    if isinstance(settings, models.Rule | LocalCaptioning):
        if comparator and isinstance(settings, LocalCaptioning):
            return on_cap(captioners.local_captioner(settings), comparator)
        if comparator and settings.maker in captioners.WITHOUT_A_MODEL:
            return on_cap(captioners.WITHOUT_A_MODEL[settings.maker], comparator)
        if settings.maker not in models.BASELINES:
            raise InputError(f"{spec} only gives captions. Add --comparator MODEL, a text LLM that answers from them.")
        return Baseline(name, settings.maker, seed)
    responder = responders.responder_for(settings, "caption" if comparator else method)
    return on_cap(captioners.responder_captioner(responder), comparator) if comparator else MultiPath(name, responder)
