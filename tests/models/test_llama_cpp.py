"""Stages 2 to 4 against a real server. Its model writes nonsense, so this proves the wire and the handling of junk."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress

import pytest

from mtqa.schemas.profile import TEXT_STAGES
from tests.models import smollm
from tests.support.music import captioned_library, captioned_rows, write_manifest

# It gets one thread, because other tests run beside it. conda-forge's build has no instructions for 16-bit floats,
# so a 32-bit attention cache makes it three times as fast.
OPTIONS = ("-c", "8192", "-np", "1", "-fa", "off", "--threads", "1", "--cache-type-k", "f32", "--cache-type-v", "f32")
# It still writes only about 20 tokens a second, hence one pair and one attempt.
SAMPLING = """
max_completion_tokens = 900
max_attempts = 1
timeout = 800
parameters = { seed = 1, temperature = 0.4, repeat_penalty = 1.15 }
"""


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    model = smollm.convert(folder / "smollm.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ.get("LLAMA_SERVER", "llama-server"), "-m", model, "--host", "127.0.0.1", "--port", str(port)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([*command, *OPTIONS], stdout=log, stderr=log) as process,
    ):
        try:
            for _ in range(300):
                assert process.poll() is None, (folder / "log").read_text()
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture
def on_llama(profile, llama_url, server):
    """A profile with these stages on llama.cpp, and the others on the stand-in."""
    return lambda *stages: profile(
        "".join(f'[{s}]\nmodel = "smollm"\nbase_url = "{llama_url}"\n{SAMPLING}\n' for s in stages)
    )


def assert_accounted_for(workspace, summary):
    print(workspace.sql("SELECT stage, status, count(*), any_value(reason) FROM calls GROUP BY 1, 2 ORDER BY 1, 2"))
    assert summary.kept + summary.rejected + summary.failed == summary.pairs > 0
    assert workspace.column("SELECT pair_id FROM pairs ORDER BY 1") == workspace.column(
        "SELECT pair_id FROM decisions WHERE reason != '' ORDER BY 1"
    )
    assert (
        workspace.sql("FROM calls WHERE status = 'error' OR output_tokens = 0 OR response NOT LIKE '%choices%'") == []
    )
    assert workspace.build().calls == 0


def test_the_whole_pipeline_ends_cleanly(workspace, server, on_llama, tmp_path):
    summary = workspace.build(captioned_library(tmp_path, 2), profile=on_llama(*TEXT_STAGES))

    assert not server.counts
    assert workspace.column("SELECT count(*) FROM calls WHERE stage = 'track_qa'") == [2]
    assert_accounted_for(workspace, summary)


@pytest.mark.parametrize("stage", ["compare", "judge"])
def test_each_later_stage_is_reached_and_its_schema_enforced(workspace, on_llama, tmp_path, stage):
    """Nonsense rarely gets this far by itself, so the stand-in makes the other stages."""
    summary = workspace.build(captioned_library(tmp_path, 2), profile=on_llama(stage))

    whole = workspace.column(
        "SELECT json_keys(response ->> '$.choices[0].message.content') FROM calls "
        "WHERE stage = ? AND status != 'cut_off'",
        stage,
    )
    assert whole
    assert {tuple(keys) for keys in whole} <= {("questions", "decline_reason"), ("yes_no", "short_answer", "sentence")}
    assert_accounted_for(workspace, summary)


def test_a_caption_beyond_the_context_fails_only_its_own_pairs(workspace, on_llama, tmp_path):
    rows = captioned_rows(tmp_path, range(2))
    rows[0]["caption"] = "Very long indeed. " * 4000
    summary = workspace.build(write_manifest(tmp_path / "m.csv", rows), profile=on_llama("track_qa"))

    assert (summary.state, summary.failed) == ("finished", 1)
    assert any("HTTP 400" in problem.message and "context" in problem.message for problem in summary.problems)
