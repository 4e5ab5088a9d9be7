"""This module runs a model that listens to each track, in the build's own process or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from mtqa.context import worker_models
from mtqa.context.audio_prompts import mix_key
from mtqa.context.build import Build
from mtqa.context.local_models import folder_hash, loaded_here
from mtqa.engine.compute import Job, Results, compute_with, uncached_jobs
from mtqa.engine.run import Run
from mtqa.engine.workers import attempt_anything
from mtqa.errors import ItemError, StoppedError
from mtqa.providers.ear_model import EarModel
from mtqa.schemas.measurements import Measurement
from mtqa.store import cache

TRACKS_PER_TASK = 2  # on a cluster; a killed build loses no more than the tasks in progress

Audio = tuple[Path, float]  # a file, and its length in seconds


def require_usable(build: Build, stage: str, model: EarModel) -> None:
    """Raise InputError if the model cannot run, unless this stage has cached results, which may be enough."""
    model.files()
    if not build.run.is_dry and not cache.result_subjects(build.run.connection, stage):
        _check(build.run, model)


def listen_to_tracks(build: Build, stage_name: str, model: EarModel) -> None:
    """Store the model's output for each needed track as a stage, and load the model only if some is not cached.

    A dry run only counts the tracks that are not cached, because a library can take hours.
    """
    run, settings = build.run, model.settings
    checkpoint = f"checkpoint {folder_hash(run, model)[:16]}" if model.folder else settings.model
    maker, inputs = (
        f"{checkpoint}, windows v{model.VERSION}",
        [None if model.folder else settings.revision, settings.dtype],
    )
    needed = build.needed_tracks
    jobs = (
        Job(track_id, (path, measured.duration), [*inputs, *mix_key(measured.has_opposed_channels)], name=str(path))
        for track_id, measured in run.stored.artifacts("measure", Measurement)
        if track_id in needed
        for path in [build.tracks[track_id].path]
    )
    with build.stage(stage_name, len(needed)) as stage:
        todo = list(uncached_jobs(stage, maker, jobs))
        if run.is_dry:
            for job, _ in todo:
                stage.defer(job.subject)
        elif todo:
            compute_with(stage, maker, todo, partial(_listening, run, model, maker))
    if run.is_dry:
        build.estimates.append(build.estimate(stage_name, maker, None, 0))
    elif not run.stored.makers(stage_name):
        first = next(problem for problem in run.stored.notes("problem") if problem.stage == stage_name)
        raise StoppedError(f"{settings.model} could not listen to any track. {first.subject}: {first.message}")


def _check(run: Run, model: EarModel) -> None:
    if run.cluster:
        run.cluster.on_each_worker(partial(worker_models.check_on_worker, partial(type(model), model.settings)))
    else:
        model.check()


@contextmanager
def _listening(run: Run, model: EarModel, maker: str, tracks: list[Audio]) -> Iterator[Results]:
    """Load the model, give the `with` block each track's index and result, and unload the model afterwards."""
    _check(run, model)
    if run.cluster:
        run.progress.say(f"Loading {model.settings.model} on each worker.")
        work, files = partial(_listen_on_worker, type(model)(model.settings), maker), [file for file, _ in tracks]
        try:
            with run.cluster.in_chunks(work, tracks, files, TRACKS_PER_TASK, is_one_per_worker=True) as results:
                yield results
        finally:
            run.cluster.tell_each_worker(worker_models.unload)
        return
    with loaded_here(run, model):
        yield enumerate(_listen(model, track) for track in tracks)


def _listen_on_worker(unloaded: EarModel, maker: str, tracks: list[Audio]) -> list[BaseModel | ItemError]:
    with worker_models.loaded(f"{unloaded.settings.model_dump_json()} {maker}", lambda: unloaded) as model:
        return [_listen(model, track) for track in tracks]


def _listen(model: EarModel, track: Audio) -> BaseModel | ItemError:
    return attempt_anything(lambda audio: model.listen(*audio), track)
