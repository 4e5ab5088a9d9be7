"""Running a local model: from the cache where possible, otherwise in batches of similar length."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mtqa.engine.ledger import Answer, Ask, Ledger
from mtqa.errors import ItemError
from mtqa.schemas.calls import Usage

Generate = Callable[[Sequence[Any]], list[tuple[str, Usage]]]  # from attachments to raw responses; raises MemoryError


def run_in_batches(
    ledger: Ledger, asks: Iterable[Ask], length: Callable[[Ask], float], batch_size: int, load: Callable[[], Generate]
) -> None:
    """`load` runs once, and not at all if every item is cached."""
    todo = []
    for key, ask in ledger.keyed(asks):
        history = ledger.history(key, ask)
        if history.answer:
            ledger.settle(key, ask, history.answer, is_cached=True)
        elif history.faults and not ledger.stage.run.retry_failed:  # greedy decoding would only say it again
            ledger.settle(key, ask, f"{history.faults[-1][1]} (--retry-failed asks again)", is_cached=True)
        else:
            todo.append((key, ask))
    if not todo:
        return
    generate = load()
    # Longest first: batches need little padding, and a lack of memory shows at once and not after hours.
    todo.sort(key=lambda item: (-length(item[1]), item[0]))
    room = batch_size * length(todo[0][1])  # the padded length that is thought to fit
    while todo:
        size = min(max(int(room / length(todo[0][1]) + 1e-9), 1), batch_size, len(todo))
        batch, todo = _loaded(ledger, todo[:size]), todo[size:]
        try:
            replies = generate([attachment for _, _, attachment in batch]) if batch else []
        except MemoryError as error:
            if len(batch) == 1:
                key, ask, _ = batch[0]
                ledger.take_error(key, ask, [{"role": "user", "content": ask.content}], "", str(error))
                ledger.settle(key, ask, str(error), is_cached=False)
            else:
                room = len(batch) // 2 * length(batch[0][1])
                ledger.stage.run.progress.say(f"Out of memory with {len(batch)} at once; trying {len(batch) // 2}.")
                todo = [(key, ask) for key, ask, _ in batch] + todo
            continue
        for (key, ask, _), (response, usage) in zip(batch, replies, strict=True):
            result = ledger.take_reply(key, ask, [{"role": "user", "content": ask.content}], response, usage)
            ledger.settle(key, ask, result if isinstance(result, Answer) else str(result), is_cached=False)


def _loaded(ledger: Ledger, items: list[tuple[str, Ask]]) -> list[tuple[str, Ask, Any]]:
    batch = []
    for key, ask in items:
        try:
            batch.append((key, ask, ask.attachment() if ask.attachment else ask.content))
        except ItemError as error:
            ledger.settle(key, ask, str(error), is_cached=False)
    return batch
