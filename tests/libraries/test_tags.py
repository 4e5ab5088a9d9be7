"""Tags as taggers write them, where FFmpeg alone reads them wrongly."""

import mutagen
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutagen import id3
from mutagen.apev2 import BINARY, APEv2, APEValue

from mtqa.audio.apev2 import read_apev2
from mtqa.audio.decode import identify
from tests.support.music import encode, tone, write_id3, write_id3v1

SOUND = tone(20, 0.3, 48_000)
BY = "https://creativecommons.org/licenses/by/4.0/"


@pytest.fixture
def mp3(tmp_path):
    return encode(tmp_path / "song.mp3", SOUND)


def tags(file):
    return identify(file).tags.model_dump(exclude_none=True)


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize(
    ("written", "genre"),
    [
        ("80s", "80s"),
        ("2-step", "2-step"),
        ("8-Bit", "8-Bit"),
        ("17", "Rock"),
        ("(80)", "Folk"),
        ("189", "Dubstep"),
        ("Hip-Hop", "Hip-Hop"),
    ],
)
def test_only_a_bare_number_is_one_of_id3s_genres(mp3, written, genre, version):
    assert tags(write_id3(mp3, id3.TCON(text=[written]), version=version)) == {"genre": genre}


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".ogg", ".opus", ".m4a"])
def test_several_values_read_as_a_manifests_list_does(tmp_path, suffix):
    tagged = mutagen.File(file := encode(tmp_path / f"song{suffix}", SOUND), easy=True)
    tagged["genre"], tagged["artist"] = ["Pop Rock", "Rock", "80s"], ["Anna Bell", "Ann"]
    tagged.save()
    assert tags(file) == {"genre": "Pop Rock, Rock, 80s", "artist": "Anna Bell, Ann"}


def test_one_value_is_not_split_or_repeated(mp3, tmp_path):
    credit = id3.TPE1(text=["AC/DC feat. Mö"]), id3.TXXX(desc="ARTISTS", text=["AC/DC", "Mö"])
    assert tags(write_id3(mp3, *credit)) == {"artist": "AC/DC feat. Mö"}
    assert tags(encode(tmp_path / "a.flac", SOUND, genre="Rock;Pop")) == {"genre": "Rock;Pop"}


@pytest.mark.parametrize(
    ("copyright_line", "licence"), [("", BY), ("2010 The Band", BY), ("All rights reserved", "All rights reserved")]
)
def test_a_licence_frame_counts_unless_the_copyright_names_a_licence(mp3, copyright_line, licence):
    assert tags(write_id3(mp3, id3.WCOP(url=BY), id3.TCOP(text=[copyright_line]))) == {"licence": licence}


@pytest.mark.parametrize("has_id3v1", [False, True])
def test_apev2_is_read_in_an_mp3(mp3, has_id3v1):
    id3.delete(mp3)
    ape = APEv2()
    ape["Cover Art (Front)"] = APEValue(bytes(200_000), BINARY)
    ape.update(
        {"Genre": ["Ska", "80s"], "Artist": "Вера", "Title": "A title of more than thirty letters", "License": BY}
    )
    ape.save(mp3)
    if has_id3v1:
        write_id3v1(mp3, b"A title of more than thirty le", b"????", genre=12)
    assert tags(mp3) == {"genre": "Ska, 80s", "artist": "Вера", "title": ape["Title"], "licence": BY}


def test_id3v2_wins_over_apev2(mp3):
    ape = APEv2()
    ape.update({"Genre": "Ska", "Artist": "Old"})
    ape.save(write_id3(mp3, id3.TPE1(text=["New"])))
    assert tags(mp3) == {"genre": "Ska", "artist": "New"}


@given(st.binary(max_size=60), st.integers(0, 2**32 - 1) | st.integers(0, 120), st.integers(0, 2**32 - 1))
def test_a_damaged_apev2_tag_gives_no_more_than_it_holds(tmp_path_factory, items, size, count):
    footer = b"APETAGEX" + bytes(4) + size.to_bytes(4, "little") + count.to_bytes(4, "little") + bytes(12)
    (file := tmp_path_factory.getbasetemp() / "damaged.ape").write_bytes(items + footer)
    assert all(value in items for values in read_apev2(file).values() for value in values)


@pytest.mark.parametrize("form", ["ID3v1", "ID3v1 behind an encoder's ID3v2", "ID3v2 that claims Latin-1"])
@pytest.mark.parametrize(
    ("title", "artist", "encoding"),
    [
        ("Вера", "Кино", "cp1251"),
        ("流行音乐", "周杰伦", "gbk"),
        ("小小", "容祖儿", "gbk"),
        ("红豆", "王菲", "gbk"),
        ("Live", "サザン", "cp932"),
        ("좋은 날", "아이유", "cp949"),
        ("静かなピアノの曲", "ロック", "cp932"),
        ("Chanson à texte", "Mylène", "cp1252"),
        ("Город", "Björk", "utf-8"),
    ],
)
def test_tags_that_do_not_name_their_encoding_read_right(mp3, form, title, artist, encoding):
    data = title.encode(encoding), artist.encode(encoding)
    if form == "ID3v1":
        id3.delete(mp3)
    if form.startswith("ID3v1"):
        write_id3v1(mp3, *data)
    else:
        write_id3(mp3, id3.TIT2(0, [data[0].decode("latin-1")]), id3.TPE1(0, [data[1].decode("latin-1")]), version=3)
    assert tags(mp3) == {"title": title, "artist": artist}


def test_an_unset_id3v1_genre_is_not_blues(mp3):
    assert tags(write_id3v1(write_id3(mp3, id3.TIT2(text=["Song"])), b"Song", b"", genre=0)) == {"title": "Song"}


def test_an_encoding_that_is_given_changes_only_the_tags_that_name_none(mp3):
    found = identify(write_id3(mp3, id3.TIT2(0, ["Dvořák".encode("cp1250").decode("latin-1")]), id3.TPE1(1, ["Mø"])))
    assert found.tags_in("cp1250").model_dump(exclude_none=True) == {"title": "Dvořák", "artist": "Mø"}


@pytest.mark.slow
def test_a_build_names_the_encoding_of_tags_and_remembers_the_one_that_is_given(workspace, tmp_path):
    for number, title in enumerate(("Łódź", "Žena")):
        file = encode(tmp_path / "music" / f"{number}.mp3", tone(number, 4, 48_000))
        write_id3v1(file, title.encode("cp1250"), b"Band")
    assert "are read as cp1252: 2" in workspace.cli("build", tmp_path / "music").stderr
    workspace.build(encoding="Windows-1250")
    assert "are read as cp1250: 2, as in 'Łódź'" in workspace.cli("build").stderr
    assert workspace.column("SELECT title FROM tracks ORDER BY name") == ["Łódź", "Žena"]


@pytest.mark.slow
def test_escape_bytes_in_a_licence_do_not_reach_the_card(workspace, tmp_path):
    encode(tmp_path / "a.flac", tone(1, 4, 48_000), license="\x1b[31mCC BY 4.0\x1b[0m\x07", artist="\x1b]0;x\x07Band")
    encode(tmp_path / "b.flac", tone(30, 4, 48_000) / 9)
    (tmp_path / "m.csv").write_text("path,licence\na.flac,\nb.flac,Our\x1b[2J own\x08 terms\n")
    workspace.build(tmp_path / "m.csv")
    workspace.cli("refilter", "--min-score", 1)

    assert workspace.sql("SELECT licence, artist FROM tracks ORDER BY name") == [
        ("CC BY 4.0", "Band"),
        ("Our own terms", None),
    ]
    published = b"".join((workspace.dataset / name).read_bytes() for name in ("README.md", "attribution.csv"))
    assert b"Our own terms" in published
    assert not set(published) & set(b"\x1b\x07\x08")


def test_the_two_tags_of_a_wav_file_are_not_joined(tmp_path):
    tagged = mutagen.File(file := encode(tmp_path / "a.wav", SOUND, artist="Bjork", genre="Rock"))
    tagged.add_tags()
    for frame in (id3.TPE1(text=["Björk"]), id3.TCON(text=["80s", "Pop"])):
        tagged.tags.add(frame)
    tagged.save()
    assert tags(file) == {"artist": "Björk", "genre": "80s, Pop"}


@pytest.mark.parametrize("suffix", [".mp3", ".flac", ".m4a"])
def test_a_taggers_list_of_the_artists_in_a_credit_is_not_added_to_it(tmp_path, suffix):
    tagged, names = (
        mutagen.File(file := encode(tmp_path / f"a{suffix}", SOUND, artist="周杰倫 & Co")),
        ["Jay Chou", "Co"],
    )
    if suffix == ".mp3":
        tagged.tags.add(id3.TXXX(desc="ARTISTS", text=names))
    else:
        tagged.update(
            {"artists": names} if suffix == ".flac" else {"----:com.apple.iTunes:ARTISTS": [*map(str.encode, names)]}
        )
    tagged.save()
    assert tags(file) == {"artist": "周杰倫 & Co"}


def test_two_licences_stay_in_conflict(tmp_path):
    tagged = mutagen.File(file := encode(tmp_path / "a.flac", SOUND))
    tagged["license"] = ["CC BY 4.0", "CC BY-NC 4.0"]
    tagged.save()
    assert tags(file) == {"licence": "CC BY 4.0;CC BY-NC 4.0"}
