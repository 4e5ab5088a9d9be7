"""Running a model of one's own: from the cache where possible, otherwise in batches of similar length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

from mtqa.engine.call_cache import Answer, Ask, Ledger
from mtqa.errors import ItemError
from mtqa.schemas.calls import CallError, Reply, Usage

A = TypeVar("A")
P = TypeVar("P")
Results = Iterator[tuple[int, Reply | ItemError]]  # each input's index, and what came of it


def ask_locally(
    ledger: Ledger, asks: Iterable[Ask], produce: Callable[[list[Ask]], AbstractContextManager[Results]]
) -> None:
    """`produce` is handed the items that are not cached, longest first, and is not called if there are none."""
    run, todo = ledger.stage.run, []
    for key, ask in ledger.keyed(asks):
        history = ledger.history(key, ask)
        if history.answer:
            ledger.settle(key, ask, history.answer, is_cached=True)
        elif history.faults and not run.retry_failed:  # greedy decoding would only say it again
            ledger.settle(key, ask, f"{history.faults[-1][1]} (--retry-failed asks again)", is_cached=True)
        elif run.is_dry:
            ledger.stage.defer(ask.subject)
        else:
            todo.append((key, ask))
    if not todo:
        return
    # So batches need little padding, and a lack of memory shows at once and not after hours.
    todo.sort(key=lambda item: (-item[1].audio_seconds, item[0]))
    with produce([ask for _, ask in todo]) as results:
        for index, result in results:
            key, ask = todo[index]
            messages = [{"role": "user", "content": ask.content}]
            if isinstance(result, ItemError):
                ledger.take_error(key, ask, messages, CallError(str(result), "item"))
                ledger.settle(key, ask, str(result), is_cached=False)
            else:
                read = ledger.take_reply(key, ask, messages, result)
                ledger.settle(key, ask, read if isinstance(read, Answer) else str(read), is_cached=False)


def in_batches(
    inputs: Sequence[tuple[A, float]],
    batch_size: int,
    prepare: Callable[[A], P],
    generate: Callable[[Sequence[P]], list[tuple[str, Usage]]],
    say: Callable[[str], None],
) -> Results:
    """For inputs and their lengths, longest first. `prepare` may raise ItemError, and `generate` MemoryError."""
    todo = list(range(len(inputs)))
    room = batch_size * inputs[0][1]  # the padded length that is thought to fit
    while todo:
        size = min(max(int(room / inputs[todo[0]][1] + 1e-9), 1), batch_size)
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
                room = len(batch) // 2 * inputs[first][1]
                say(f"Out of memory with {len(batch)} at once; trying {len(batch) // 2}.")
                todo = [*batch, *todo]
            else:
                yield first, ItemError(str(error), is_lasting=False)
            continue
        yield from ((index, Reply(*reply)) for index, reply in zip(batch, replies, strict=True))
