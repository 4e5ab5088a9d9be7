"""Music Flamingo at work: in the build's own process, or resident in each worker of a Dask cluster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mtqa.engine.local import Results, in_batches
from mtqa.engine.run import Run
from mtqa.errors import ItemError
from mtqa.providers.flamingo import MusicFlamingo
from mtqa.schemas.calls import Reply, Template
from mtqa.schemas.profile import Flamingo

Clip = tuple[Path, float]  # a file, and its seconds

_turn = threading.Lock()  # a worker has several threads, and one model
_resident: dict[str, MusicFlamingo] = {}  # at most one, under all that it was loaded from


@contextmanager
def captioning(run: Run, model: MusicFlamingo, template: Template, clips: list[Clip]) -> Iterator[Results]:
    """For clips that come longest first."""
    settings = model.settings
    if run.cluster:
        run.progress.say(f"Loading {settings.model} on each worker.")
        work, files = partial(_caption_on_worker, settings, template), [file for file, _ in clips]
        try:
            with run.cluster.in_chunks(work, clips, files, settings.batch_size, is_one_per_worker=True) as results:
                yield results
        finally:
            run.cluster.tell_each_worker(_unload)
        return
    run.progress.say(f"Loading {settings.model} on {model.device.name}.")
    try:
        model.load()
        yield _caption(model, template, clips, run.progress.say)
    finally:
        model.unload()


def check_on_worker(settings: Flamingo) -> None:
    """A build that was killed has left its model, whose memory would count as taken."""
    _unload()
    MusicFlamingo(settings).check()


def _caption(model: MusicFlamingo, template: Template, clips: list[Clip], say: Callable[[str], None]) -> Results:
    generate = partial(model.generate, template.instructions)
    return in_batches(clips, model.settings.batch_size, model.prepare, generate, say)


def _caption_on_worker(settings: Flamingo, template: Template, clips: list[Clip]) -> list[Reply | ItemError]:
    source = f"{settings.model_dump_json()} {template.model}"  # the template has the hash of a checkpoint's folder
    with _turn:
        if source not in _resident:
            _evict()
            model = MusicFlamingo(settings)
            model.check()  # this worker may have joined since the others were checked
            model.load()
            _resident[source] = model
        results = dict(_caption(_resident[source], template, clips, print))
    return [results[index] for index in range(len(clips))]


def _unload() -> None:
    with _turn:
        _evict()


def _evict() -> None:
    while _resident:
        _resident.popitem()[1].unload()
