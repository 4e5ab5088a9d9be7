"""Commands that only read start quickly, because they import none of the large libraries."""

import subprocess
import sys

import pytest

import mtqa

PROGRAM = """
import sys
sys.modules.update(dict.fromkeys(("prefect", "scipy", "sklearn", "openai")))
import urllib.request, mtqa
from typer.testing import CliRunner
from mtqa.cli.app import app

workspace, pair_id, library = sys.argv[1:]
for command in ("status", f"explain {pair_id}", "diff 2 3", "align", "check", "leaderboard", "ratings list"):
    result = CliRunner().invoke(app, [*command.split(), "--workspace", workspace], catch_exceptions=False)
    assert result.exit_code == 0, result.output
mtqa.preview(library, workspace=workspace)
with mtqa.audit_page(workspace, port=0) as page:
    for path in ("", "pairs?q=tone", f"pairs/{pair_id}", "checks", "leaderboard", "align", "rate"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page.url + path).read()
"""


@pytest.mark.slow
def test_reading_needs_neither_prefect_nor_scipy(built, clean_build):
    mtqa.refilter(built.root, min_score=4)
    mtqa.evaluate(model="random", workspace=built.root, quiet=True)
    [pair_id] = built.column("SELECT min(pair_id) FROM benchmark")
    command = [sys.executable, "-c", PROGRAM, built.root, pair_id, clean_build.library]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
