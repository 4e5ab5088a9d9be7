"""Real processes, really killed."""

import asyncio
import fcntl
import json
import os
import pty
import random
import signal
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import mtqa
from tests.standin.replies import completion
from tests.support.music import captioned_rows, folder_hashes, tone, write_manifest, write_wav
from tests.support.processes import IN_FLIGHT, default_signals, start, wait_for
from tests.support.workspaces import COMMAND, Place, bill

pytestmark = pytest.mark.slow


def marked(mark):
    processes = psutil.process_iter(["environ", "status"])
    return [
        p for p in processes if (p.info["environ"] or {}).get("MTQA_TEST_MARK") == mark and p.info["status"] != "zombie"
    ]


def hold(server, stage, after):
    """Answer `after` calls of a stage and hold the rest, until the event is set."""
    release, seen = threading.Event(), []

    async def script(call):
        if call.stage == stage:
            seen.append(call)
            while seen.index(call) >= after and not release.is_set():
                await asyncio.sleep(0.02)

    server.script = script
    return release, lambda: len(seen) == after + IN_FLIGHT


def test_a_build_killed_in_every_stage_gives_the_same_dataset(workspace, server, profile, tmp_path):
    for number in range(6):
        write_wav(tmp_path / "music" / f"{number}.wav", tone(number, seconds=60))
    own = profile('[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"')
    clean = Place(tmp_path / "clean")
    clean.build(tmp_path / "music", profile=own)
    needed = server.take_counts()

    process, mark = start(workspace, tmp_path / "music", "--profile", own)
    wait_for(lambda: len(marked(mark)) > 1)  # its workers are reading the audio
    process.kill()
    process.communicate()
    wait_for(lambda: not marked(mark))

    for stage in needed:
        _, is_held = hold(server, stage, after=3)
        process, mark = start(workspace, tmp_path / "music", "--profile", own)
        wait_for(is_held)
        time.sleep(1)  # the last second's replies may be repeated; this leaves none
        process.kill()
        process.communicate()
        wait_for(lambda mark=mark: not marked(mark))
    assert mtqa.status(workspace.root).latest.state == "stopped"

    server.script = None
    workspace.build()
    assert server.take_counts() == {stage: calls + IN_FLIGHT for stage, calls in needed.items()}
    assert folder_hashes(workspace.dataset) == folder_hashes(clean.dataset)


@pytest.mark.first
@pytest.mark.timeout(900)
def test_twenty_kills_at_random_give_the_clean_dataset_within_the_budget(workspace, server, profile, tmp_path):
    """The library is large enough for all that a build does ahead of its turn."""
    rows, chance = captioned_rows(tmp_path, range(300)), random.Random(0)
    for row in rows:
        write_wav(tmp_path / row["path"], np.random.default_rng(chance.getrandbits(32)).normal(0, 0.1, 25_000), 8_000)
    library, clean = write_manifest(tmp_path / "m.csv", rows), Place(tmp_path / "clean")
    own = profile("".join(f"[{stage}]\nmax_completion_tokens = 400\n" for stage in ("track_qa", "compare", "judge")))
    clean.build(library, profile=own)
    calls, budget = sum(server.take_counts().values()), 2.5 * bill(server.billed)
    server.billed.clear()

    async def script(call):
        await asyncio.sleep(chance.choice([0.02] * 20 + [0.5]))

    server.script, first = script, (library, "--profile", own, "--budget", budget)
    moments = sorted(chance.sample(range(1, calls), 20))  # by the number of calls so far
    for number, moment in enumerate(moments):
        process, mark = start(workspace, *first * (number == 0), in_flight=8)
        moment = max(moment, server.counts.total() + 1)
        wait_for(lambda moment=moment, process=process: server.counts.total() >= moment or process.poll() is not None)
        process.kill()
        assert process.wait() == -signal.SIGKILL, process.stderr.read()
        process.communicate()
        wait_for(lambda mark=mark: not marked(mark))

    left = workspace.build().settings.budget
    last_run = workspace.column("SELECT sum(cost_usd) FROM calls WHERE run_id = (SELECT max(run_id) FROM runs)")[0] or 0
    assert folder_hashes(workspace.dataset) == folder_hashes(clean.dataset)
    assert server.counts.total() > calls
    # The calls that the kills cut short count too, although the store never heard of them.
    sent = [(call.body["model"], completion(call.body, call.reply)["usage"], False) for call in server.calls[calls:]]
    assert bill(sent) - last_run <= budget - left
    assert bill(sent) <= budget
    assert not list(workspace.root.glob(".dataset.*"))


@pytest.mark.parametrize(
    ("stop", "replies_land"), [(signal.SIGINT, True), (signal.SIGHUP, True), (signal.SIGTERM, False)]
)
def test_a_signal_stops_the_build_and_says_how_to_go_on(workspace, server, library, stop, replies_land):
    release, is_held = hold(server, "compare", after=4)
    process, mark = start(workspace, library, "--profile", "paper")
    wait_for(is_held)

    running = json.loads(workspace.cli("status", "--json").stdout)["building"]
    assert (running["pid"], "compare" in [stage["stage"] for stage in running["stages"]]) == (process.pid, True)
    second = workspace.cli("build")
    assert second.exit_code == 2
    assert f"another build (process {process.pid})" in second.output

    os.killpg(process.pid, stop)
    assert any(line.startswith("Stopping") for line in process.stderr)
    if replies_land:
        time.sleep(0.5)
        release.set()
    errors = process.stderr.read()
    process.communicate()
    assert process.returncode == 1
    assert errors == "Interrupted. All finished work is stored. Run the same command again to resume.\n"
    assert not marked(mark)

    server.script = None
    workspace.build()
    assert server.counts["compare"] == 12 + (0 if replies_land else IN_FLIGHT)


@pytest.mark.parametrize("is_a_script", [False, True], ids=["the command", "a script"])
def test_closing_the_terminal_pays_for_no_call_twice(workspace, server, library, is_a_script):
    def in_its_terminal():
        default_signals()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    script = f"import mtqa; mtqa.build('{library}', workspace='{workspace.root}', profile='paper', concurrency=2)"
    command = [*COMMAND, "build", library, "--workspace", workspace.root, "--profile", "paper", "--concurrency", "2"]
    release, is_held = hold(server, "compare", after=4)
    window, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = [sys.executable, "-c", script] if is_a_script else command
    process = subprocess.Popen(command, **streams, start_new_session=True, preexec_fn=in_its_terminal)
    os.close(terminal)
    os.set_blocking(window, False)

    def is_held_and_drawn():
        with suppress(BlockingIOError):
            os.read(window, 1 << 16)
        return is_held()

    wait_for(is_held_and_drawn)
    os.close(window)
    time.sleep(0.5)
    process.send_signal(signal.SIGHUP)  # the shell passes on one more
    time.sleep(0.5)
    release.set()
    assert process.wait() in (1, -signal.SIGINT)

    server.script = None
    workspace.build()
    assert server.counts["compare"] == 12
