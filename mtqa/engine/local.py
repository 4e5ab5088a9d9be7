"""This module answers requests with a local model: from the cache if possible, or else in batches of similar length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

from mtqa.engine.call_cache import Answer, Call, CallCache, Request
from mtqa.errors import ItemError
from mtqa.schemas.calls import CallError, Reply, Usage

A = TypeVar("A")
P = TypeVar("P")
Results = Iterator[tuple[int, Reply | ItemError]]  # each input's index and result
Produce = Callable[[list[Request]], AbstractContextManager[Results]]


def run_locally(cache: CallCache, requests: Iterable[Request], produce: Produce) -> None:
    """Answer requests from the cache, and pass the rest, longest audio first, to `produce`, which runs the model.

    `produce` is not called if everything is cached.
    """
    run, todo = cache.stage.run, []
    for key, request in cache.with_keys(own for own in requests if not cache.stage.skips(own.subject)):
        if outcome := cache.lookup(key, request).outcome:
            cache.finish_item(key, request, outcome, is_cached=True)
        elif run.is_dry:
            cache.stage.defer(request.subject)
        else:
            todo.append((key, request))
    if not todo:
        return
    # With the longest first, batches need little padding, and a lack of memory shows at once and not after hours.
    todo.sort(key=lambda item: (-item[1].audio_seconds, item[0]))
    with produce([request for _, request in todo]) as results:
        for index, result in results:
            key, request = todo[index]
            call = Call(key, request, [{"role": "user", "content": request.content}])
            if isinstance(result, ItemError):
                cache.store_error(call, CallError(str(result), "item"))
                cache.finish_item(key, request, str(result), is_cached=False)
            else:
                read = cache.store_reply(call, result)
                cache.finish_item(key, request, read if isinstance(read, Answer) else str(read), is_cached=False)


def in_batches(
    inputs: Sequence[tuple[A, float]],
    batch_size: int,
    prepare: Callable[[A], P],
    generate: Callable[[Sequence[P]], list[tuple[str, Usage]]],
    say: Callable[[str], None],
) -> Results:
    """Run a model on the inputs in batches, which shrink when memory runs out, and yield each index and reply.

    `inputs` pairs each input with its length, longest first. `prepare` may raise ItemError, and `generate` may raise
    MemoryError.
    """
    todo = list(range(len(inputs)))
    max_padded_length = batch_size * inputs[0][1]  # the total that is thought to fit in memory
    while todo:
        size = min(max(int(max_padded_length / inputs[todo[0]][1] + 1e-9), 1), batch_size)
        batch: dict[int, P] = {}
        for index in todo[:size]:
            try:
                batch[index] = prepare(inputs[index][0])
            except ItemError as error:
                yield index, error
        todo = todo[size:]
        try:
            replies = generate(list(batch.values())) if batch else []
        except MemoryError as error:
            first, *others = batch
            if others:
                max_padded_length = len(batch) // 2 * inputs[first][1]
                say(f"Out of memory with {len(batch)} at once; trying {len(batch) // 2}.")
                todo = [*batch, *todo]
            else:
                yield first, ItemError(str(error), is_lasting=False)
            continue
        yield from ((index, Reply(*reply)) for index, reply in zip(batch, replies, strict=True))


def ask_locally(ledger: CallCache, asks: Iterable[Request], produce: Produce) -> None:
    """Call `run_locally`. This is its old name, kept for users' programs."""
    run_locally(ledger, asks, produce)
