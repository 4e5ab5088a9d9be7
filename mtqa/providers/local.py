"""This module defines the two kinds of local model: one captions a track, and one answers questions about clips."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from mtqa.audio.decode import Samples
from mtqa.providers.checkpoint import Checkpoint
from mtqa.replies.completions import answer_text, caption_text
from mtqa.schemas.calls import BadReplyError, Usage
from mtqa.schemas.profile import Local, LocalCaptioning
from mtqa.schemas.provider import provider_named
from mtqa.schemas.tracks import Caption

Parts = list[str | Samples]  # one prompt's texts and clips, in order


class LocalCaptioner(Checkpoint, ABC):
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


class LocalAudioModel(Checkpoint, ABC):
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
