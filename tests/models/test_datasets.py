"""The export, through the real `datasets`, which needs torch to read audio."""

import datasets
import numpy as np
import pytest

from tests.music import CODECS, encode, tone, write_manifest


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
