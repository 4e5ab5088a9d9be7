"""The profiles and commands of the guide to one's own benchmark, as they are printed there."""

import json
import re
import shlex
from pathlib import Path

import pytest

import mtqa
from tests.support.music import SHARED_MUSIC, captioned_rows, needs_real_music, write_manifest
from tests.support.workspaces import Place

pytestmark = pytest.mark.slow
GUIDE = (Path(__file__).parents[2] / "docs" / "guides" / "own-benchmark.md").read_text(encoding="utf-8")
FREE, *PAID = re.findall(r"^mtqa (.*)", GUIDE, re.MULTILINE)


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text, name in re.findall(r"```toml\n(# (\S+)\n.*?)```", GUIDE, re.DOTALL):
        (tmp_path / name).write_text(text, encoding="utf-8")
    return Place(tmp_path / "data")


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path / "music.csv", captioned_rows(tmp_path, range(12)))


@needs_real_music
def test_the_free_profile_writes_its_types_on_real_music(place):
    result = place.cli(*shlex.split(FREE.replace("music", str(SHARED_MUSIC / "assorted"))))

    assert result.exit_code == 0
    kinds = place.sql("SELECT DISTINCT type, len(track_ids), len(options), evidence FROM benchmark ORDER BY 1")
    assert kinds == [("multiple_choice", 3, 4, "confirmed"), ("ordering", 3, None, "confirmed")]


def test_the_swing_benchmark_is_built_evaluated_exported_and_scored(place, server, manifest, tmp_path):
    results = [place.cli(*shlex.split(command.replace("music", manifest.name))) for command in PAID]

    assert [result.output for result in results if result.exit_code] == []
    assert "the longest" in results[2].stdout
    assert place.sql(
        "SELECT count(DISTINCT pair_id), min(difficulty) FROM benchmark JOIN verdicts USING (item_id)"
    ) == [(20, 2)]
    published = tmp_path / "to-publish"
    rows = list(map(json.loads, (published / "test" / "metadata.jsonl").read_text().splitlines()))
    assert [(row["type"], len(row["track_ids"])) for row in rows] == [("multiple_choice", 3), ("swings_most", 3)] * 20
    card = (published / "README.md").read_text(encoding="utf-8")
    assert all(words in card for words in ("swings the most", "eighth notes", "without musical training"))
    assert len((tmp_path / "for-inspect" / "test.jsonl").read_text().splitlines()) == 40

    gold = published / "test" / "metadata.jsonl"
    said = [{"id": row["item_id"], "prediction": row["answer"]} for row in rows]
    (answers := tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, said)))
    scored = place.cli("score", answers, "--gold", gold)
    assert (scored.exit_code, scored.stdout.count("100.0") >= 2) == (0, True)


def test_in_german_the_checks_that_read_english_say_that_they_did_not_run(place, server, manifest):
    place.build(manifest, profile="german.toml")

    report = mtqa.check(workspace=place.root)
    assert sum("did not run on German" in limit for limit in report.limits) == 4
    assert {"contradicted", "gives_away", "repeats"} & {flag.rule for flag in report.flags} == {"contradicted"}
    assert "did not run on German" in (place.dataset / "README.md").read_text(encoding="utf-8")
    assert "did not run on German" in place.cli("explain", place.column("SELECT pair_id FROM benchmark")[0]).stdout
