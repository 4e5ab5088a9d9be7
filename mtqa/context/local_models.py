"""This module runs a local captioning model, in the build's own process or in each worker of a Dask cluster."""

from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from mtqa.context import worker_models
from mtqa.context.audio_prompts import mix_key
from mtqa.engine.call_cache import CallCache, Request
from mtqa.engine.compute import Function, compute_per_file
from mtqa.engine.keys import FileHash, digest, hash_file
from mtqa.engine.local import Results, in_batches, run_locally
from mtqa.engine.run import Run, Stage
from mtqa.errors import InputError, ItemError
from mtqa.providers.checkpoint import Checkpoint
from mtqa.providers.local import LocalCaptioner, local_model, read_caption
from mtqa.schemas.calls import Reply, Template
from mtqa.schemas.prices import FREE
from mtqa.schemas.profile import LocalCaptioning

HASH_FILE = Function(hash_file, "file hash v1")

Clip = tuple[Path, float]  # a file, and its length in seconds


@contextmanager
def captioning(run: Run, model: LocalCaptioner, template: Template, clips: list[Clip]) -> Iterator[Results]:
    """Load the model, give the `with` block each clip's index and the model's reply, and unload the model afterwards.

    The clips must come longest first.
    """
    settings = model.settings
    if run.cluster:
        run.progress.say(f"Loading {settings.model} on each worker.")
        work, files = partial(_caption_on_worker, settings, template), [file for file, _ in clips]
        try:
            with run.cluster.in_chunks(work, clips, files, settings.batch_size, is_one_per_worker=True) as results:
                yield results
        finally:
            run.cluster.tell_each_worker(worker_models.unload)
        return
    with loaded_here(run, model):
        yield _caption(model, template, clips, run.progress.say)


@contextmanager
def loaded_here(run: Run, model: Checkpoint) -> Iterator[None]:
    """Keep a model loaded in the build's own process for the length of the `with` block."""
    run.progress.say(f"Loading {model.settings.model} on {model.device.name}.")
    try:
        model.load()
        yield
    finally:
        model.unload()


def _caption(model: LocalCaptioner, template: Template, clips: list[Clip], say: Callable[[str], None]) -> Results:
    generate = partial(model.generate, template.instructions)
    return in_batches(clips, model.settings.batch_size, model.prepare, generate, say)


def _caption_on_worker(settings: LocalCaptioning, template: Template, clips: list[Clip]) -> list[Reply | ItemError]:
    source = f"{settings.model_dump_json()} {template.model}"  # The template has the checkpoint folder's hash.
    with worker_models.loaded(source, partial(local_model, settings)) as model:
        results = dict(_caption(model, template, clips, print))
    return [results[index] for index in range(len(clips))]


def caption_locally(
    stage: Stage,
    model: LocalCaptioner,
    prompt: str,
    clips: dict[str, Clip],
    check: Callable[[], None],
    opposed: Container[str] = (),
) -> None:
    """Caption the tracks in `clips`, which is keyed by track id, with a local model, reusing cached captions.

    `check` is called just before the model is loaded, and so not at all if every caption is cached. `opposed` has the
    ids of the tracks whose channels are opposed.
    """
    template = model.template(prompt, folder_hash(stage.run, model))

    def produce(requests: list[Request]) -> AbstractContextManager[Results]:
        check()
        uncached = [(clips[request.subject][0], request.audio_seconds) for request in requests]
        return captioning(stage.run, model, template, uncached)

    def request(track_id: str, seconds: float) -> Request:
        # The limit is in the key only where it cuts the track, so setting it keeps the captions of shorter ones.
        limit = {"seconds": model.max_seconds} if seconds > model.max_seconds else {}
        heard_seconds = min(seconds, model.max_seconds)
        content = {"audio": track_id, **limit, **mix_key(track_id in opposed)}
        return Request(track_id, content, read_caption, audio_seconds=heard_seconds)

    requests = (request(track_id, seconds) for track_id, (_, seconds) in clips.items())
    run_locally(CallCache(stage, template, f"{model.NAME} ({template.model})", FREE), requests, produce)


def folder_hash(run: Run, model: Checkpoint) -> str:
    """Return a hash of the content of the model's checkpoint folder. Each file's hash is cached."""
    hashes = {}
    for file, found in compute_per_file(run, HASH_FILE, FileHash, model.files()).items():
        if isinstance(found, ItemError):
            raise InputError(f"{file}: {found}")
        hashes[file.name] = found.sha256
    return digest(hashes)
