"""This module caches the results of functions that cost time but no money."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel

from mtqa.engine.keys import digest, file_key
from mtqa.engine.run import Run, Stage
from mtqa.engine.workers import attempt, in_workers
from mtqa.errors import ItemError
from mtqa.store import cache

A = TypeVar("A")
R = TypeVar("R", bound=BaseModel)
Results = Iterator[tuple[int, BaseModel | ItemError]]  # each argument's index and result
Parts = tuple[BaseModel, dict[str, BaseModel]]  # a result, and by their makers' names others that are cached beside it


@dataclass(frozen=True)
class Job(Generic[A]):
    """A job is one call of a cached function. Its `subject` says what the result is about, such as a track's id."""

    subject: str
    argument: A
    inputs: Any  # a JSON value with everything that the result depends on
    name: str | None = None  # shown in `problems` where the subject would tell a user nothing


@dataclass(frozen=True)
class Function(Generic[A]):
    """This describes a function whose results are cached."""

    call: Callable[[A], BaseModel]
    maker: str  # This is in the cache key. Raise the version in it whenever the results can change.
    is_heavy: bool = False  # whether to use worker processes, or a cluster if the argument is a file
    parts: Callable[[Any], Parts] | None = None  # splits what `call` returns, if it has by-products


def compute(
    stage: Stage, function: Function[A], jobs: Iterable[Job[A]], on_new: Callable[[str, Any], None] = lambda *_: None
) -> None:
    """Record each job's result as the stage's output, taking it from the cache or else calling the function.

    `on_new` is given the subject of each call that succeeds, and what it returned.
    """

    def produce(arguments: list[Any]) -> AbstractContextManager[Results]:
        call: Callable[[Any], BaseModel] = function.call
        cluster = stage.run.cluster if all(isinstance(argument, Path) for argument in arguments) else None
        return cluster.each(call, arguments) if cluster else in_workers(call, arguments)

    def finish(job: Job[A], key: str, result: BaseModel | ItemError) -> None:
        if isinstance(result, ItemError):
            return _finish(stage, function.maker, job, key, result)
        main, by_products = function.parts(result) if function.parts else (result, {})
        for maker, own in by_products.items():
            _store_aside(stage.run, maker, job, own)
        _finish(stage, function.maker, job, key, main)
        return on_new(job.subject, result)

    todo = uncached_jobs(stage, function.maker, jobs)
    if function.is_heavy:
        listed = list(todo)
        with produce([job.argument for job, _ in listed]) as results:
            for index, result in results:
                finish(*listed[index], result)
    else:
        for job, key in todo:
            finish(job, key, attempt(function.call, job.argument))


def uncached_jobs(stage: Stage, maker: str, jobs: Iterable[Job[A]]) -> Iterator[tuple[Job[A], str]]:
    """Record each cached job's result as the stage's output, and yield the other jobs with their cache keys."""
    cached = cache.results(stage.run.connection, stage.name)
    for job in jobs:
        if stage.skips(job.subject) or (job.name and stage.skips(job.name)):  # A failure is stored under the name.
            continue
        key = digest([stage.name, maker, job.subject, job.inputs])
        if key in cached:
            _report(stage, maker, job, key, *cached[key], is_cached=True)
        else:
            yield job, key


def compute_with(
    stage: Stage,
    maker: str,
    todo: list[tuple[Job[A], str]],
    produce: Callable[[list[A]], AbstractContextManager[Results]],
) -> None:
    """Have `produce` run the jobs that `uncached_jobs` gave, and cache and record each result as it comes."""
    with produce([job.argument for job, _ in todo]) as results:
        for index, result in results:
            _finish(stage, maker, *todo[index], result)


def _finish(stage: Stage, maker: str, job: Job[A], key: str, result: BaseModel | ItemError) -> None:
    _report(stage, maker, job, key, *_cache_result(stage.run, stage.name, job.subject, key, result), is_cached=False)


def _report(
    stage: Stage, maker: str, job: Job[A], key: str, artifact_id: str | None, error: str | None, is_cached: bool
) -> None:
    if artifact_id:
        stage.succeed(job.subject, artifact_id, maker, key, is_cached=is_cached)
    else:
        stage.fail(job.name or job.subject, str(error))


def compute_per_file(
    run: Run, function: Function[Path], kind: type[R], files: Sequence[Path], advance: Callable[[], None] = lambda: None
) -> dict[Path, R | ItemError]:
    """Return a function's result for each file. It is called only for files that are new or have changed."""
    cached = cache.result_bodies(run.connection, function.maker)
    found: dict[Path, R | ItemError] = {}
    todo = []
    for file in files:
        try:
            key = file_key(function.maker, file)
        except OSError as error:
            found[file] = ItemError(f"unreadable: {error.strerror}")
        else:
            if key not in cached:
                todo.append((file, key))
                continue
            body, message = cached[key]
            found[file] = kind.model_validate_json(body) if body else ItemError(str(message))
        advance()
    with in_workers(function.call, [file for file, _ in todo]) as results:
        for index, result in results:
            file, key = todo[index]
            _cache_result(run, function.maker, str(file), key, result)
            found[file] = cast("R | ItemError", result)
            advance()
    return found


def compute_and_store(
    run: Run, function: Function[A], jobs: Sequence[Job[A]]
) -> Iterator[tuple[str, BaseModel | ItemError]]:
    """Run and cache each job, and yield its subject (such as a track's id) and result.

    The results are not recorded as the output of any stage.
    """
    arguments = [job.argument for job in jobs]
    in_this_process = nullcontext(enumerate(attempt(function.call, argument) for argument in arguments))
    with in_workers(function.call, arguments) if function.is_heavy else in_this_process as results:
        for index, result in results:
            _store_aside(run, function.maker, jobs[index], result)
            run.writer.keep_up()
            yield jobs[index].subject, result


def _store_aside(run: Run, maker: str, job: Job[A], result: BaseModel | ItemError) -> None:
    _cache_result(run, maker, job.subject, digest([maker, job.subject, job.inputs]), result)


def _cache_result(
    run: Run, stage: str, subject: str, key: str, result: BaseModel | ItemError
) -> tuple[str | None, str | None]:
    """Cache a result or a lasting error, and return the stored result's id and the error's text (one is None)."""
    artifact_id, error = (None, str(result)) if isinstance(result, ItemError) else (run.keep(result), None)
    if not isinstance(result, ItemError) or result.is_lasting:
        run.writer.add("results", key=key, stage=stage, subject=subject, artifact_id=artifact_id, error=error)
    return artifact_id, error
