"""The wheel, used outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
# Every Python process, workers included, loads this first.
WATCH_THE_NETWORK = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        address = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        with open(os.environ["HOSTS"], "a") as hosts:
            print(address, file=hosts)

sys.addaudithook(note)
"""


def test_the_demo_runs_from_the_wheel_and_talks_only_to_itself(tmp_path):
    junk = shutil.ignore_patterns(".*", "build", "data", "*.egg-info", "__pycache__")
    source = shutil.copytree(CHECKOUT, tmp_path / "source", symlinks=True, ignore=junk)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert [folder.name for folder in site.iterdir() if folder.suffix != ".dist-info"] == ["mtqa"]
    required = [
        line for line in next(site.glob("*/METADATA")).read_text().splitlines() if line.startswith("Requires-Dist")
    ]
    assert not [line for line in required if ("torch" in line or "transformers" in line) and "extra" not in line]

    (site / "sitecustomize.py").write_text(WATCH_THE_NETWORK)
    (home := tmp_path / "home").mkdir()
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "PYTHONPATH": str(site),
        "HOSTS": str(tmp_path / "hosts"),
    }
    script = (
        "import atexit, sys; from mtqa.__main__ import main; "
        "atexit.register(lambda: print(*(m.__file__ for n, m in sys.modules.items() if n.startswith('mtqa')))); main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "demo"], cwd=home, env=environment, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr
    assert result.stderr.splitlines()[-1].startswith("Filter")  # no noise from Prefect as it ends
    assert all(file.startswith(str(site)) for file in result.stdout.splitlines()[-1].split())
    assert (home / "data" / "demo" / "dataset" / "test" / "metadata.jsonl").stat().st_size
    assert set((tmp_path / "hosts").read_text().split()) == {"127.0.0.1"}
