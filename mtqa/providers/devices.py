"""This module chooses the device for a local model, and checks that the model fits there."""

from dataclasses import dataclass
from typing import Any

from mtqa.errors import InputError

HEADROOM = 1.1  # This multiple of the weights' size leaves room for the activations of one short clip.


@dataclass(frozen=True)
class Device:
    """This is a torch device, with the data type in which a model runs on it."""

    name: str  # such as "cuda:0"
    dtype: Any

    def require_room(self, model: str, weights: int, alternatives: str) -> None:
        """Raise InputError if the device has too little free memory for this number of weights."""
        needed, free = HEADROOM * weights * self.dtype.itemsize, self._free_bytes()
        if needed > free:
            raise InputError(
                f"{model} needs about {needed / 1e9:.3g} GB, and {self.name} has {free / 1e9:.3g} GB free. "
                f"Free some memory, set another device in the profile, or {alternatives}."
            )

    def free_cache(self) -> None:
        import torch

        if self.name.startswith("cuda"):
            torch.cuda.empty_cache()
        elif self.name == "mps":
            torch.mps.empty_cache()

    def _free_bytes(self) -> int:
        import psutil
        import torch

        if self.name.startswith("cuda"):
            return int(torch.cuda.mem_get_info(self.name)[0])
        return int(torch.mps.recommended_max_memory() if self.name == "mps" else psutil.virtual_memory().available)


def choose(name: str, dtype: str) -> Device:
    """Return the device and data type that a profile asks for.

    "auto" means the GPU with the most free memory, else Apple's GPU, else the CPU, with 16 bits on any GPU.
    """
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if torch.cuda.is_available() else []
    present = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    if name in ("auto", "cuda") and gpus:
        name = max(gpus, key=lambda gpu: torch.cuda.mem_get_info(gpu)[0])
    elif name == "auto":
        name = present[0]
    elif name not in present:
        raise InputError(f"The profile asks for the device {name}, and torch finds only: {', '.join(present)}.")
    if dtype == "auto":
        lacks_bfloat16 = name in gpus and torch.cuda.get_device_capability(name)[0] < 8  # before Ampere
        dtype = "float32" if name == "cpu" else "float16" if lacks_bfloat16 else "bfloat16"
    return Device(name, getattr(torch, dtype))


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an error reports a lack of memory, which CUDA, Apple's GPU and the CPU each word differently."""
    return isinstance(error, MemoryError) or any(
        words in str(error).lower() for words in ("out of memory", "can't allocate memory", "alloc_failed")
    )
