"""Qwen2-Audio, through transformers. It takes several clips in one prompt."""

from collections.abc import Sequence
from typing import Any

from mtqa.audio.decode import RATE, Samples
from mtqa.providers.checkpoint import Checkpoint
from mtqa.schemas.calls import Usage

MOST_SECONDS = 30  # of each clip: its processor drops the rest without a word

Parts = list[str | Samples]


class Qwen2Audio(Checkpoint):
    NAME, CLASS, MODEL_TYPES = "Qwen2-Audio", "Qwen2AudioForConditionalGeneration", ("qwen2_audio",)
    OTHER_WAYS = "serve the model elsewhere and name it as openai:MODEL"
    PREPARATION = {"rate": RATE, "channels": "mean"}  # noqa: RUF012

    def generate(self, instructions: str, prompts: Sequence[Parts]) -> list[tuple[str, Usage]]:
        """One raw response per prompt. Raises MemoryError if the batch does not fit."""
        clips = [part for parts in prompts for part in parts if not isinstance(part, str)]
        assert all(len(clip) <= MOST_SECONDS * RATE for clip in clips)
        conversations = [[{"role": "user", "content": list(map(_part, [instructions, *parts]))}] for parts in prompts]

        def inputs() -> Any:
            texts = self._processor.apply_chat_template(conversations, add_generation_prompt=True, tokenize=False)
            self._processor.tokenizer.padding_side = "left"  # or the shorter prompts go on from their padding
            return self._processor(text=texts, audio=clips, sampling_rate=RATE, padding=True, return_tensors="pt")

        return self._decoded(inputs, [{}] * len(prompts))


def _part(part: str | Samples) -> dict[str, str]:
    """A question cannot spell one of the model's own marks."""
    if isinstance(part, str):
        return {"type": "text", "text": f"{part.replace('<|', '< |')}\n"}
    return {"type": "audio", "audio": ""}
