"""Manifests and tags that are not UTF-8 read as they were written."""

import duckdb
import pytest

from mtqa import text_files
from mtqa.audio.decode import identify
from mtqa.errors import InputError
from mtqa.libraries import read_libraries
from mtqa.libraries.source import Context
from tests.support.catalogues import touch
from tests.support.music import encode, tone, write_wav
from tests.support.workspaces import LAB

TEXTS = {
    "cp1252": ("Variété française", "Une chanson très lente, à écouter l’été."),
    "cp1250": ("Česká lidová", "Pomalá smutná píseň s kytarou a ženským zpěvem."),
    "mac-roman": ("Variété française", "Une chanson très lente, à écouter l’été."),
    "cp1251": ("Русский рок", "Медленная грустная песня под гитару."),
    "gb18030": ("流行音乐", "一首缓慢而忧伤的钢琴曲。"),
    "cp932": ("ロック", "静かでゆっくりとしたピアノの曲です。"),
    "cp949": ("가요", "느리고 조용한 피아노 곡입니다."),
}


def write_table(folder, encoding, saved_as=None):
    """Write a manifest of three tracks in the language of a code page."""
    rows = [f"{write_wav(folder / f'{n}.wav', tone(n)).name};{';'.join(TEXTS[encoding])} {n}\r\n" for n in range(3)]
    (file := folder / "m.csv").write_bytes("".join(["path;genre;caption\r\n", *rows]).encode(saved_as or encoding))
    return file


def write_tagged(file, number, genre):
    """Write a WAV file whose genre tag holds these bytes."""
    encode(file, tone(number, 4, 48_000), genre="X" * len(genre))
    file.write_bytes(file.read_bytes().replace(b"X" * len(genre), genre, 1))
    return file


@pytest.mark.parametrize("encoding", TEXTS)
def test_a_manifest_in_a_code_page_reads_right_and_the_guess_is_named(tmp_path, encoding):
    said = []
    entries, _ = read_libraries([write_table(tmp_path, encoding)], [], Context(say=said.append))
    genre, caption = TEXTS[encoding]
    assert [(entry.genre, entry.caption) for entry in entries] == [(genre, f"{caption} {n}") for n in range(3)]
    assert [f"is read as {encoding}" in message for message in said] == [True]


@pytest.mark.parametrize(
    ("genre", "codec"),
    [(genre, "utf-8") for genre, _ in TEXTS.values()] + [(g, "cp1252") for g in ("Música", "Chanson à texte", "É")],
)
def test_a_tag_in_utf8_or_in_windows_1252_reads_right(tmp_path, genre, codec):
    assert identify(write_tagged(tmp_path / "song.wav", 1, genre.encode(codec))).tags.genre == genre


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["Björk", "Røyksopp", "Coração", "Señor", "Håkan", "Più mosso", "£5"])
def test_one_accent_far_into_an_english_table_reads_right(name, encoding):
    text = (
        "path,artist,caption\n" + "a.wav,Someone,A slow piano piece in a minor key.\n" * 9000 + f"b.wav,{name},Loud\n"
    )
    assert text_files.decoded("m.csv", text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("Вера", "cp1251"),
        ("周杰伦", "gbk"),
        ("Dvořák Janáček", "cp1250"),
        ("Czesław", "cp1250"),
        ("Björk", "mac-roman"),
    ],
)
def test_a_few_names_far_into_an_english_table_read_right(names, encoding, caplog):
    text = (
        "path,artist,caption\n" + "a.wav,Someone,A slow piano piece in a minor key.\n" * 900 + f"b.wav,{names},Loud\n"
    )
    assert text_files.decoded("m.csv", text.encode(encoding)) == text
    assert f"as in '{max(names.split(), key=len)}'" in caplog.text


def test_an_encoding_that_is_given_reads_the_files_that_are_not_unicode(tmp_path, read):
    touch(tmp_path, "a.wav")
    for name, encoding in (("greek.csv", "cp1253"), ("unicode.csv", "utf-8")):
        (tmp_path / name).write_bytes(f"path,title\na.wav,Αργό {name}".encode(encoding))
    found = read(tmp_path / "greek.csv", tmp_path / "unicode.csv", encoding="cp1253")
    assert [entry.title for entry in found.entries] == ["Αργό greek.csv", "Αργό unicode.csv"]
    with pytest.raises(InputError, match=r"greek\.csv, line 2: not ascii"):
        read(tmp_path / "greek.csv", encoding="ascii")


@pytest.mark.parametrize("caption", [*(caption for _, caption in TEXTS.values()), "Plain rock’n’roll."])
@pytest.mark.parametrize("rows", [1, 6, 200])
def test_a_utf8_table_with_one_row_in_a_code_page_is_refused_and_not_garbled(caption, rows):
    data = ("path,caption\n" + f"a.wav,{caption}\n" * rows).encode() + "b.wav,Café\n".encode("cp1252")
    with pytest.raises(InputError, match=f"line {rows + 2}: not UTF-8"):
        text_files.decoded("m.csv", data)


@pytest.mark.parametrize("text", ["1", "é", "Ж", "演", "a\x01\x02"])
def test_the_shortest_utf8_reads_right(text):
    assert text_files.decoded("m.csv", text.encode()) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"PK\x03\x04path", "a workbook"), (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not UTF-8"), (bytes(range(128)), "NUL")],
)
def test_a_file_that_is_not_text_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        text_files.decoded("m.csv", data)


@pytest.mark.slow
def test_a_workspace_that_paid_for_misread_text_keeps_it_until_asked(workspace, server, tmp_path):
    """The first build is given, as UTF-8, the text that an older release made of a Russian manifest."""

    def write_library(saved):
        table = write_table(tmp_path, "cp1251")
        table.write_bytes(saved(table.read_bytes()))
        return table

    (profile := tmp_path / "lab.toml").write_text(LAB)
    workspace.build(write_library(lambda data: data.decode("cp1252").encode()), profile=profile)
    with duckdb.connect(workspace.root / "mtqa.duckdb") as store:
        store.execute("UPDATE runs SET reader = 2")
    table = write_library(bytes)
    server.take_counts()

    for _ in range(2):
        assert ("--take-new-tags" in workspace.build().warnings[0], server.take_counts()) == (True, {})
    table.write_bytes(table.read_bytes().replace("гитару. 0".encode("cp1251"), "баян.".encode("cp1251")))
    workspace.build()
    assert server.take_counts()["track_qa"] == 1  # an edit is still taken

    workspace.build(take_new_tags=True)
    assert (server.take_counts()["track_qa"], workspace.build().calls) == (3, 0)
    assert set(workspace.column("SELECT genre FROM tracks")) == {"Русский рок"}
