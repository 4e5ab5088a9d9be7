"""The garbage collector's settings for the length of a build."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Prefect alone holds a million objects. At the usual thresholds, walking them again and again holds up every call in
# flight.
COLLECT_AFTER = (50_000, 10, 100)


@contextmanager
def tuned() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(*COLLECT_AFTER)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
