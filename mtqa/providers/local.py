"""This module defines the local models that write text: one kind captions a track, and one answers questions."""

import gc
import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from mtqa.audio.decode import Samples
from mtqa.providers import devices
from mtqa.providers.checkpoint import Checkpoint, quietly
from mtqa.replies.completions import answer_text, caption_text
from mtqa.schemas.calls import BadReplyError, Template, Usage
from mtqa.schemas.profile import Local, LocalCaptioning
from mtqa.schemas.provider import provider_named
from mtqa.schemas.tracks import Caption

Parts = list[str | Samples]  # one prompt's texts and clips, in order


class LocalGenerator(Checkpoint):
    """This is the base of the local models that write text. It runs them, and gives their part of the cache key."""

    MEMORY_ADVICE: ClassVar[str] = "lower --max-seconds"  # advice for when a long clip does not fit in memory
    PREPARATION: ClassVar[dict[str, Any]]  # how the audio is prepared, which is part of the cache key

    settings: Local

    def __init__(self, settings: Local) -> None:
        super().__init__(settings)
        # This is part of the cache key, so that two providers of one checkpoint never share replies. The keys of the
        # first two were released without their makers' names.
        is_released = settings.maker in ("flamingo", "qwen2-audio")
        self.provider = "transformers" if is_released else f"transformers ({settings.maker})"

    def template(self, instructions: str, folder_hash: str) -> Template:
        """Return the part of the cache key that all the model's calls share: checkpoint, parameters and prompt.

        A checkpoint folder is identified by its content, so that it can move but cannot change unnoticed.
        """
        parameters: dict[str, Any] = {"max_new_tokens": self.settings.max_new_tokens, "do_sample": False}
        if self.settings.dtype != "auto":
            parameters["dtype"] = self.settings.dtype
        return Template(
            provider=self.provider,
            model=f"checkpoint {folder_hash[:16]}" if self.folder else self.settings.model,
            revision=None if self.folder else self.settings.revision,
            parameters=parameters,
            instructions=instructions,
            audio=self.PREPARATION,
        )

    def _respond(self, prepared: Callable[[], Any], notes: Sequence[dict[str, Any]]) -> list[tuple[str, Usage]]:
        """Run the model on a batch, and return each prompt's JSON response and token counts.

        `notes` holds further fields for each response. Raises MemoryError if the batch does not fit.
        """
        try:
            return self._generate(prepared(), notes)
        except (RuntimeError, MemoryError) as error:
            if not devices.is_out_of_memory(error):
                raise
        gc.collect()  # This is outside the handler, whose traceback holds the tensors.
        self.device.free_cache()
        raise MemoryError(
            f"out of memory on {self.device.name}, even with one item at a time; "
            f"use a larger device, or {self.MEMORY_ADVICE}"
        )

    def _generate(self, inputs: Any, notes: Sequence[dict[str, Any]]) -> list[tuple[str, Usage]]:
        import torch

        inputs = inputs.to(self._model.device, dtype=self._model.dtype)
        with torch.inference_mode(), quietly():
            # Without the cache, the audio encoder may run again for every token.
            output = self._model.generate(
                **inputs, max_new_tokens=self.settings.max_new_tokens, do_sample=False, use_cache=True
            )
        end_tokens = self._model.generation_config.eos_token_id
        end_tokens = set(end_tokens) if isinstance(end_tokens, list) else {end_tokens}
        rows = output[:, inputs["input_ids"].shape[1] :].tolist()
        replies = []
        for tokens, mask, note in zip(rows, inputs["attention_mask"], notes, strict=True):
            length = next((place for place, token in enumerate(tokens) if token in end_tokens), len(tokens))
            response = {
                "text": self._processor.tokenizer.decode(tokens[:length], skip_special_tokens=True),
                "is_cut_off": length == len(tokens),
                **note,
                "commit": self._commit,
                "dtype": str(self._model.dtype),
            }
            replies.append((json.dumps(response), Usage(input_tokens=int(mask.sum()), output_tokens=length)))
        return replies


class LocalCaptioner(LocalGenerator, ABC):
    """This model captions one track at a time, for a build or an evaluation in which an LLM answers from captions."""

    settings: LocalCaptioning

    @property
    def max_seconds(self) -> float:
        return self.settings.max_seconds or math.inf

    @abstractmethod
    def prepare(self, path: Path) -> tuple[Samples, float | None]:
        """Return a file's audio as the model takes it, with the seconds kept if it was cut short, or else None."""

    @abstractmethod
    def generate(self, instructions: str, clips: Sequence[tuple[Samples, float | None]]) -> list[tuple[str, Usage]]:
        """Return one raw response for each prepared clip. Raises MemoryError if the batch does not fit."""


class LocalAudioModel(LocalGenerator, ABC):
    """This is a model under evaluation that takes several clips and a question in one prompt."""

    MAX_SECONDS: ClassVar[float]  # the longest clip that the model takes

    @abstractmethod
    def generate(self, instructions: str, prompts: Sequence[Parts]) -> list[tuple[str, Usage]]:
        """Return one raw response for each prompt. Raises MemoryError if the batch does not fit."""


def local_model(settings: Local) -> Any:
    """Return the local model that the settings name: a LocalCaptioner for captioning, or else a LocalAudioModel."""
    return provider_named(settings.maker).model(settings)


def read_caption(response: str) -> Caption:
    """Read a caption from a local model's raw response.

    A caption that reached the token limit is cut at its last full sentence, since a retry would end the same way.
    """
    reply = json.loads(response)
    text = caption_text(answer_text(reply["text"]))
    if reply["is_cut_off"] and (whole := re.match(r".*[.!?](?=\s)", text, re.DOTALL)):
        text = whole[0]
    if not text:
        raise BadReplyError("the model wrote only thinking" if reply["text"].strip() else "the model wrote no caption")
    return Caption(caption=text, heard_seconds=reply["heard_seconds"], is_cut_off=reply["is_cut_off"])
