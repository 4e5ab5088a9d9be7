"""The interpreter's settings for the length of a build."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Prefect alone holds a million objects. At the usual thresholds, walking them takes a fifth of a build's CPU, in
# pauses that hold up every call in flight.
COLLECT_AFTER = (50_000, 10, 100)
# The thread that makes the calls gives up the interpreter at each read and write, and usually waits 5 ms to regain it.
SWITCH_SECONDS = 0.0005


@contextmanager
def tuned() -> Iterator[None]:
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    gc.set_threshold(*COLLECT_AFTER)
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)
