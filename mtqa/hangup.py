"""This module treats SIGHUP, which a closed terminal or a dropped SSH connection sends, as Ctrl-C."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

OUTPUTS = (1, 2)  # the file descriptors of standard output and standard error


@contextmanager
def hangup_as_interrupt() -> Iterator[None]:
    """Within the block, SIGHUP raises KeyboardInterrupt, so that the replies in flight are stored.

    It changes nothing under nohup, in a program that handles the signal itself, or outside the main thread.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL):
        yield
        return
    terminals = [output for output in OUTPUTS if os.isatty(output)]

    def interrupt(*_: object) -> None:
        # The shell and the system each send one, and the second would cut short the wait for replies.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        for output in terminals:
            if not os.isatty(output):  # the terminal has closed, and each write to it would raise an error
                os.dup2(os.open(os.devnull, os.O_WRONLY), output)
        raise KeyboardInterrupt

    signal.signal(signal.SIGHUP, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
