"""The export, through the real `datasets`, which needs torch to read audio."""

import datasets
import numpy as np
import pytest

import mtqa
from tests.support.exports import designed_build, without_options_in_test
from tests.support.music import CODECS, encode, tone, write_manifest


@pytest.mark.parametrize("suffixes", [list(CODECS), [".m4a"] * 4], ids=["every format", "only m4a"])
def test_datasets_loads_and_decodes_the_right_track_on_each_side(workspace, server, tmp_path, suffixes):
    rows = [
        {"path": encode(tmp_path / f"{n}{suffix}", tone(10 * n, 4, 48_000)), "caption": f"Tone {n}."}
        for n, suffix in enumerate(suffixes)
    ]
    summary = workspace.build(write_manifest(tmp_path / "m.csv", rows), profile="paper")
    hertz = {track_id: 110 + 130 * int(name) for track_id, name in workspace.sql("SELECT track_id, name FROM tracks")}

    loaded = datasets.load_dataset("audiofolder", data_dir=str(workspace.dataset), cache_dir=str(tmp_path / "cache"))

    assert (list(loaded), len(loaded["test"])) == (["test"], summary.questions)
    for row in loaded["test"]:
        for side in "ab":
            audio = row[f"audio_{side}"].get_all_samples()
            second = audio.data[0, audio.sample_rate : 2 * audio.sample_rate].numpy()
            assert np.abs(np.fft.rfft(second)).argmax() == hertz[row[f"track_{side}"]]


@pytest.mark.parametrize("audio", [True, False])
def test_datasets_loads_the_splits_as_the_card_says(lab, workspace, tmp_path, monkeypatch, audio):
    lab.build(workspace, splits="train=0.5,validation=0.25,test=0.25")
    folder = mtqa.export_dataset(tmp_path / "out", workspace=workspace.root, audio=audio)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    code = (folder / "README.md").read_text().partition("```python")[2].partition("```")[0]
    exec(code.replace("path/to/this/folder", str(folder)), made := {})

    sizes = dict(workspace.sql("SELECT split, count(*) FROM benchmark JOIN tracks ON track_id = track_a GROUP BY 1"))
    assert (len(made["questions"]), "audio_a" in made["questions"].features) == (sizes["test"], audio)
    if audio:
        assert datasets.load_dataset("audiofolder", data_dir=str(folder)).num_rows == sizes


def test_datasets_loads_a_design_of_ones_own_even_if_one_split_has_no_options(tmp_path, monkeypatch):
    place = designed_build(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    for step in ("metadata.jsonl", "metadata.parquet"):
        folder = mtqa.export_dataset(tmp_path / step.replace(".", "-"), workspace=place.root)
        assert [file.name for file in folder.glob("test/metadata.*")] == [step]
        loaded = datasets.load_dataset("audiofolder", data_dir=str(folder))
        rows = [row for split in loaded.values() for row in split]
        gold = place.sql("SELECT item_id, track_ids, options FROM benchmark ORDER BY 1")
        assert sorted((row["item_id"], row["track_ids"], row["options"]) for row in rows) == gold
        audio = rows[0]["audio_c"].get_all_samples()
        second = audio.data[0, audio.sample_rate : 2 * audio.sample_rate].numpy()
        assert np.abs(np.fft.rfft(second)).argmax() == place.pitches[rows[0]["track_ids"][2]]
        without_options_in_test(place)

    folder = mtqa.export_dataset(tmp_path / "text", workspace=place.root, audio=False)
    code = (folder / "README.md").read_text().partition("```python")[2].partition("```")[0]
    exec(code.replace("path/to/this/folder", str(folder)), made := {})
    assert len(made["questions"]) == len(loaded["test"])
