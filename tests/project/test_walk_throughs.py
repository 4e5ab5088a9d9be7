"""The commands of the manual's two walk-throughs, as they are printed there."""

import json
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from mtqa.schemas.profile import load_profile
from tests.standin.hub import SHARDS
from tests.support.catalogues import GENRES
from tests.support.music import SHARED_MUSIC, needs_real_music
from tests.support.workspaces import Place

pytestmark = pytest.mark.slow
DOCS = Path(__file__).parents[2] / "docs" / "getting-started"


@pytest.fixture
def follow(server, profile, tmp_path, monkeypatch):
    """Gives what each command printed."""
    monkeypatch.chdir(tmp_path)
    served = profile(
        '[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\nmax_seconds = 3\n'
        '[prices]\n"gpt-audio-1.5" = { input = 1, output = 1 }'
    )

    def run(page):
        commands = re.findall(r"^mtqa (.*)", (DOCS / page).read_text(encoding="utf-8"), re.M)
        results = [
            Place(tmp_path / "data").cli(*shlex.split(re.sub(r"--profile \S+", f"--profile {served}", c)))
            for c in commands
        ]
        assert [result.output for result in results if result.exit_code] == []
        return [result.stdout for result in results]

    return run


def test_rebuilding_jamendo_mt_qa(follow, hub, server, tmp_path):
    names = [f"{GENRES[n % 3]}_Title{n}" for n in range(6)]
    (tmp_path / "multi_qa.json").write_text(json.dumps([{"audio1": a, "audio2": b} for a, b in pairwise(names)]))
    dry_run, *_ = follow("rebuild.md")
    (tmp_path / "ears.toml").write_text((DOCS / "rebuild.md").read_text().partition("```toml\n")[2].partition("```")[0])
    assert load_profile(str(tmp_path / "ears.toml")).checks.stages == ["singing", "tagger", "correct"]

    assert (f"Expected: {len(server.billed)} paid calls" in dry_run, hub.sent) == (True, SHARDS)
    assert json.loads((tmp_path / "official" / "questions" / "multi_qa.json").read_text())


@needs_real_music
def test_using_ones_own_library(follow, tmp_path):
    shutil.copy(SHARED_MUSIC / "jamendo" / "JamendoLyrics.csv", tmp_path / "tracks.csv")
    (tmp_path / "mp3").symlink_to(SHARED_MUSIC / "jamendo" / "mp3")
    (tmp_path / "more-music").symlink_to(SHARED_MUSIC / "assorted")
    preview, *_ = follow("own-library.md")

    assert preview.startswith(
        (DOCS / "own-library.md").read_text(encoding="utf-8").partition("```text\n")[2].partition("```")[0]
    )
    assert [
        (tmp_path / file).stat().st_size > 0 for file in ("for-inspect/train.jsonl", "to-publish/test/metadata.jsonl")
    ] == [True] * 2
