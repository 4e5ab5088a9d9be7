"""Music Flamingo, through transformers and torchaudio."""

import gc
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from mtqa.audio import decode
from mtqa.audio.decode import RATE, Samples
from mtqa.errors import InputError
from mtqa.providers import devices
from mtqa.schemas.calls import BadReplyError, Template, Usage
from mtqa.schemas.profile import Flamingo
from mtqa.schemas.tracks import Caption

MODEL_TYPES = ("musicflamingo", "audioflamingo3")
# The processor cuts audio into windows of 30 s. A last window of up to 320 samples gives no audio token: alone, the
# clip raises IndexError, and in a batch it silently shifts the next clip's timestamps.
WINDOW_SAMPLES, FATAL_REMAINDER = 30 * RATE, 320
PREPARATION = {"rate": RATE, "channels": "mean", "resampler": "torchaudio", "trimmed_remainder": FATAL_REMAINDER}
CHECKPOINT_FILES = (".safetensors", ".bin", ".json", ".jinja", ".txt")
OTHER_CAPTIONS = "give captions in a manifest, or use another maker in the profile's [caption] section"


class MusicFlamingo:
    PROVIDER = "transformers"

    def __init__(self, settings: Flamingo) -> None:
        self.settings = settings
        self.folder = Path(settings.model) if Path(settings.model).is_absolute() else None
        self._model: Any = None

    def files(self) -> list[Path]:
        """Those of a checkpoint folder that decide what the model says."""
        if not self.folder:
            return []
        if not (self.folder / "config.json").is_file():
            raise InputError(f"{self.folder}: no checkpoint here (config.json is missing). Mend the profile's model.")
        return sorted(file for file in self.folder.iterdir() if file.suffix in CHECKPOINT_FILES)

    def template(self, instructions: str, folder_hash: str) -> Template:
        """A folder is known by its content, so that it can move and cannot change unnoticed."""
        parameters: dict[str, Any] = {"max_new_tokens": self.settings.max_new_tokens, "do_sample": False}
        if self.settings.dtype != "auto":
            parameters["dtype"] = self.settings.dtype
        return Template(
            provider=self.PROVIDER,
            model=f"checkpoint {folder_hash[:16]}" if self.folder else self.settings.model,
            revision=None if self.folder else self.settings.revision,
            parameters=parameters,
            instructions=instructions,
            audio=PREPARATION,
        )

    def check(self) -> None:
        """Find out whether the model can run here, without loading its weights."""
        _require_the_extra()
        import torch
        import transformers

        if self.folder and not any(file.suffix in (".safetensors", ".bin") for file in self.files()):
            raise InputError(f"{self.folder}: the checkpoint has no weights (*.safetensors). Download it again.")
        config = self._from_checkpoint(transformers.AutoConfig)
        if config.model_type not in MODEL_TYPES:
            raise InputError(f"{self.settings.model} is a {config.model_type} model, not Music Flamingo.")
        with torch.device("meta"):
            weights = transformers.AutoModelForSeq2SeqLM.from_config(config).num_parameters()
        self.device.require_room(self.settings.model, weights, OTHER_CAPTIONS)

    @cached_property
    def device(self) -> devices.Device:
        return devices.choose(self.settings.device, self.settings.dtype)

    def load(self) -> None:
        import transformers

        self._processor = self._from_checkpoint(transformers.AutoProcessor)
        with _quietly():
            model, found = self._from_checkpoint(
                transformers.AutoModelForSeq2SeqLM,
                dtype=self.device.dtype,
                device_map=self.device.name,
                output_loading_info=True,
            )
        if missing := sorted(found["missing_keys"]):  # transformers would fill them with noise and go on
            raise InputError(
                f"{self.settings.model}: the checkpoint lacks {len(missing)} weights, such as {missing[0]}."
            )
        self._model = model.eval()

    def unload(self) -> None:
        if self._model is not None:
            self._model = None
            gc.collect()
            self.device.free_cache()

    def prepare(self, path: Path) -> tuple[Samples, float | None]:
        """The clip as the model takes it, and its length in seconds if the end had to go."""
        import torch
        import torchaudio

        rate, most_seconds = decode.native_rate(path), self._processor.max_audio_len
        samples = decode.load(path, rate)
        heard_seconds = most_seconds if len(samples) > most_seconds * rate else None
        clip = torchaudio.functional.resample(torch.from_numpy(samples[: most_seconds * rate]), rate, RATE).numpy()
        remainder = len(clip) % WINDOW_SAMPLES
        return clip[: len(clip) - remainder] if remainder <= FATAL_REMAINDER else clip, heard_seconds

    def generate(self, instructions: str, clips: Sequence[tuple[Samples, float | None]]) -> list[tuple[str, Usage]]:
        """One raw response per clip. Raises MemoryError if the batch does not fit."""
        try:
            return self._generate(instructions, clips)
        except (RuntimeError, MemoryError) as error:
            if not devices.is_out_of_memory(error):
                raise
        gc.collect()  # outside the handler, whose traceback holds the tensors
        self.device.free_cache()
        raise MemoryError(f"out of memory on {self.device.name}, even alone; a larger device may caption it")

    def _generate(self, instructions: str, clips: Sequence[tuple[Samples, float | None]]) -> list[tuple[str, Usage]]:
        import torch

        conversations = [
            [{"role": "user", "content": [{"type": "text", "text": instructions}, {"type": "audio", "audio": clip}]}]
            for clip, _ in clips
        ]
        inputs = self._processor.apply_chat_template(
            conversations, tokenize=True, add_generation_prompt=True, return_dict=True
        ).to(self._model.device, dtype=self._model.dtype)
        with torch.inference_mode(), _quietly():
            # Without the cache, the audio encoder may run again for every token.
            output = self._model.generate(
                **inputs, max_new_tokens=self.settings.max_new_tokens, do_sample=False, use_cache=True
            )
        ends = self._model.generation_config.eos_token_id
        ends = set(ends) if isinstance(ends, list) else {ends}
        rows = output[:, inputs["input_ids"].shape[1] :].tolist()
        replies = []
        for tokens, mask, (_, heard_seconds) in zip(rows, inputs["attention_mask"], clips, strict=True):
            length = next((place for place, token in enumerate(tokens) if token in ends), len(tokens))
            response = {
                "text": self._processor.tokenizer.decode(tokens[:length], skip_special_tokens=True),
                "is_cut_off": length == len(tokens),
                "heard_seconds": heard_seconds,
                "commit": getattr(self._model.config, "_commit_hash", None),
                "dtype": str(self._model.dtype),
            }
            replies.append((json.dumps(response), Usage(input_tokens=int(mask.sum()), output_tokens=length)))
        return replies

    def _from_checkpoint(self, loader: Any, **options: Any) -> Any:
        try:
            return loader.from_pretrained(self.settings.model, revision=self.settings.revision, **options)
        except Exception as error:  # the hub, safetensors and torch each raise their own
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise InputError(
                f"Cannot load the checkpoint {self.settings.model}: {cause}\nCheck the name and the network (a gated "
                f"model needs HF_TOKEN), set the profile's model to a folder that holds it, or {OTHER_CAPTIONS}."
            ) from error


def read_caption(response: str) -> Caption:
    """A caption that reached the token limit ends at its last full sentence: asked again, it would end the same way."""
    reply = json.loads(response)
    text = reply["text"].strip()
    if reply["is_cut_off"] and (whole := re.match(r".*[.!?](?=\s)", text, re.DOTALL)):
        text = whole[0]
    if not text:
        raise BadReplyError("the model wrote no caption")
    return Caption(caption=text, heard_seconds=reply["heard_seconds"], is_cut_off=reply["is_cut_off"])


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' own bars, nor its false alarm that takes the audio's 1,200 s for a limit on tokens."""
    from transformers.utils import logging as bars

    alarm = logging.getLogger("transformers.generation.stopping_criteria")
    had_bars, level = bars.is_progress_bar_enabled(), alarm.level
    bars.disable_progress_bar()
    alarm.setLevel(logging.ERROR)
    try:
        yield
    finally:
        alarm.setLevel(level)
        if had_bars:
            bars.enable_progress_bar()


def _require_the_extra() -> None:
    try:
        import accelerate  # noqa: F401
        import torch  # noqa: F401
        import torchaudio  # noqa: F401
        from transformers import MusicFlamingoForConditionalGeneration  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"Music Flamingo needs the `models` extra ({error}). In mtqa's folder, run: pip install '.[models]'\n"
            f"Or {OTHER_CAPTIONS}."
        ) from error
    except OSError as error:
        raise InputError(
            f"torchaudio does not load beside this build of torch ({error}). "
            "Install the two as a matching pair: pip install --force-reinstall torch torchaudio"
        ) from error
