"""Jamendo-QA as it really is: its names, its captions and its own single-track questions."""

import json
import re
import unicodedata
from pathlib import Path

import pytest

import mtqa
from benchmarks.real_captions import write_library
from mtqa.errors import InputError
from mtqa.libraries import finder
from mtqa.questions.answers import read_answer
from mtqa.replies.refusals import refuses_to_hear
from mtqa.replies.text import visible_text
from mtqa.rules.statement_parser import read_statements
from mtqa.schemas.benchmark import Item
from tests.support.music import SHARED_MUSIC, captioned_library, write_manifest

REAL = SHARED_MUSIC.with_name("captions")
needs_real_captions = pytest.mark.skipif(not REAL.is_dir(), reason="needs real captions in ../shared/captions")
TWINS = ("electronic_WAKEUP", "electronic_WakeUp")
OWN_QUESTIONS = '[track_qa]\nmaker = "library"\n'


@pytest.fixture(scope="module")
def real():
    return [json.loads(line) for line in (REAL / "captions.jsonl").read_bytes().splitlines()]


def touch(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / f"{name}.wav").touch()


def captions_by_name(library, **options):
    return {entry.path.stem: entry.caption for entry in mtqa.preview(library, quiet=True, **options).entries}


@pytest.mark.parametrize(("column", "spelling"), [("id", "{}"), ("path", "audio/{}.wav"), ("path", "/mnt/far/{}.wav")])
@pytest.mark.parametrize("here", [TWINS, TWINS[1:]], ids=["both files", "one file"])
def test_names_that_differ_only_in_case_each_get_their_own_file_or_none(tmp_path, column, spelling, here):
    touch(tmp_path / "audio", here)
    manifest = write_manifest(tmp_path / "m.csv", [{column: spelling.format(n), "caption": n} for n in TWINS])
    found = mtqa.preview(manifest, audio_dir=tmp_path / "audio", quiet=True)
    assert [(entry.path.stem, entry.caption) for entry in found.entries] == [(name, name) for name in here]
    assert len(found.skipped) == len(TWINS) - len(here)


def test_a_disk_that_ignores_case_does_not_give_one_file_to_both_rows(tmp_path, monkeypatch):
    touch(tmp_path, TWINS[1:])
    monkeypatch.setattr(finder, "_file_as_written", lambda root, name: root / name)
    monkeypatch.setattr(Path, "is_file", lambda _: True)
    manifest = write_manifest(tmp_path / "m.csv", [{"path": f"{name}.wav", "caption": name} for name in TWINS])
    assert captions_by_name(manifest) == {TWINS[1]: TWINS[1]}


def test_a_third_spelling_of_two_such_files_is_ambiguous(tmp_path):
    touch(tmp_path, TWINS)
    with pytest.raises(InputError, match="could be"):
        captions_by_name(write_manifest(tmp_path / "m.csv", [{"id": "electronic_wakeup"}]))


def test_an_answer_tells_two_such_names_apart():
    item = Item(
        item_id="i", pair_id="p", track_a=TWINS[0], track_b=TWINS[1], type="short_answer", question="", answer=""
    )
    assert [read_answer(item, name) for name in TWINS] == ["Track A", "Track B"]


@pytest.mark.parametrize(
    ("names", "genres"),
    [
        (("accordion_Morning", "guitar_FallenLeaves", "sad_Tuesday"), ["accordion", "guitar", "sad"]),
        (("bass_01", "drums_OH", "guitar_Take2", "piano_left"), [None] * 4),
    ],
)
def test_a_small_part_of_jamendo_qa_has_its_genres_and_a_folder_of_takes_has_none(tmp_path, names, genres):
    touch(tmp_path, names)
    assert [entry.genre for entry in mtqa.preview(tmp_path, quiet=True).entries] == genres


@needs_real_captions
@pytest.mark.parametrize("column", ["id", "path"])
def test_every_real_track_loads_under_its_own_caption(real, tmp_path, column):
    touch(tmp_path / "audio", [row["id"] for row in real])
    manifest = write_manifest(tmp_path / "m.csv", [{column: row[column], "caption": row["caption"]} for row in real])
    assert captions_by_name(manifest) == {row["id"]: row["caption"].strip() for row in real}


@needs_real_captions
def test_the_keys_tempi_and_lengths_of_real_captions_are_read_and_no_chord_is(real):
    """The reference is the first key, tempo and length in each caption, found without regard to what surrounds it."""
    keys = tempi = wrong_lengths = 0
    for row in real:
        text, said = " ".join(unicodedata.normalize("NFKC", row["caption"]).split()), read_statements(row["caption"])
        key = re.search(r"\b([A-G])([♭♯b#]|.flat|.sharp)?\W?(major|minor)", text)
        semitone = key and "C D EF G A B".index(key[1]) + (
            {"♭": -1, "b": -1, "t": -1}.get(key[2][-1], 1) if key[2] else 0
        )
        tonics = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"]
        assert said.keys[:1] == ((f"{tonics[semitone % 12]} {key[3]}",) if key else ()), row["id"]
        assert len(said.keys) <= 1 + ("relative" in text), row["id"]
        tempo = re.search(r"(\d+(?:\.\d+)?)\W?BPM", text)
        assert [span.value for span in said.tempi[:1]] == ([float(tempo[1])] if tempo else []), row["id"]
        keys, tempi = keys + bool(key), tempi + bool(tempo)
        wrong_lengths += not said.lengths[0].fits(row["duration"])
    assert (keys, tempi, wrong_lengths) == (897, 898, 595)


@needs_real_captions
def test_the_reader_of_replies_leaves_every_real_caption_as_it_is(real):
    assert [row["id"] for row in real if visible_text(row["caption"]) != row["caption"]] == []
    assert [row["id"] for row in real if refuses_to_hear(row["caption"])] == []


@pytest.mark.slow
@needs_real_captions
def test_real_captions_and_their_questions_build_a_dataset(real, workspace, server, profile, tmp_path):
    names = [row["id"].casefold() for row in real]
    twins = [row for row in real if names.count(row["id"].casefold()) > 1]
    summary = workspace.build(write_library(REAL, tmp_path / "music", twins, 4), profile=profile(OWN_QUESTIONS))

    assert (summary.tracks, summary.problems, summary.kept > 0) == (12, [], True)
    assert server.take_counts() == {"compare": summary.pairs, "judge": summary.pairs}
    listed = map(json.loads, (REAL / "track_qa.jsonl").read_bytes().splitlines())
    paths = {row["path"] for row in twins}
    assert set(workspace.sql("SELECT name, question FROM track_qa JOIN tracks USING (track_id)")) == {
        (Path(row["path"]).stem, row["question"]) for row in listed if row["path"] in paths
    }
    assert mtqa.explain(twins[0]["id"], workspace=workspace.root).tracks[0].track.name == twins[0]["id"]


def questions(numbers, column="path", spelling="audio/song{}.wav"):
    return [
        {column: spelling.format(n, q), "question": f"Question {q}?", "answer": f"Answer {q} on {n}."}
        for n in numbers
        for q in range(2)
    ]


@pytest.mark.slow
def test_a_librarys_questions_reach_the_writer_and_the_export_in_any_order_and_spelling(
    workspace, server, profile, tmp_path
):
    library = captioned_library(tmp_path / "music", 4)
    write_manifest(library.with_name("track_qa.csv"), questions([0, 1, 2, 9]))
    summary = workspace.build(library, profile=profile(OWN_QUESTIONS))

    assert server.take_counts() == {"compare": 3, "judge": 3}
    assert [(Path(p.subject).name, "no single-track questions" in p.message) for p in summary.problems] == [
        ("song3.wav", True)
    ]
    track = json.loads(server.calls[0].body["messages"][1]["content"])["track_a"]
    assert track["notes"] == [f"Question {q}? Answer {q} on {track['caption'][-2]}." for q in range(2)]
    assert "| 2 Single-track QA | the library's own questions | 3 |" in (workspace.dataset / "README.md").read_text()

    (tmp_path / "exported.jsonl").write_bytes((workspace.dataset / "track_qa.jsonl").read_bytes())
    write_manifest(tmp_path / "by_id.csv", questions(range(3), "ID", "song{}_Q{}")[::-1])
    write_manifest(tmp_path / "by_path.csv", questions(range(3)))
    for table in ("exported.jsonl", "by_id.csv", "by_path.csv"):
        assert workspace.build(profile=profile(f'{OWN_QUESTIONS}table = "{table}"')).pairs == 3
    assert server.take_counts() == {}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (None, r"there is no track_qa\.jsonl or track_qa\.csv beside"),
        ([{"path": "audio/song0.wav", "question": "Why?"}], r"track_qa\.csv: no column is named answer"),
        ([{"id": "song0", "question": "Why?", "answer": ""}], r"track_qa\.csv: .*line 2: the row has no answer"),
        (questions([7]), r"track_qa\.csv: none of its questions is on a track of this build"),
        ([{"id": "song0", "question": "Why?", "answer": "a" * 60_000}], "the limit for one track is 50,000"),
    ],
)
def test_a_table_of_questions_that_cannot_be_used_is_named_before_any_call(
    workspace, server, profile, library, rows, cause
):
    if rows:
        write_manifest(library.with_name("track_qa.csv"), rows)
    with pytest.raises(InputError, match=cause):
        workspace.build(library, profile=profile(OWN_QUESTIONS))
    assert not server.counts


@pytest.mark.slow
def test_a_table_of_questions_that_is_half_there_stops_a_resume(workspace, server, profile, library):
    write_manifest(library.with_name("track_qa.csv"), questions(range(6)))
    workspace.build(library, profile=profile(OWN_QUESTIONS))
    write_manifest(library.with_name("track_qa.csv"), questions(range(3)))
    with pytest.raises(InputError, match=r"3 of the 6 tracks .* no single-track questions"):
        workspace.build()
