"""The `mtqa` command, and `python -m mtqa`."""

import atexit
import gc
import io
import signal
import sys

from mtqa.hangup import hangup_as_interrupt


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is as gentle as Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot spell is no error
    try:
        from mtqa.cli.app import app
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    atexit.register(gc.freeze)  # or the interpreter spends its last second on collecting Prefect's objects
    with hangup_as_interrupt():
        app(prog_name="mtqa")


if __name__ == "__main__":
    main()
