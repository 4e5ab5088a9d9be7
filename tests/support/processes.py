"""Running mtqa as a process of its own, and waiting for what it does."""

import os
import signal
import subprocess
import time
import uuid

from tests.support.workspaces import COMMAND

IN_FLIGHT = 2


def default_signals():
    """A shell's background job, and one under nohup, inherit them ignored."""
    for name in (signal.SIGINT, signal.SIGHUP):
        signal.signal(name, signal.SIG_DFL)


def start(workspace, *arguments, in_flight=IN_FLIGHT):
    mark = uuid.uuid4().hex  # inherited by any process that the build starts
    process = subprocess.Popen(
        [*COMMAND, "build", *map(str, arguments), "--workspace", workspace.root, "--concurrency", str(in_flight)],
        env=os.environ | {"MTQA_TEST_MARK": mark},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=default_signals,
    )
    return process, mark


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
