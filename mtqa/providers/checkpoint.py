"""This module loads an audio model's checkpoint from the Hub or a folder, with transformers."""

import gc
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from mtqa.errors import InputError
from mtqa.providers import devices
from mtqa.schemas.check_settings import LocalEar
from mtqa.schemas.profile import Local

CHECKPOINT_FILES = (".safetensors", ".bin", ".json", ".jinja", ".txt")


class Checkpoint:
    """This is the base of the local models. It checks, loads and unloads a checkpoint."""

    NAME: ClassVar[str]
    CLASS: ClassVar[str]  # the model's class in transformers, which an older version lacks
    MODEL_TYPES: ClassVar[tuple[str, ...]]  # empty if every type that AUTO_MODEL loads will do
    AUTO_MODEL: ClassVar[str] = "AutoModelForSeq2SeqLM"  # the classes of transformers that load the checkpoint
    AUTO_PROCESSOR: ClassVar[str] = "AutoProcessor"
    ALTERNATIVES: ClassVar[str]  # advice for a user who cannot run the model

    def __init__(self, settings: Local | LocalEar) -> None:
        self.settings = settings
        self.folder = Path(settings.model) if Path(settings.model).is_absolute() else None
        self._model: Any = None
        self._commit: str | None = None

    def files(self) -> list[Path]:
        """Return the files of a checkpoint folder that affect the model's replies, or none for a model on the Hub."""
        if not self.folder:
            return []
        if not (self.folder / "config.json").is_file():
            raise InputError(f"{self.folder}: no checkpoint here (config.json is missing). Fix the profile's model.")
        return sorted(file for file in self.folder.iterdir() if file.suffix in CHECKPOINT_FILES)

    def check(self) -> None:
        """Raise InputError if the model cannot run on this machine. Its weights are not loaded."""
        self._require_models_extra()
        import torch
        import transformers

        if self.folder and not any(file.suffix in (".safetensors", ".bin") for file in self.files()):
            raise InputError(f"{self.folder}: the checkpoint has no weights (*.safetensors). Download it again.")
        config = self._from_checkpoint(transformers.AutoConfig)
        loader = getattr(transformers, self.AUTO_MODEL)
        wrong_type = InputError(f"{self.settings.model} is a {config.model_type} model, not {self.NAME}.")
        if self.MODEL_TYPES and config.model_type not in self.MODEL_TYPES:
            raise wrong_type
        try:
            with torch.device("meta"):
                weights = loader.from_config(config).num_parameters()
        except ValueError as error:
            raise wrong_type from error
        self.device.require_room(self.settings.model, weights, self.ALTERNATIVES)
        if not self._attention_args:
            return
        # Flash attention needs its own package and a GPU.
        try:
            with torch.device("meta"), quietly():
                loader.from_config(config, dtype=self.device.dtype, **self._attention_args)
        except (ImportError, ValueError) as error:
            raise InputError(
                f'attention = "{self.settings.attention}" cannot be used here: {str(error).strip().splitlines()[0]}\n'
                "Install what it needs, or take that line out of the profile."
            ) from error

    @property
    def _attention_args(self) -> dict[str, str]:
        """Return the arguments that choose transformers' attention implementation.

        The choice is not in the cache key, because all implementations agree up to rounding.
        """
        return {} if self.settings.attention == "auto" else {"attn_implementation": self.settings.attention}

    @cached_property
    def device(self) -> devices.Device:
        return devices.choose(self.settings.device, self.settings.dtype)

    def load(self) -> None:
        import transformers

        self._processor = self._from_checkpoint(getattr(transformers, self.AUTO_PROCESSOR))
        with quietly():
            model, found = self._from_checkpoint(
                getattr(transformers, self.AUTO_MODEL),
                dtype=self.device.dtype,
                device_map=self.device.name,
                output_loading_info=True,
                **self._attention_args,
            )
        if missing := sorted(found["missing_keys"]):  # transformers would silently fill them with noise.
            raise InputError(
                f"{self.settings.model}: the checkpoint lacks {len(missing)} weights, such as {missing[0]}."
            )
        self._model, self._commit = model.eval(), self._loaded_commit()

    def _loaded_commit(self) -> str | None:
        """Return the checkpoint's commit on the Hub, as the Hub's cache or `hf download --local-dir` recorded it."""
        from huggingface_hub import try_to_load_from_cache

        folder = self.folder
        if not folder:
            config = try_to_load_from_cache(self.settings.model, "config.json", revision=self.settings.revision)
            folder = Path(config).parent if isinstance(config, str) else Path()
        names = [folder.name] if folder.parent.name == "snapshots" else []
        with suppress(OSError, ValueError):
            names += (folder / ".cache/huggingface/download/config.json.metadata").read_text("ascii").split()[:1]
        return next((name for name in names if re.fullmatch("[0-9a-f]{40}", name)), None)

    def unload(self) -> None:
        if self._model is not None:
            self._model = None
            gc.collect()
            self.device.free_cache()

    def _from_checkpoint(self, loader: Any, **options: Any) -> Any:
        try:
            return loader.from_pretrained(self.settings.model, revision=self.settings.revision, **options)
        except Exception as error:  # The Hub, safetensors and torch each raise their own types.
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise InputError(
                f"Cannot load the checkpoint {self.settings.model}: {cause}\nCheck the name and the network (a gated "
                f"model needs HF_TOKEN), set the profile's model to a folder that holds it, or {self.ALTERNATIVES}."
            ) from error

    def _require_models_extra(self) -> None:
        try:
            import accelerate  # noqa: F401
            import torch  # noqa: F401
            import torchaudio  # noqa: F401
            import transformers

            getattr(transformers, self.CLASS)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"{self.NAME[0].upper()}{self.NAME[1:]} needs the `models` extra ({error}). "
                f"In mtqa's folder, run: pip install '.[models]'\n"
                f"Or {self.ALTERNATIVES}."
            ) from error
        except OSError as error:
            raise InputError(
                f"torchaudio does not load beside this build of torch ({error}). "
                "Install the two as a matching pair: pip install --force-reinstall torch torchaudio"
            ) from error


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' progress bars, and a false warning in which it takes the audio limit, 1,200 s, for tokens."""
    from transformers.utils import logging as bars

    logger = logging.getLogger("transformers.generation.stopping_criteria")
    had_bars, level = bars.is_progress_bar_enabled(), logger.level
    bars.disable_progress_bar()
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
        if had_bars:
            bars.enable_progress_bar()
