"""Folders as people keep them: with tables, sorted by genre, in rare formats, and listed in playlists."""

import json

import numpy as np
import pytest

import mtqa
from mtqa.audio.decode import identify, load
from mtqa.errors import InputError
from tests.support.catalogues import touch
from tests.support.music import encode, pitch, tone

RARE = {".aiff": "pcm_s16be", ".au": "pcm_s16be", ".caf": "pcm_s16le", ".wv": "wavpack", ".tta": "tta", ".mka": "flac"}
RARE_LOSSY = {".wma": "wmav2", ".ac3": "ac3", ".mp2": "mp2", ".aac": "aac", ".webm": "libopus", ".mp4": "aac"}


def test_a_folders_metadata_table_describes_its_files(tmp_path, read):
    touch(tmp_path, "train/a.wav", "train/deep/b.wav", "train/unlisted.wav", "test/a.wav")
    (tmp_path / "train/metadata.csv").write_text(
        "file_name,genre,caption\na.wav,ska,Fast.\ndeep/b.wav,dub,\ngone.wav,,"
    )
    (tmp_path / "test/Metadata.jsonl").write_text(json.dumps({"file_name": "a.wav", "caption": "Slow."}))

    found = read(tmp_path)

    assert [(str(e.path.relative_to(tmp_path)), e.genre, e.caption) for e in found.entries] == [
        ("test/a.wav", None, "Slow."),
        ("train/a.wav", "ska", "Fast."),
        ("train/unlisted.wav", None, None),
        ("train/deep/b.wav", "dub", None),
    ]
    assert [own.message for own in found.skipped] == ["no such file: gone.wav"]
    assert "metadata.csv is read, and describes 2 of the 4 files" in found.said


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("metadata.csv", "clip,genre\na.wav,ska", "is not read: no column is named path.*--column path=clip"),
        ("metadata.csv", "path,genre\nother.wav,ska", "is not read: .*have no audio here"),
        ("metadata.csv", "", "is not read: the file is empty"),
        ("metadata.json", '{"id": 2, "artists": [{"id": 1}], "images": [{"id": 1}]}', "is not read"),
        ("tracks.csv", "path,genre\na.wav,ska", "not named metadata.csv: tracks.csv. To use one, name it as a library"),
    ],
)
def test_a_table_that_is_not_read_is_named_with_the_reason(tmp_path, read, name, text, why):
    touch(tmp_path, "a.wav")
    (tmp_path / name).write_text(text)
    found = read(tmp_path)
    assert ([entry.genre for entry in found.entries], found.skipped) == ([None], [])
    assert found.has_said(why)


def test_tables_of_other_things_and_those_that_are_named_go_unmentioned(tmp_path, read):
    touch(tmp_path, "a.wav")
    for name, text in {"a.json": '{"id": 1}', "beats.csv": "time,beat\n1,1", "m.csv": "path\na.wav"}.items():
        (tmp_path / name).write_text(text)
    assert read(tmp_path, tmp_path / "m.csv").said == ""


def test_a_damaged_metadata_table_stops_the_build_before_it_pays_without_the_captions(tmp_path, read):
    touch(tmp_path, "a.wav")
    (tmp_path / "metadata.csv").write_text('file_name,caption\na.wav,"open\n')
    with pytest.raises(InputError, match=r"metadata\.csv, line 2: not valid CSV"):
        read(tmp_path)


@pytest.mark.parametrize(
    "genres",
    [
        {"genres/blues/blues.00001.au": "blues", "genres/rock/rock.00001.au": "rock"},
        {"Hip-Hop/Artist/Album/1.mp3": "Hip-Hop", "R&B/2.mp3": "R&B", "unsorted/3.mp3": None, "4.mp3": None},
        {"Electronic/House/1.mp3": "House", "Electronic/Techno/2.mp3": "Techno", "Jazz/3.mp3": "Jazz"},
        {"Band/Swing/1.mp3": None, "Band/Soul/2.mp3": None, "Band/Live/3.mp3": None, "Band/Early/4.mp3": None},
        {"Pop/1.mp3": None},
    ],
)
def test_folders_give_a_genre_only_where_the_library_is_sorted_by_genre(tmp_path, read, genres):
    touch(tmp_path, *genres)
    assert {str(entry.path.relative_to(tmp_path)): entry.genre for entry in read(tmp_path).entries} == genres


@pytest.mark.slow
def test_gtzan_is_built_with_its_folders_genres_and_a_files_own_tag_wins(workspace, tmp_path):
    for number, name in enumerate(("blues/blues.00001.au", "rock/rock.00001.au")):
        encode(tmp_path / "gtzan" / name, tone(number, 4, 48_000), codec="pcm_s16be")
    encode(tmp_path / "gtzan/rock/tagged.flac", tone(9, 4, 48_000), genre="Grunge")
    assert workspace.build(tmp_path / "gtzan").problems == []
    assert workspace.column("SELECT genre FROM tracks ORDER BY name") == ["blues", "rock", "Grunge"]


@pytest.mark.parametrize("suffix", RARE)
def test_a_rare_lossless_format_is_the_same_track_as_its_wav(tmp_path, suffix):
    sound = tone(20, 0.5, 48_000)
    file, wav = encode(tmp_path / f"a{suffix}", sound, codec=RARE[suffix]), encode(tmp_path / "a.wav", sound)
    assert identify(file).audio_hash == identify(wav).audio_hash


@pytest.mark.slow
def test_rare_formats_are_built_and_published_without_their_tags(workspace, tmp_path, server):
    rows = []
    for number, (suffix, codec) in enumerate((RARE | RARE_LOSSY).items()):
        file = encode(tmp_path / "music" / f"{number}{suffix}", tone(number, 4, 48_000), codec=codec, title="Secret")
        rows.append(f"{file.name},A tone numbered {number}.")
    (tmp_path / "music" / "metadata.csv").write_text("\n".join(["file_name,caption", *rows]))
    summary = workspace.build(tmp_path / "music", profile="paper")
    mtqa.refilter(workspace.root, min_score=1)

    assert (summary.tracks, summary.problems) == (len(rows), [])
    for track_id, name, path in workspace.sql("SELECT track_id, name, path FROM tracks"):
        [copy] = workspace.dataset.rglob(f"{track_id}.*")
        assert pitch(copy) == 110 + 13 * int(name)
        assert np.abs(load(copy)[:48_000] - load(type(copy)(path))[:48_000]).max() < 1e-3
        assert b"Secret" not in copy.read_bytes().replace(b"\0", b"")


def test_no_file_that_holds_music_is_passed_over_in_silence(tmp_path, read):
    song = encode(tmp_path / "a.mp3", tone(1, 1, 48_000))
    for name in ("no suffix", "b.mp3.part", *(f"{n}.blob" for n in range(11))):
        (tmp_path / name).write_bytes(song.read_bytes())
    encode(tmp_path / "game.ast", tone(1, 1, 48_000), codec="pcm_s16be_planar")
    (tmp_path / "joined.ffconcat").write_text("ffconcat version 1.0\nfile a.mp3\n")
    encode(tmp_path / "video.mkv", tone(1, 1, 48_000), codec="flac")
    for name in ("tune.MID", "bought.m4p", "cover.jpg", "notes", "album.cue", "features.npy"):
        (tmp_path / name).write_text("no audio here\n" * 9)

    skipped = {own.subject.removeprefix(f"{tmp_path}/"): own.message for own in read(tmp_path).skipped}

    assert {name: message[:13] for name, message in skipped.items()} == {
        **dict.fromkeys(("no suffix", "b.mp3.part", "video.mkv", "0.blob, and 10 more files like it"), "it holds audi"),
        "game.ast": "mtqa does not",
        "tune.MID": "it holds note",
        "bought.m4p": "it is protect",
    }


def test_a_playlist_gives_its_files_and_names_the_lines_that_it_cannot_use(tmp_path, read):
    files = touch(tmp_path, "music/Кино - Вера.mp3", "music/My Song.flac", "music/50%25.mp3")
    lines = ["#EXTM3U", "..\\music\\Кино - Вера.mp3", "../music/My%20Song.flac", "../music/50%25.mp3", "other.m3u"]
    (tmp_path / "lists").mkdir()
    (playlist := tmp_path / "lists/a.M3U").write_bytes("\r\n".join([*lines, "http://radio.test/a"]).encode("cp1251"))

    found = read(playlist)

    assert [entry.path for entry in found.entries] == files
    assert [(own.subject[-6:], own.message.partition("; ")[2]) for own in found.skipped] == [
        ("line 5", "name that one as a library too"),
        ("line 6", "download it first"),
    ]
    assert "is read as cp1251" in found.said


@pytest.mark.slow
def test_a_table_that_is_named_wins_over_the_folders_own(workspace, tmp_path):
    for number in range(2):
        encode(tmp_path / "music" / f"{number}.flac", tone(number, 4, 48_000))
    (tmp_path / "music/metadata.csv").write_text("path,genre,title,licence\n0.flac,ska,Zero,CC BY 4.0\n")
    (named := tmp_path / "music/tracks.csv").write_text("path,licence\n0.flac,CC BY-NC 4.0\n")
    workspace.build(tmp_path / "music", named)
    assert workspace.sql("SELECT genre, licence FROM tracks WHERE name = '0'") == [("ska", "CC BY-NC 4.0")]
