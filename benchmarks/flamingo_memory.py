"""The GPU memory that captioning takes, by the track's length and the kind of attention.

    python -m benchmarks.flamingo_memory

It runs mtqa's own captioner on a model of Music Flamingo's classes and size, in bfloat16. The weights are random,
which changes what the model says and not how much memory it takes. It needs a GPU with 80 GB for all of its rows.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers

from mtqa.audio.decode import RATE, as_wav
from mtqa.providers.flamingo import MusicFlamingo
from mtqa.schemas.profile import Flamingo
from tests.models import tiny_flamingo

SECONDS = (30, 120, 200, 280, 600, 1200)
ROWS = (("sdpa", 1), ("sdpa", 8), ("eager", 1))  # the kind of attention, and the tracks in a batch
NEW_TOKENS = 32  # a whole caption of 1,024 adds 0.06 GB for each track
# Qwen2.5-7B. The audio encoder has transformers' default size, which is the real one.
TEXT_MODEL = {
    "model_type": "qwen2",
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "vocab_size": 151_672,
}


def save_full_size(folder: Path) -> None:
    """The tiny checkpoint's processor, with weights of the real size."""
    tiny = transformers.AutoConfig.from_pretrained(tiny_flamingo.save(folder, max_audio_len=max(SECONDS)))
    marks = {name: getattr(tiny, name) for name in ("audio_token_id", "audio_bos_token_id", "audio_eos_token_id")}
    config = transformers.MusicFlamingoConfig(text_config=TEXT_MODEL, **marks)
    with torch.device("cuda"):
        model = transformers.AutoModelForSeq2SeqLM.from_config(config, dtype=torch.bfloat16)
    model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder)
    print(f"{model.num_parameters() / 1e9:.2f} billion weights on {torch.cuda.get_device_name()}")
    print(f"torch {torch.__version__}, transformers {transformers.__version__}\n")


def peak_gigabytes(model: MusicFlamingo, file: Path, seconds: int, batch_size: int) -> str:
    """The most that torch reserved. The tracks of a batch differ in length, as real ones do, and so are padded."""
    model.max_seconds = seconds
    clip, _ = model.prepare(file)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    try:
        model.generate("Describe this track.", [(clip[: len(clip) - n * RATE], None) for n in range(batch_size)])
    except MemoryError:
        return "does not fit"
    return f"{torch.cuda.max_memory_reserved() / 1e9:.1f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        save_full_size(folder := Path(name))
        noise = np.random.default_rng(0).uniform(-0.3, 0.3, max(SECONDS) * RATE).astype(np.float32)
        (file := folder / "noise.wav").write_bytes(as_wav(noise))
        print(f"| Attention | Batch | {' | '.join(f'{seconds} s' for seconds in SECONDS)} |")
        for attention, batch_size in ROWS:
            torch.cuda.empty_cache()
            settings = {"maker": "flamingo", "model": name, "max_new_tokens": NEW_TOKENS, "attention": attention}
            model = MusicFlamingo(Flamingo.model_validate(settings))
            model.check()
            model.load()
            peaks = [peak_gigabytes(model, file, seconds, batch_size) for seconds in SECONDS]
            print(f"| {attention} | {batch_size} | {' | '.join(peaks)} |", flush=True)
            model.unload()


if __name__ == "__main__":
    main()
