"""This module defines a local model that listens to one track at a time, to check what is said about it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from mtqa.providers.checkpoint import Checkpoint
from mtqa.schemas.base import Record


class EarModel(Checkpoint, ABC):
    """This model turns a track into a small record, such as a transcript or a list of scores, which is cached."""

    VERSION: ClassVar[int]  # part of the cache key: raise it whenever a result can change

    @abstractmethod
    def listen(self, path: Path, duration: float) -> Record:
        """Run the loaded model on a track of `duration` seconds."""
