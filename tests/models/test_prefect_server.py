"""A real Prefect server of the user's own, and the deployment that the manual describes."""

import json
import os
import re
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.models.cluster import dask_cluster
from tests.support.processes import wait_for
from tests.support.workspaces import COMMAND, KEY

pytestmark = pytest.mark.usefixtures("prefect", "worker_processes")

MANUAL = (Path(__file__).parents[2] / "docs" / "guides" / "prefect.md").read_text(encoding="utf-8")
PREFECT = [sys.executable, "-m", "prefect"]


@contextmanager
def running(command, log, **options):
    with log.open("w") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()


@pytest.fixture
def api(tmp_path, monkeypatch):
    """Gives a function that lists one kind of thing on the server."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/api"
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.setenv("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
    monkeypatch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
    monkeypatch.setenv("PREFECT_API_URL", url)

    def listed(kind):
        with suppress(OSError):
            request = urllib.request.Request(f"{url}/{kind}/filter", b"{}", {"Content-Type": "application/json"})
            with urllib.request.urlopen(request) as response:
                return json.load(response)

    with running([*PREFECT, "server", "start", "--no-ui", "--port", str(port)], tmp_path / "server.log") as process:
        listed.kill = lambda: os.killpg(process.pid, 9)
        wait_for(lambda: listed("flows") is not None)
        yield listed


def test_builds_and_a_deployment_show_on_the_server_without_the_key(api, server, workspace, library, tmp_path):
    server.script = lambda call: call.fails(401, message=f"Bad: {KEY}") if call.number == 1 else None
    with dask_cluster(tmp_path, workers=1) as cluster:
        build = [*COMMAND, "build", library, "--profile", "paper", "--workspace", workspace.root]
        stopped = subprocess.run([*build, "--dask", cluster.address], capture_output=True, text=True, check=False)
        assert "Stopped: gpt-5.1" in stopped.stderr
        assert "Traceback" not in stopped.stderr
        wait_for(lambda: any(task["name"].startswith("on-dask") for task in api("task_runs")))

    [script] = [code for code in re.findall(r"```python\n(.*?)```", MANUAL, re.S) if ".serve(" in code]
    script = script.replace("/srv/music/library.csv", str(library)).replace("/srv/mtqa", str(workspace.root))
    (tmp_path / "serve.py").write_text(script)
    [command] = re.findall(r"^prefect (deployment run .*)$", MANUAL, re.M)
    with running([sys.executable, "serve.py"], tmp_path / "serve.log", cwd=tmp_path):
        wait_for(lambda: api("deployments"))
        subprocess.run([*PREFECT, *command.split()], check=True, capture_output=True, timeout=200)
    assert len(workspace.sql("FROM decisions")) == 12

    assert {run["state_type"] for run in api("flow_runs")} - {"SCHEDULED"} == {"COMPLETED", "FAILED"}
    wait_for(lambda: {"judge", "export"} <= {task["name"].rpartition("-")[0] for task in api("task_runs")})
    [artifact] = [artifact for artifact in api("artifacts") if artifact["key"]]
    assert artifact["key"] == "mtqa-summary"
    assert f"Kept {len(workspace.sql('FROM benchmark')) // 3} of 12 pairs" in artifact["data"]

    assert KEY not in stopped.stdout + stopped.stderr
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert {"prefect.db", "serve.log", "dask.log", "mtqa.duckdb", "metadata.jsonl"} <= {file.name for file in files}
    assert [file for file in files if KEY.encode() in file.read_bytes()] == []


@pytest.mark.first  # as the build's process ends, Prefect may try for two minutes to deliver its events
def test_a_server_that_goes_away_costs_the_build_only_its_report(api, server, workspace, library):
    server.script = lambda call: api.kill() if call.number == 1 else None
    build = [*COMMAND, "build", library, "--profile", "paper", "--workspace", workspace.root, "--json"]
    result = subprocess.run(build, capture_output=True, text=True, check=False, timeout=300)

    assert (result.returncode, json.loads(result.stdout)["calls"]) == (0, 30)
    assert "Warning: The Prefect server did not accept" in result.stderr
