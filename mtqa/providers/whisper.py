"""This module transcribes a few windows of a track with Whisper, through transformers."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mtqa.audio.decode import RATE, Samples
from mtqa.audio.windows import load_windows, window_starts
from mtqa.errors import InputError
from mtqa.providers.ear_model import EarModel
from mtqa.schemas.observations import Transcript, Window

WINDOWS, WINDOW_SECONDS = 3, 30
# These bound a track's time. A rap has more tokens, and loses the last words of each window.
MAX_WINDOW_TOKENS, MAX_TRACK_TOKENS = 64, 150
MAX_COMPRESSION = 2.4  # Whisper's own sign of a transcript that has got stuck in a loop
MIN_LANGUAGE_PROBABILITY = 0.005  # less likely languages are not stored


def is_repeating(text: str) -> bool:
    """Return whether a transcript says the same thing over and over, as Whisper's does on much music without words."""
    return len(data := text.encode()) >= MAX_COMPRESSION * len(zlib.compress(data))


class Whisper(EarModel):
    """Whisper names the language of each window, and writes down the words that it hears in that language."""

    NAME, CLASS, MODEL_TYPES = "Whisper", "WhisperForConditionalGeneration", ("whisper",)
    AUTO_MODEL = "AutoModelForSpeechSeq2Seq"
    ALTERNATIVES = "take [checks.singing] out of the profile"
    VERSION = 1

    def check(self) -> None:
        super().check()
        import transformers

        settings = self._from_checkpoint(transformers.GenerationConfig)
        if not getattr(settings, "lang_to_id", None):
            raise InputError(
                f"{self.settings.model} knows only one language, so it cannot tell which is sung. "
                "Use a multilingual checkpoint, such as openai/whisper-base."
            )

    def load(self) -> None:
        super().load()
        import torch

        # The decoder multiplies one vector at a time. A CPU does that faster with weights stored by column.
        for layer in (*self._model.get_decoder().modules(), self._model.get_output_embeddings()):
            if self.device.name == "cpu" and isinstance(layer, torch.nn.Linear):
                layer.weight = torch.nn.Parameter(layer.weight.detach().T.contiguous().T, requires_grad=False)

    def listen(self, path: Path, duration: float) -> Transcript:
        import torch

        starts = window_starts(duration, WINDOW_SECONDS, WINDOWS)
        clips = load_windows(path, starts, min(WINDOW_SECONDS, duration / len(starts)))
        # On a CPU, one window at a time is faster than a batch, whose rows all run as long as the longest.
        windows, tokens_left = [], MAX_TRACK_TOKENS
        with torch.inference_mode(), _one_thread():
            for start, clip in zip(starts, clips, strict=False):
                window, tokens = self._decode(start, self._encode(clip), min(MAX_WINDOW_TOKENS, tokens_left))
                windows.append(window)
                tokens_left -= tokens
        return Transcript(windows=windows)

    def _encode(self, clip: Samples) -> Any:
        features = self._processor.feature_extractor(clip, sampling_rate=RATE, return_tensors="pt").input_features
        return self._model.get_encoder()(features.to(self._model.device, self._model.dtype))

    def _decode(self, start: float, encoded: Any, max_tokens: int) -> tuple[Window, int]:
        """Find a window's language, and decode its words greedily. Return also how many tokens they took.

        `generate` gives neither the languages' probabilities nor the text's, so the decoder is stepped here.
        """
        import torch

        model, settings, cache = self._model, self._model.generation_config, None

        def next_logits(*tokens: int) -> Any:
            nonlocal cache
            given = torch.tensor([tokens], device=model.device)
            output = model(encoder_outputs=encoded, decoder_input_ids=given, cache=cache, use_cache=True)
            cache = output.cache
            return output.logits[0, -1].float()

        chances = next_logits(settings.decoder_start_token_id)[list(settings.lang_to_id.values())].softmax(-1)
        languages = dict(zip(settings.lang_to_id, chances.tolist(), strict=True))
        language = settings.lang_to_id[max(languages, key=languages.__getitem__)]
        logits = next_logits(language, settings.task_to_id["transcribe"], settings.no_timestamps_token_id)
        logits[settings.begin_suppress_tokens or []] = -torch.inf
        tokenizer = self._processor.tokenizer
        end, tokens, total = tokenizer.eos_token_id, [], 0.0
        while True:
            logits[end + 1 :] = -torch.inf  # these are the tokens for languages, tasks and times
            logits[settings.suppress_tokens or []] = -torch.inf
            score, token = logits.log_softmax(-1).max(-1)
            tokens.append(int(token))
            total += float(score)
            text = tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()
            if tokens[-1] == end or len(tokens) >= max_tokens or is_repeating(text):
                break
            logits = next_logits(tokens[-1])
        window = Window(
            start=round(start, 1),
            text=text,
            log_probability=round(total / len(tokens), 3),
            languages={
                name.strip("<|>"): round(p, 3) for name, p in languages.items() if p >= MIN_LANGUAGE_PROBABILITY
            },
        )
        return window, len(tokens)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Run torch on one thread. Whisper's steps are small, so a second thread adds much cost and little speed."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
