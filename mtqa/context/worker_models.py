"""This module keeps one loaded model in each worker of a Dask cluster, so that its tasks do not load it again."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

from mtqa.providers.checkpoint import Checkpoint

M = TypeVar("M", bound=Checkpoint)

_model_lock = threading.Lock()  # A worker's threads share one model.
_loaded_models: dict[str, Checkpoint] = {}  # at most one model, under its settings and checkpoint


@contextmanager
def loaded(source: str, make: Callable[[], M]) -> Iterator[M]:
    """Give the `with` block this worker's model. It is made and loaded first, unless `source` names the loaded one."""
    with _model_lock:
        if source not in _loaded_models:
            _unload_with_lock_held()
            model = make()
            model.check()  # This worker may have joined since the others were checked.
            model.load()
            _loaded_models[source] = model
        yield cast(M, _loaded_models[source])


def check_on_worker(make: Callable[[], Checkpoint]) -> None:
    """Check that this worker can run a model. First unload any that a killed build left, as it takes up memory."""
    unload()
    make().check()


def unload() -> None:
    """Free the memory of this worker's model, if it has one."""
    with _model_lock:
        _unload_with_lock_held()


def _unload_with_lock_held() -> None:
    while _loaded_models:
        _loaded_models.popitem()[1].unload()
