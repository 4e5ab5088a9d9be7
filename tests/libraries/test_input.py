"""Folders, manifests, formats and files that cannot be used."""

import json
import os
import shutil
import unicodedata

import mutagen
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen.apev2 import APEv2

from mtqa.audio.decode import RATE, identify, load
from mtqa.errors import AudioError, InputError
from mtqa.libraries import read_libraries
from tests.support.music import CODECS, encode, tone, write_manifest, write_wav

LOUD = tone(20, 4, 48_000)


def read(library):
    return read_libraries([library], [])


def test_a_folder_gives_every_format_at_any_depth_with_its_tags(workspace, tmp_path):
    for number, suffix in enumerate(CODECS):
        file = tmp_path.joinpath("music", *["deep"] * number, f"sóng: {number}{suffix}")
        encode(file, tone(number, 4, 48_000), title=f"Título {number}", artist="Band", genre="Ska", copyright="CC BY")
        file.rename(file.with_suffix(suffix.upper()))
    (tmp_path / "music" / "cover.jpg").write_bytes(b"no audio")
    (tmp_path / "music" / "._song.mp3").write_bytes(b"what macOS leaves")
    (tmp_path / "music" / "loop").symlink_to(tmp_path / "music")

    summary = workspace.build(tmp_path / "music")

    assert summary.problems == []
    assert workspace.sql("SELECT name, title, artist, genre, licence, round(duration) FROM tracks ORDER BY 1") == [
        (f"sóng: {number}", f"Título {number}", "Band", "Ska", "CC BY", 4) for number in range(len(CODECS))
    ]


@pytest.mark.slow
def test_unusable_files_are_named_and_skipped_on_every_run(workspace, tmp_path):
    music = tmp_path / "music"
    for number in range(2):
        write_wav(music / f"good{number}.wav", tone(number))
    write_wav(music / "short.wav", tone(5, seconds=2.99))
    write_wav(music / "silent.wav", np.zeros(5 * RATE, np.float32))
    (music / "empty.mp3").touch()
    (music / "text.ogg").write_text("not audio\n" * 100)
    (music / "playlist.mp3").write_text("ffconcat version 1.0\nfile good0.wav\n")
    whole = encode(music / "truncated.mp3", tone(7, 30, 48_000)).read_bytes()
    (music / "truncated.mp3").write_bytes(whole[: len(whole) // 4])
    (music / "dangling.wav").symlink_to("nowhere")
    (music / "old.wma").write_bytes(b"another format")
    os.mkfifo(music / "pipe.wav")
    shutil.copy(music / "good0.wav", music / os.fsdecode(b"latin\xe9.wav"))
    expected = {
        "short.wav": "too short: 2.9 s",
        "silent.wav": "silent",
        "empty.mp3": "the file is empty",
        "text.ogg": "not audio",
        "playlist.mp3": "unreadable",
        "truncated.mp3": "cut off",
        "dangling.wav": "no such file",
        "old.wma": "not audio",
        "pipe.wav": "unreadable",
        "latin?.wav": "not UTF-8",
    }

    for _ in range(2):
        assert workspace.build(music).tracks == 2
        problems = dict(workspace.sql("SELECT parse_filename(subject), message FROM problems"))
        assert problems.keys() == expected.keys()
        assert [name for name, cause in expected.items() if cause not in problems[name]] == []


def test_identical_audio_is_one_track_and_keeps_the_caption_of_any_copy(workspace, tmp_path):
    rows = [
        {"path": encode(tmp_path / "a.wav", LOUD), "caption": ""},
        {"path": encode(tmp_path / "b.flac", LOUD, artist="Band"), "caption": "From the copy."},
        {"path": shutil.copy(tmp_path / "a.wav", tmp_path / "c.wav"), "caption": ""},
        {"path": write_wav(tmp_path / "other.wav", tone(1)), "caption": ""},
    ]
    summary = workspace.build(write_manifest(tmp_path / "m.csv", rows), tmp_path / "other.wav")

    assert (summary.tracks, summary.pairs) == (2, 1)
    assert workspace.sql("SELECT artist, caption FROM tracks JOIN captions USING (track_id) WHERE name = 'b'") == [
        ("Band", "From the copy.")
    ]
    assert [(p.subject[-5:], "same audio" in p.message) for p in summary.problems] == [("a.wav", True), ("c.wav", True)]


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".ogg", ".opus", ".m4a"])
def test_retagging_keeps_a_tracks_id(tmp_path, suffix):
    file = encode(tmp_path / f"song{suffix}", LOUD, title="Old")
    before = identify(file)
    tags = mutagen.File(file, easy=True)
    tags["title"] = "New " * 5000
    tags.save()

    after = identify(file)
    assert after.tags.title.startswith("New")
    assert after.audio_hash == before.audio_hash != identify(encode(file, LOUD / 2)).audio_hash


@pytest.mark.parametrize(("has_ape", "has_id3v1"), [(True, False), (False, True), (True, True)])
def test_tags_at_the_end_of_an_mp3_keep_its_id(tmp_path, has_ape, has_id3v1):
    file = encode(tmp_path / "song.mp3", LOUD)
    before = identify(file).audio_hash
    if has_ape:
        tags = APEv2()
        tags["replaygain_track_gain"] = "-3 dB" * 600
        tags.save(file)
    if has_id3v1:
        file.write_bytes(file.read_bytes() + b"TAG" + b"Title".ljust(124, b"\0") + b"\xff")
    assert identify(file).audio_hash == before


def test_a_tag_written_on_windows_is_read(tmp_path):
    file = encode(tmp_path / "song.wav", LOUD, genre="ForrX")
    file.write_bytes(file.read_bytes().replace(b"ForrX", "Forró".encode("cp1252")))
    assert identify(file).tags.genre == "Forró"


def test_mono_is_the_mean_of_the_channels(tmp_path):
    assert np.abs(load(encode(tmp_path / "both.flac", LOUD))).max() == pytest.approx(0.3, rel=0.02)
    assert np.abs(load(encode(tmp_path / "left.flac", LOUD, 0 * LOUD))).max() == pytest.approx(0.15, rel=0.02)


def test_an_mp3_that_changes_its_rate_is_heard_whole(tmp_path):
    parts = [encode(tmp_path / f"{rate}.mp3", tone(9, 4, rate), rate=rate).read_bytes() for rate in (48_000, 32_000)]
    (tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    assert len(load(tmp_path / "joined.mp3")) / RATE == pytest.approx(8, abs=0.3)


@given(suffix=st.sampled_from(list(CODECS)), place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=64))
def test_damaged_audio_is_read_or_refused_and_never_crashes(tmp_path_factory, suffix, place, junk):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    whole = folder / f"whole{suffix}"
    data = (whole if whole.exists() else encode(whole, LOUD[:48_000])).read_bytes()
    at = int(place**4 * len(data))  # mostly in the header
    (file := folder / f"damaged{suffix}").write_bytes(data[:at] + junk + data[at + len(junk) :])
    try:
        outcome = f"read {identify(file).audio_hash} {len(load(file))}"
    except AudioError as error:
        outcome = str(error)
    assert outcome.startswith(("read", "unreadable"))


@pytest.mark.slow
def test_the_workspaces_own_output_is_never_read(tmp_path, demo):
    music = shutil.copytree(demo.root / "library", tmp_path / "music", ignore=shutil.ignore_patterns(".*"))
    inside = type(demo)(music / "workspace")
    write_wav(inside.root / "mine" / "kept-in-the-workspace.wav", tone(1))
    shutil.copytree(demo.dataset, music / "another-export")
    first = inside.build(music)
    (music / "link.wav").symlink_to(next(inside.dataset.rglob("*.wav")))

    again = inside.build(music)

    assert (first.tracks, first.problems, again.tracks) == (17, [], 17)
    assert [problem.message for problem in again.problems] == ["this workspace's own output is never read as input"]
    with pytest.raises(InputError, match="own output"):
        inside.build(inside.dataset / "test")


def test_a_quote_in_a_plain_tsv_is_text(tmp_path):
    write_wav(tmp_path / "a.wav", tone(1))
    (tmp_path / "m.tsv").write_text('path\tcaption\na.wav\t"Lo-fi" beat\n')
    assert [entry.caption for entry in read(tmp_path / "m.tsv")[0]] == ['"Lo-fi" beat']


def test_a_manifests_values_win_over_embedded_tags(workspace, tmp_path):
    encode(tmp_path / "a.flac", LOUD, genre="Embedded", artist="Band")
    write_wav(tmp_path / "b.wav", tone(1))
    lines = [
        {"path": "a.flac", "genre": ["Ska", "Dub"], "license": "CC0", "title": 1999, "id": 1},
        {"path": "b.wav", "genre": None},
    ]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, lines)))
    workspace.build(tmp_path / "m.jsonl")

    assert workspace.sql("SELECT genre, artist, licence, title FROM tracks ORDER BY name") == [
        ("Ska, Dub", "Band", "CC0", "1999"),
        (None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('path,caption\nsub/é.wav,"One, two\nthree"\n', "utf-8"),
        ('Path; Caption\r\n\r\nsub\\é.wav;"One, two\r\nthree"\r\n;\r\n', "utf-8-sig"),
        ('My library\n\ncaption\tpath\n"One, two\nthree"\tsub/é.wav', "utf-16"),
        (unicodedata.normalize("NFD", '"path","caption"\n"sub/é.wav","One, two\nthree"'), "utf-8"),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    song = write_wav(tmp_path / "sub" / "é.wav", tone(1))
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    [entry], skipped = read(tmp_path / "m.csv")
    assert (entry.path, entry.caption, skipped) == (song, "One, two\nthree", [])


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("m.csv", "missing.wav,x", "no such file"),
        ("m.csv", ",x", "no path"),
        ("m.csv", "a.wav,slow, sad", "3 cells under 2 columns"),
        ("m.csv", f"{'x' * 5000},x", "no such file"),
        ("m.jsonl", '{"path": ', "not valid JSON"),
        ("m.jsonl", "[1]", "not a JSON object"),
        ("m.jsonl", '{"path": "a.wav", "caption": ["x"]}', "caption must be text"),
        ("m.jsonl", '{"path": "a\\u0000.wav"}', "no such file"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_skipped(tmp_path, name, row, cause):
    write_wav(tmp_path / "a.wav", tone(1))
    good = "path,caption\na.wav,x" if name == "m.csv" else '{"path": "a.wav"}\n'
    (tmp_path / name).write_text(f"{good}\n{row}\n")
    [_], [skipped] = read(tmp_path / name)
    assert skipped.subject == f"{tmp_path / name}, line 3"
    assert cause in skipped.message


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"place,genre\na.wav,rock", "no column is named path"),
        (b"path,genre,Genre\na.wav,rock,pop", "more than one column is named genre"),
        (b'path,caption\na.wav,"open\nb.wav,swallowed', "line 2: not valid CSV"),
        (b"path,artist\n\xc3\xa9.wav,Bj\xf6rk", "line 2: not UTF-8"),
        (b"path\n", "no audio files"),
        (b"", "the file is empty"),
        (b"path\na\0.wav", "line 2: holds a NUL"),
    ],
)
def test_a_bad_manifest_is_named_with_its_cause(tmp_path, data, cause):
    (tmp_path / "m.csv").write_bytes(data)
    with pytest.raises(InputError, match=f"m.csv.*{cause}"):
        read(tmp_path / "m.csv")


@given(
    st.lists(st.sampled_from([b"path", b",", b'"', b"\n", b";", b"{", b"\\", b" ", b"~", b"\xff", b"x"])), st.booleans()
)
def test_a_manifest_without_audio_always_gets_a_clear_error(tmp_path_factory, pieces, is_csv):
    file = tmp_path_factory.mktemp("junk") / ("m.csv" if is_csv else "m.jsonl")
    file.write_bytes(b"".join(pieces))
    with pytest.raises(InputError, match=file.name):
        read(file)


def test_a_profile_of_library_captions_skips_tracks_without_one(workspace, library, tmp_path):
    (tmp_path / "own.toml").write_text('[caption]\nmaker = "library"')
    bare = write_wav(tmp_path / "bare.wav", tone(50))
    summary = workspace.build(library, bare, profile=tmp_path / "own.toml")

    assert summary.tracks == 6
    assert [(problem.subject, "no caption" in problem.message) for problem in summary.problems] == [(str(bare), True)]
