"""Several libraries, twins, given pairs, splits and licences, through whole builds."""

import csv
import json

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mtqa
from mtqa.audio.decode import load
from mtqa.errors import InputError
from mtqa.pairing.splits import assign
from tests.support.music import SHARED_MUSIC, captioned_rows, encode, needs_real_music, tone, write_manifest, write_wav
from tests.support.workspaces import LAB

SHARES = "train=0.5,validation=0.25,test=0.25"


def pairs(place):
    return set(place.column("SELECT pair_id FROM pairs"))


def named_pairs(place):
    sql = "SELECT a.name, b.name FROM pairs JOIN tracks a ON a.track_id = track_a JOIN tracks b ON b.track_id = track_b"
    return set(map(frozenset, place.sql(sql)))


def test_a_second_library_is_paired_with_the_first_and_only_it_is_paid_for(built, clean_build, server, tmp_path):
    before = pairs(built)
    built.build(clean_build.library, write_manifest(tmp_path / "new.csv", captioned_rows(tmp_path, [30, 31])))
    assert (before < pairs(built), server.take_counts()) == (True, {"track_qa": 2, "compare": 4, "judge": 4})
    assert [pair for pair in named_pairs(built) if len(pair & {"song30", "song31"}) == 1]


@needs_real_music
@pytest.mark.slow
def test_two_encodings_of_one_recording_are_never_paired(workspace, tmp_path):
    originals = [SHARED_MUSIC / "stems" / "armygeddon" / f"{name}.ogg" for name in ("guitar", "other")]  # equally long
    for file in originals:
        write_wav(tmp_path / "copies" / f"{file.stem} again.wav", load(file, 16_000))
    encode(tmp_path / "copies" / "guitar late.mp3", 0.5 * load(originals[0], 48_000)[30_011:])

    for _ in range(2):
        summary = workspace.build(*originals, tmp_path / "copies", pairs_per_track=9)
        assert (summary.tracks, summary.pairs) == (5, 6)
        assert {frozenset(name.split()[0] for name in pair) for pair in named_pairs(workspace)} == {
            frozenset(["guitar", "other"])
        }
        assert "one recording: 4" in " ".join(summary.warnings)


@pytest.mark.slow
def test_an_exported_list_rebuilds_the_same_pairs_whatever_the_seed(built, clean_build, server, tmp_path):
    with pytest.raises(InputError, match="a copy of it"):
        built.build(pairs=built.dataset / "pairs.jsonl")
    before, listed = pairs(built), (built.dataset / "pairs.jsonl").rename(tmp_path / "pairs.jsonl")
    assert built.build(seed=5).pairs_left == len(before - pairs(built)) > 0
    server.take_counts()
    built.build(pairs=listed, seed=6)
    assert (pairs(built), server.take_counts()) == (before, {})
    assert built.build().settings.pairs == str(listed)
    with pytest.raises(InputError, match="--pairs none"):
        built.build(pairs_per_track=3)


@pytest.mark.slow
def test_the_published_list_is_matched_by_name_and_only_its_tracks_are_paid_for(lab, workspace, server, tmp_path):
    records = [
        {"audio1": "song1", "audio2": "song2", "qa_pairs": [{"type": "yes_no", "question": "?", "answer": "yes"}]},
        *[{"track1": "song3.wav", "track2": "song2", "qa_type": kind} for kind in ("yes_no", "sentence")],
        {"audio1": "song2", "audio2": "song1"},
        {"audio1": "song4", "audio2": "absent"},
        {"audio1": "song5", "audio2": "song5"},
    ]
    (listed := tmp_path / "multi_qa.json").write_text(json.dumps({"data": records}))
    assert lab.build(workspace, pairs=listed, limit=2).pairs == 1
    summary = lab.build(workspace, pairs=listed)

    assert named_pairs(workspace) == {frozenset(["song1", "song2"]), frozenset(["song2", "song3"])}
    assert server.take_counts() == {"track_qa": 3, "compare": 2, "judge": 2}
    assert [problem.message for problem in summary.problems] == [
        "1 of its pairs name a track that is not here, such as absent",
        "1 of its pairs pair a track with its own audio, such as song5",
    ]
    before = pairs(workspace)
    workspace.build(pairs="none")
    assert before < pairs(workspace)

    listed.write_text('[{"audio1": "song1"}]')
    with pytest.raises(InputError, match=r"multi_qa\.json, item 1: a pair needs"):
        workspace.build(pairs=listed)


@pytest.mark.slow
def test_splits_share_no_track_lose_no_paid_pair_and_outlast_growth(lab, workspace, server, tmp_path):
    lab.build(workspace, limit=4)  # before anyone thought of splits
    summary = lab.build(workspace, splits=SHARES)
    splits = dict(workspace.sql("SELECT track_id, split FROM tracks"))
    assert sorted(map(list(splits.values()).count, set(splits.values()))) == [5, 5, 10]
    assert server.take_counts()["compare"] == summary.pairs  # the trial's among them
    for split in ("train", "validation", "test"):
        rows = workspace.exported(f"{split}/metadata.jsonl")
        assert {splits[row[side]] for row in rows for side in ("track_a", "track_b")} == {split}
        assert all((workspace.dataset / split / row["audio_b_file_name"]).exists() for row in rows)

    before = pairs(workspace)
    workspace.build(lab.library, write_manifest(tmp_path / "new.csv", captioned_rows(tmp_path, range(30, 34))))
    assert before < pairs(workspace)
    grown = dict(workspace.sql("SELECT track_id, split FROM tracks"))
    assert splits.items() <= grown.items()

    workspace.build(pairs=(workspace.dataset / "pairs.jsonl").rename(tmp_path / "pairs.jsonl"), seed=1)
    assert dict(workspace.sql("SELECT track_id, split FROM tracks")) == grown


def test_splits_that_would_lose_paid_pairs_are_refused_before_any_call(built, server):
    with pytest.raises(InputError, match="Add --seed 1"):
        built.build(splits=SHARES)
    for text in ("train=0.8", "dev=0.5,test=0.5", "80/20", "train=nan,test=1"):
        with pytest.raises(InputError, match="add up to 1"):
            built.build(splits=text)
    assert (server.take_counts(), mtqa.status(built.root).settings.splits) == ({}, {})


@given(st.integers(0, 200), st.integers(0, 9))
def test_splits_have_the_asked_sizes(size, seed):
    found = list(assign(map(str, range(size)), {"train": 0.8, "test": 0.2}, {}, [], seed).values())
    assert (len(found), abs(found.count("test") - 0.2 * size) <= 1) == (size, True)


def test_licences_are_admitted_by_the_profile_and_attributed_with_their_source(workspace, server, profile, tmp_path):
    stated = ["cc-by-4.0", "BY", "CC0", "", "CC BY-NC", "by-nc 3.0"]
    rows = [
        row | {"licence": text, "url": "https://a.invalid/1"}
        for row, text in zip(captioned_rows(tmp_path, range(6)), stated, strict=True)
    ]
    rows[0]["artist"] = "=1+1"
    rows[1]["path"] = encode(tmp_path / "song1.mp3", tone(9, rate=48_000), copyright="CC BY-ND 3.0")
    library = write_manifest(tmp_path / "m.csv", rows)
    summary = workspace.build(
        library,
        profile=profile(
            'licences = ["CC-BY", "cc0", "unknown"]\n[thresholds]\n'
            + "correctness = 1\ncomparative_validity = 1\nreasoning_quality = 1"
        ),
    )

    assert (summary.tracks, server.take_counts()["track_qa"], summary.unknown_licences) == (4, 4, 2)
    assert [problem.subject for problem in summary.problems] == ["Licence CC BY-NC", "Licence CC BY-NC 3.0"]
    with (workspace.dataset / "attribution.csv").open(encoding="utf-8-sig") as text:
        credits = sorted(csv.DictReader(text), key=lambda row: row["title"])
    assert [(row["licence"], row["licence_status"], row["licence_as_stated"]) for row in credits] == [
        ("CC BY 4.0", "known", "cc-by-4.0 (m.csv)"),
        ("CC BY", "conflicting", "BY (m.csv); CC BY-ND 3.0 (the file's tags)"),
        ("CC0", "known", "CC0 (m.csv)"),
        ("unknown", "unknown", ""),
    ]
    assert [credits[0][name] for name in ("artist", "url", "licence_url")] == [
        "'=1+1",
        "https://a.invalid/1",
        "https://creativecommons.org/licenses/by/4.0/",
    ]
    assert "missing or not recognised: 1." in (workspace.dataset / "README.md").read_text()
    with pytest.raises(InputError, match="'CC BI' is not a licence"):
        workspace.build(library, profile=profile('licences = ["CC BI"]'))


@pytest.mark.slow
def test_genres_that_an_older_release_did_not_read_repay_nothing_unless_asked(workspace, server, tmp_path):
    rows = [{"path": row["path"], "caption": row["caption"]} for row in captioned_rows(tmp_path, range(3))]
    (own := tmp_path / "lab.toml").write_text(LAB)
    workspace.build(write_manifest(tmp_path / "m.csv", rows), profile=own)
    with duckdb.connect(workspace.root / "mtqa.duckdb") as store:  # as the migration marks that release's runs
        store.execute("UPDATE runs SET reader = 0")
    write_manifest(tmp_path / "m.csv", [row | {"Genres": "rock"} for row in rows])  # a heading that it passed over
    server.take_counts()

    assert ("--take-new-tags" in workspace.build().warnings[0], server.take_counts()) == (True, {})
    workspace.build(take_new_tags=True)
    assert (server.take_counts()["track_qa"], workspace.build().calls) == (3, 0)
    assert set(workspace.column("SELECT genre FROM tracks")) == {"rock"}
