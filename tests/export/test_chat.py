"""Conversations for fine-tuning."""

import json

import numpy as np
import pytest

import mtqa
from mtqa.errors import InputError
from mtqa.questions.matching import grade_answer
from mtqa.store import access, reviews, runs
from mtqa.store.workspace import Workspace
from tests.support.exports import WHO, designed_build
from tests.support.music import captioned_rows, encode, pitch, write_manifest, write_wav


def export(place, out, **options):
    folder = mtqa.export_dataset(out, workspace=place.root, format="chat", **options)
    return {file.stem: list(map(json.loads, file.read_bytes().splitlines())) for file in folder.glob("*.jsonl")}


@pytest.mark.slow
def test_each_conversation_has_its_clips_in_order_and_a_reply_that_scores(tmp_path):
    place, out = designed_build(tmp_path), tmp_path / "out"
    [item_id] = place.column("SELECT min(item_id) FROM benchmark WHERE type = 'sentence'")
    mtqa.mend(
        item_id, answer="Track A says <audio>, Track B <think>, and Track C neither.", workspace=place.root, **WHO
    )
    plain, rich = export(place, out), export(place, out, reasoning=True, track_qa=True)
    with access.reading(Workspace(place.root)) as connection:
        items = {item.item_id: item for item in reviews.kept_items(runs.current_run(connection))}
    splits = dict(place.sql("SELECT track_id, split FROM tracks"))

    assert sorted(row["item_id"] for rows in plain.values() for row in rows) == sorted(items)
    for split, row in ((split, row) for found in (plain, rich) for split, rows in found.items() for row in rows):
        asked, reply = (message["content"] for message in row["messages"])
        assert (asked + reply).count("<audio>") == len(row["audios"])
        assert {splits[name[6:22]] for name in row["audios"]} == {split}
        if item := items.get(row["item_id"]):
            assert [pitch(out / name) for name in row["audios"]] == [place.pitches[i] for i in item.heard]
            assert item.shown_question in asked
            assert grade_answer(item, reply)[1]["fair"] or not item.choices
    assert not any("<think>" in row["messages"][1]["content"] for row in plain["train"])
    first = rich["test"][0]
    assert first["messages"][1]["content"].startswith(f"<think>\n{items[first['item_id']].reasoning}\n</think>")
    single = [row for rows in rich.values() for row in rows if row["type"] == "single_track"]
    assert (
        len(single)
        == place.column("SELECT count(*) FROM track_qa WHERE NOT regexp_matches(answer, 'unsure|Not desc')")[0]
    )
    assert "hears the tracks" not in (out / "README.md").read_text()


def test_without_splits_it_warns_that_training_would_hear_the_test_tracks(demo, tmp_path):
    result = demo.cli("export", "--format", "chat", "--no-audio", "--out", tmp_path / "out")
    assert "Warning: There is no train split" in result.stderr
    assert "**There is no train split" in (tmp_path / "out" / "README.md").read_text()


@pytest.mark.parametrize("kind", ["recording", "song"])
def test_it_warns_of_a_training_track_that_is_another_file_of_a_test_track(workspace, server, tmp_path, kind):
    rows = captioned_rows(tmp_path, range(4))
    if kind == "song":
        rows[2] |= {"artist": "ARTIST0", "title": "Title 0"}
    else:
        chance, note = np.random.default_rng(0), np.arange(4_000) / 16_000
        music = 0.3 * np.concatenate(
            [np.sin(6.28 * chance.uniform(200, 900) * note) * np.exp(-9 * note) for _ in range(30)]
        )
        write_wav(tmp_path / rows[0]["path"], music)
        rows[2]["path"] = encode(tmp_path / "audio" / "song2.mp3", 0.7 * music, rate=16_000)
    pairs = [
        {"audio1": f"song{n}", "audio2": f"song{n + 1}", "split": split} for n, split in ((0, "train"), (2, "test"))
    ]
    workspace.build(
        write_manifest(tmp_path / "m.csv", rows), profile="paper", pairs=write_manifest(tmp_path / "p.csv", pairs)
    )
    mtqa.refilter(workspace.root, min_score=1)
    ids = dict(workspace.sql("SELECT name, track_id FROM tracks"))
    result = workspace.cli("export", "--format", "chat", "--out", tmp_path / "out")
    assert f"as a test or validation track: 1, such as {ids['song0']} and {ids['song2']}." in result.stderr


def test_a_choice_that_a_format_would_ignore_is_refused(demo, tmp_path):
    with pytest.raises(InputError, match="--track-qa is only for --format chat"):
        mtqa.export_dataset(tmp_path / "out", workspace=demo.root, track_qa=True)
    with pytest.raises(InputError, match="would lose your choices"):
        mtqa.export_dataset(workspace=demo.root, licence="mit")


def test_a_single_track_question_that_has_no_answer_is_left_out(demo, tmp_path):
    answers = [
        row["messages"][1]["content"] for row in export(demo, tmp_path / "o", track_qa=True, audio=False)["test"]
    ]
    assert any("unsure" in answer for answer in demo.column("SELECT answer FROM track_qa"))
    assert [answer for answer in answers if answer.endswith("is unsure.")] == []


@pytest.mark.parametrize("format", ["chat", "parquet", "lmms-eval"])
@pytest.mark.slow
def test_a_dataset_without_questions_is_refused_by_the_formats_that_could_not_be_loaded(built, tmp_path, format):
    for pair_id in built.column("SELECT DISTINCT pair_id FROM benchmark"):
        mtqa.override(pair_id, "drop", by="synthetic", note="No.", workspace=built.root)
    with pytest.raises(InputError, match="has no question, so nothing was written"):
        mtqa.export_dataset(tmp_path / "out", workspace=built.root, format=format)
