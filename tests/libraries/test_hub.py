"""Jamendo-QA from the hub, through the real `huggingface_hub` and a stand-in for the hub itself."""

import pytest

from mtqa.errors import InputError, StoppedError
from tests.standin.hub import NAME, SHARDS, TOKEN

ADDRESS = f"hf://datasets/{NAME}"


@pytest.mark.slow
def test_it_is_fetched_a_shard_at_a_time_resumed_and_then_needs_no_hub(workspace, hub):
    assert (workspace.build(ADDRESS, limit=2).tracks, hub.sent) == (2, SHARDS[:1])

    hub.broken = {SHARDS[2]}
    with pytest.raises(StoppedError, match=r"cannot be reached \(status 500\).*What was fetched is kept"):
        workspace.build(ADDRESS)
    hub.broken = set()
    assert (workspace.build(ADDRESS).tracks, hub.sent) == (6, SHARDS)
    assert workspace.sql("SELECT name, genre FROM tracks ORDER BY title LIMIT 2") == [
        ("rock_Title0", "rock"),
        ("jazz_Title1", "jazz"),
    ]
    assert list(workspace.root.rglob("*.parquet")) == []

    hub.stop()
    assert workspace.build().settings.libraries == [ADDRESS]
    assert not [file for file in workspace.root.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()]


def test_a_gated_misspelt_or_unreachable_hub_says_what_to_do(workspace, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_one_that_has_not_accepted")
    result = workspace.cli("build", ADDRESS)
    assert result.exit_code == 2
    assert f"accept its terms at https://huggingface.co/datasets/{NAME}, then run `hf auth login`" in result.stderr
    with pytest.raises(InputError, match="no such dataset"):
        workspace.build(f"{ADDRESS}x")
    with pytest.raises(InputError, match="hf://datasets/OWNER/NAME"):
        workspace.build(f"hf://{NAME}")

    hub.stop()
    with pytest.raises(StoppedError, match=r"cannot be reached .*name that instead"):
        workspace.build(f"{ADDRESS}@main")
