"""The offline profile on a labelled library, and on the workspace of an older release."""

import csv
import shutil
from collections import Counter

import duckdb
import pytest

import mtqa
from mtqa.audio import rhythm
from tests.support.music import write_manifest
from tests.support.ratings import rate_as_the_judge

LANGUAGES, INSTRUMENTS = ("French", "English", "", "German", ""), ("piano", "trumpet;drums", "guitar", "flute")


def with_labels(demo, folder, size=None):
    with (demo.root / "library" / "library.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))[:size]
    for number, row in enumerate(rows):
        row["path"], language = demo.root / "library" / row["path"], LANGUAGES[number % 5]
        row |= {"language": language, "vocals": "yes" if language else "no", "instruments": INSTRUMENTS[number % 4]}
    return write_manifest(folder / "labelled.csv", rows), {row["path"].stem: row for row in rows}


@pytest.fixture
def measured(demo, workspace):
    shutil.copytree(demo.root, workspace.root, ignore=shutil.ignore_patterns("library", "dataset"))
    return workspace


@pytest.mark.slow
def test_it_asks_true_questions_on_voice_language_and_instruments_in_even_shares(demo, measured, tmp_path):
    manifest, labels = with_labels(demo, tmp_path)
    measured.build(manifest)
    rows = measured.sql(
        "SELECT attribute, question, answer, evidence, a.name, b.name FROM benchmark "
        "JOIN tracks a ON a.track_id = track_a JOIN tracks b ON b.track_id = track_b WHERE type != 'sentence'"
    )
    shares = Counter(row[0] for row in rows)
    assert {"vocals", "language", "instrumentation"} <= shares.keys()
    assert max(shares.values()) <= len(rows) / 5
    assert set(measured.column("SELECT evidence FROM benchmark")) == {"confirmed"}
    for attribute, question, answer, _, *names in rows:
        if answer.startswith("Track"):
            own = labels[names[answer == "Track B"]]
            if attribute == "vocals":
                assert own["vocals"] == ("yes" if "more" in question else "no")
            elif attribute in ("language", "instrumentation"):
                assert (
                    own["language" if attribute == "language" else "instruments"].split(";")[0]
                    in question.split(",")[0]
                )

    before = set(measured.column("SELECT item_id FROM questions"))
    measured.build(manifest, pairs_per_track=3)
    assert before < set(measured.column("SELECT item_id FROM questions"))


@pytest.mark.slow
def test_labels_are_not_asked_about_where_an_llm_would_judge_the_questions(demo, measured, tmp_path, server):
    (own := tmp_path / "own.toml").write_text('[judge]\nmaker = "openai"\nmodel = "gpt-5.1"')
    measured.build(with_labels(demo, tmp_path)[0], profile=own)
    assert set(measured.column("SELECT item_id FROM questions")) == set(demo.column("SELECT item_id FROM questions"))


@pytest.mark.slow
def test_rated_questions_of_an_older_release_stay_until_the_user_asks_for_new_ones(
    demo, measured, tmp_path, monkeypatch
):
    rate_as_the_judge(measured)
    with duckdb.connect(measured.root / "mtqa.duckdb") as connection:
        connection.execute("UPDATE runs SET reader = 3; DELETE FROM results WHERE stage = 'measure'")
    monkeypatch.setattr(rhythm, "MIN_PULSE", 2)  # This release now finds no tempo at all.
    old, manifest = set(demo.column("SELECT item_id FROM questions")), with_labels(demo, tmp_path)[0]
    for _ in range(2):
        warnings = measured.build(manifest).warnings
        assert set(measured.column("SELECT item_id FROM questions")) == old
        assert sum("--take-new-tags" in warning for warning in warnings) == 2
    assert measured.build(manifest, take_new_tags=True).warnings == []
    assert measured.column("SELECT count(bpm) FROM measurements") == [0]
    assert "language" in measured.column("SELECT attribute FROM questions")
    assert mtqa.status(workspace=measured.root).cost_usd == 0
