"""This module starts the `mtqa` command, which also runs as `python -m mtqa`."""

import atexit
import gc
import io
import signal
import sys

from mtqa.hangup import hangup_as_interrupt


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a job scheduler's stop then acts like Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # escape what the terminal cannot encode
    try:
        from mtqa.cli.app import app
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    atexit.register(gc.freeze)  # collecting Prefect's objects would delay the exit by a second
    with hangup_as_interrupt():
        app(prog_name="mtqa")


if __name__ == "__main__":
    main()
