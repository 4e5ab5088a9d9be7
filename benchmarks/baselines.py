"""Other programs that send the very requests of a build: the bare loop, and Curator."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb

from benchmarks.processes import python
from mtqa.providers.chat_bodies import request_body
from mtqa.schemas.calls import Template

IN_ORDER = "ORDER BY list_position(['track_qa', 'compare', 'judge'], stage), subject"  # as a build sends them


def write_requests(workspace: Path, file: Path) -> Path:
    with duckdb.connect(workspace / "mtqa.duckdb", read_only=True) as store, file.open("w") as out:
        templates = {i: Template.model_validate_json(t) for i, *_, t in store.execute("FROM templates").fetchall()}
        for template_id, messages in store.execute(f"SELECT template_id, messages FROM calls {IN_ORDER}").fetchall():
            print(json.dumps(request_body(templates[template_id], json.loads(messages))), file=out)
    return file


def bare_loop(url: str, requests: Path, in_flight: int) -> dict[str, float]:
    """Return the loop's seconds and CPU seconds for all the requests."""
    took = json.loads(python("-m", "benchmarks.bare", url, requests, str(in_flight)).output)
    return {"bare": took["seconds"], "bare cpu": took["cpu"]}


def curator(interpreter: Path, url: str, requests: Path, in_flight: int) -> dict[str, float]:
    """Return the same for Curator. `interpreter` is the Python of its environment."""
    command = [interpreter, "-P", Path(__file__).with_name("curator_run.py"), url, requests, str(in_flight)]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if ran.returncode:
        sys.exit(f"Curator failed:\n{ran.stderr}")
    took = json.loads(ran.stdout.splitlines()[-1])
    return {"curator": took["seconds"], "curator cpu": took["cpu"]}
