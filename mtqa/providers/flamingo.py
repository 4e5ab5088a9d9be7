"""This module runs Music Flamingo through transformers and torchaudio."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mtqa.audio import decode
from mtqa.audio.decode import RATE, Samples
from mtqa.providers.local import LocalCaptioner
from mtqa.schemas.calls import Usage
from mtqa.schemas.profile import Flamingo
from mtqa.schemas.provider import Provider

# The processor cuts audio into windows of 30 s. A last window of up to 320 samples gives no audio token: alone, the
# clip raises IndexError, and in a batch it silently shifts the next clip's timestamps.
WINDOW_SAMPLES, FATAL_REMAINDER = 30 * RATE, 320
PREPARATION = {"rate": RATE, "channels": "mean", "resampler": "torchaudio", "trimmed_remainder": FATAL_REMAINDER}


class MusicFlamingo(LocalCaptioner):
    """Music Flamingo is the local model that captions tracks by default."""

    NAME, CLASS = "Music Flamingo", "MusicFlamingoForConditionalGeneration"
    MODEL_TYPES, PREPARATION = ("musicflamingo", "audioflamingo3"), PREPARATION
    ALTERNATIVES = "give captions in a manifest, or use another maker in the profile's [caption] section"
    MEMORY_ADVICE = "set a lower max_seconds in the profile's [caption] section"

    def prepare(self, path: Path) -> tuple[Samples, float | None]:
        import torch
        import torchaudio

        rate, max_seconds = decode.native_rate(path), min(self._processor.max_audio_len, self.max_seconds)
        samples = decode.load(path, rate)
        heard_seconds = max_seconds if len(samples) > max_seconds * rate else None
        start = torch.from_numpy(samples[: round(max_seconds * rate)])
        clip = torchaudio.functional.resample(start, rate, RATE).numpy()
        remainder = len(clip) % WINDOW_SAMPLES
        return clip[: len(clip) - remainder] if remainder <= FATAL_REMAINDER else clip, heard_seconds

    def generate(self, instructions: str, clips: Sequence[tuple[Samples, float | None]]) -> list[tuple[str, Usage]]:
        conversations = [
            [{"role": "user", "content": [{"type": "text", "text": instructions}, {"type": "audio", "audio": clip}]}]
            for clip, _ in clips
        ]

        def inputs() -> Any:
            return self._processor.apply_chat_template(
                conversations, tokenize=True, add_generation_prompt=True, return_dict=True
            )

        return self._respond(inputs, [{"heard_seconds": heard_seconds} for _, heard_seconds in clips])


PROVIDER = Provider("flamingo", MusicFlamingo, Flamingo)
