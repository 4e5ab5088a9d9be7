"""This module scores a track's instruments, voices and style with any audio classifier of transformers."""

import re
from collections.abc import Iterable
from pathlib import Path

from mtqa.audio.windows import load_windows, window_starts
from mtqa.errors import InputError
from mtqa.providers.ear_model import EarModel
from mtqa.schemas.observations import TagScores
from mtqa.schemas.sounds import sound_named

WINDOWS, WINDOW_SECONDS = 8, 10  # AudioSet's clips, on which the usual taggers were trained, last 10 s
AUDIOSET_LABELS = {"Music", "Speech"}


def sounds_of_label(label: str) -> set[str]:
    """Return the sounds that a classifier's label names, as in "Violin, fiddle" or "instrument---piano"."""
    return {name for part in re.split(r",|/|---", label) if (name := sound_named(part))}


class Classifier(EarModel):
    """An audio classifier gives each of its labels a score in each window, and the track gets the highest."""

    NAME, CLASS, MODEL_TYPES = "an audio classifier", "AutoModelForAudioClassification", ()
    AUTO_MODEL, AUTO_PROCESSOR = "AutoModelForAudioClassification", "AutoFeatureExtractor"
    ALTERNATIVES = "take [checks.tagger] out of the profile"
    VERSION = 1

    def check(self) -> None:
        super().check()
        import transformers

        labels = list(self._from_checkpoint(transformers.AutoConfig).id2label.values())
        if not any(map(sounds_of_label, labels)):
            raise InputError(
                f"{self.settings.model} has no label for an instrument, a voice or a style that mtqa knows. "
                f"Its labels begin: {', '.join(labels[:5])}. Choose another model in [checks.tagger]."
            )

    def listen(self, path: Path, duration: float) -> TagScores:
        import torch

        config, rate = self._model.config, self._processor.sampling_rate
        starts = window_starts(duration, WINDOW_SECONDS, WINDOWS)
        rows = []
        for clip in load_windows(path, starts, min(WINDOW_SECONDS, duration / len(starts)), rate):
            inputs = self._processor(clip, sampling_rate=rate, return_tensors="pt")
            with torch.inference_mode():
                logits = self._model(**inputs.to(self._model.device, dtype=self._model.dtype)).logits[0].float()
            is_multi_label = _is_multi_label(config.problem_type, config.id2label.values())
            rows.append(logits.sigmoid() if is_multi_label else logits.softmax(-1))
        scores: dict[str, float] = {}
        for number, score in enumerate(torch.stack(rows).amax(0).tolist()):
            for name in sorted(sounds_of_label(config.id2label[number])):
                scores[name] = max(scores.get(name, 0), round(score, 4))
        return TagScores(scores=scores)


def _is_multi_label(problem_type: str | None, labels: Iterable[str]) -> bool:
    """Return whether a classifier scores each label on its own. AudioSet's checkpoints do, and need not say so."""
    return problem_type == "multi_label_classification" or set(labels) >= AUDIOSET_LABELS
