"""A disk that fills costs no reply."""

import asyncio
import subprocess

import pytest

import mtqa
from mtqa.errors import StoppedError
from mtqa.store.writer import Writer
from tests.support.music import folder_hashes
from tests.support.workspaces import Place

pytestmark = pytest.mark.slow


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    try:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "none", folder], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs the right to mount a small tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(25 << 20))


def test_a_disk_that_really_fills_gives_a_clear_error_and_loses_no_reply(server, lab, disk):
    place = Place(disk / "workspace")

    async def script(call):
        if call.stage == "compare" and not (disk / "filler").exists():
            fill(disk)
        await asyncio.sleep(0.2 * (call.stage == "compare"))

    server.script = script
    for _ in range(2):  # the second finds it full from the start
        result = place.cli("build", *lab.arguments, "--concurrency", 4)
        assert result.exit_code == 1
        assert "No space left on device" in result.output
        assert "free some space" in result.output
    assert server.counts["track_qa"] == 20
    assert 4 <= server.counts["compare"] < 40
    assert mtqa.status(place.root).usage[0].calls == 20

    (disk / "filler").unlink()
    server.script = None
    place.build()
    assert server.take_counts() == {"track_qa": 20, "compare": 40, "judge": 40}
    assert folder_hashes(place.dataset) == lab.hashes
    assert not (place.root / ".reserve").exists()


@pytest.mark.parametrize("went_through", [False, True])
def test_replies_whose_commit_failed_are_stored_once_by_the_next_build(
    workspace, server, lab, monkeypatch, went_through
):
    commit = Writer._commit

    def full_disk(self, tables):
        if went_through or "calls" not in tables:
            commit(self, tables)
        if "calls" in tables:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "_commit", full_disk)
        with pytest.raises(StoppedError, match="No space left"):
            lab.build(workspace)
    assert server.counts.keys() == {"track_qa"}
    assert mtqa.status(workspace.root).unstored_calls == server.counts["track_qa"]

    workspace.build()
    assert sum(server.counts.values()) == len(workspace.sql("FROM calls")) == 100
