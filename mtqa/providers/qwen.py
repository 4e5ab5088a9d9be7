"""This module runs Qwen2-Audio through transformers."""

from collections.abc import Sequence
from typing import Any

from mtqa.audio.decode import RATE, Samples
from mtqa.providers.local import LocalAudioModel, Parts
from mtqa.schemas import models
from mtqa.schemas.calls import Usage
from mtqa.schemas.provider import Provider


class Qwen2Audio(LocalAudioModel):
    """Qwen2-Audio is a local model that takes several clips in one prompt."""

    NAME, CLASS, MODEL_TYPES = "Qwen2-Audio", "Qwen2AudioForConditionalGeneration", ("qwen2_audio",)
    MAX_SECONDS = 30  # Its processor drops the rest of a clip without a warning.
    ALTERNATIVES = "serve the model elsewhere and name it as openai:MODEL"
    PREPARATION = {"rate": RATE, "channels": "mean"}  # noqa: RUF012

    def generate(self, instructions: str, prompts: Sequence[Parts]) -> list[tuple[str, Usage]]:
        clips = [part for parts in prompts for part in parts if not isinstance(part, str)]
        assert all(len(clip) <= self.MAX_SECONDS * RATE for clip in clips)
        conversations = [[{"role": "user", "content": list(map(_part, [instructions, *parts]))}] for parts in prompts]

        def inputs() -> Any:
            texts = self._processor.apply_chat_template(conversations, add_generation_prompt=True, tokenize=False)
            self._processor.tokenizer.padding_side = "left"  # Otherwise shorter prompts would continue from padding.
            return self._processor(text=texts, audio=clips, sampling_rate=RATE, padding=True, return_tensors="pt")

        return self._respond(inputs, [{}] * len(prompts))


def _part(part: str | Samples) -> dict[str, str]:
    """Return a text or a clip as part of a message. Text is escaped, so that it cannot form a special token."""
    if isinstance(part, str):
        return {"type": "text", "text": f"{part.replace('<|', '< |')}\n"}
    return {"type": "audio", "audio": ""}


PROVIDER = Provider("qwen2-audio", Qwen2Audio, models.Qwen2Audio)
