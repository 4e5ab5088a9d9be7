"""Manifests as people save them."""

import csv
import io
import json
import re
import unicodedata
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtqa.errors import InputError
from mtqa.libraries import read_libraries
from mtqa.libraries.source import Context
from mtqa.schemas.licences import normalised

FILES = ("007.wav", "sub/é 2.mp3", "sub/deep/Ñu, a.flac", "other/007.ogg")
HEADINGS = {
    "path": ("path", "Filepath", "file_name", " File Path ", "AUDIO-PATH"),
    "source_id": ("id", "Track ID"),
    "genre": ("genre", "Genres"),
    "artist": ("ARTIST", "artist_name"),
    "licence": ("License", "LicenseType"),
    "caption": ("caption", " Caption"),
}
TEXT = st.text(st.sampled_from("ab é€’,;\t|\"'\\\n=0"), max_size=12).map(str.strip)
# A code page is told by the language of the text, and random signs alone have none.
REMARKS = "Recorded live at the town hall with the whole band in one room."


@pytest.fixture(scope="module")
def music(tmp_path_factory):
    root = tmp_path_factory.mktemp("music").resolve()
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def read(file, *audio_dirs):
    return read_libraries([file], [], Context(audio_dirs))


def as_csv(draw, header, rows):
    out = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    table = csv.writer(out, delimiter=draw(st.sampled_from(",;\t")), quoting=quoting, lineterminator="\n")
    table.writerows([*draw(st.sampled_from([[], [["Audio"], []], [["My library, 2026", ""]]])), header])
    for row in rows:
        table.writerows([row, *draw(st.sampled_from([[], [[]], [[""] * len(row)]]))])
    return out.getvalue().replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def as_json(draw, header, rows):
    records = [dict(zip(header, row, strict=True)) for row in rows]
    by_column = {name: dict(enumerate(cells)) for name, *cells in zip(header, *rows, strict=True)}
    return json.dumps(
        draw(st.sampled_from([records, {"version": 1, "data": records}, by_column])), indent=1, ensure_ascii=False
    )


def as_lines(draw, header, rows):
    return "\n\n".join(
        json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=draw(st.booleans())) for row in rows
    )


def save(draw, file, header, rows):
    if file.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.table(list(zip(*rows, strict=True)), names=header), file)
    elif file.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Notes"])
        sheet = book.create_sheet()
        for row in (["My library"], [], header, *rows):
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value):
            cell.data_type = "s"  # and no formula
        book.save(file)
    else:
        text = {".json": as_json, ".jsonl": as_lines}.get(file.suffix, as_csv)(draw, header, rows)
        is_western = "\u0301" not in text and "\u0303" not in text
        file.write_bytes(
            text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", *["cp1252"] * is_western])))
        )
    return file


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"])
@given(data=st.data())
def test_a_manifest_reads_back_the_same_however_it_was_saved(music, tmp_path_factory, suffix, data):
    draw = data.draw
    fields = draw(st.permutations(list(HEADINGS)))
    tracks = [
        {field: draw(TEXT) for field in fields} | {"path": name, "source_id": f"00{number}"}
        for number, name in enumerate(draw(st.lists(st.sampled_from(FILES), min_size=1, unique=True)))
    ]
    prefix = draw(st.sampled_from(["", "./", "/home/another/music/", "D:/Their Music/"]))
    separator, form = draw(st.sampled_from("/\\")), draw(st.sampled_from(["NFC", "NFD"]))
    written = [t | {"path": unicodedata.normalize(form, prefix + t["path"]).replace("/", separator)} for t in tracks]
    is_elsewhere = len(prefix) > 2
    file = (tmp_path_factory.getbasetemp() if is_elsewhere else music) / f"manifest{suffix}"
    header = [*(draw(st.sampled_from(HEADINGS[f])) for f in fields), "remarks"]
    save(draw, file, header, [[*(t[f] for f in fields), REMARKS] for t in written])

    entries, skipped = read(file, *[music] * is_elsewhere)
    assert skipped == []
    assert [{field: getattr(entry, field) or "" for field in fields} for entry in entries] == [
        track | {"path": music / track["path"]} for track in tracks
    ]


@pytest.fixture(scope="module")
def samples(music):
    """A sound file of each format, to damage."""
    files = {suffix: music / f"sample{suffix}" for suffix in (".parquet", ".xlsx")}
    for file in files.values():
        save(None, file, ["path", "caption"], [["absent.wav", "Slow."]])
    texts = {
        ".csv": 'path,caption\nabsent.wav,"Slow."',
        ".json": '{"data": [{"path": "absent.wav", "genre": ["a"]}]}',
        ".jsonl": '{"path": "absent.wav"}\n{"id": 1}',
        ".tsv": "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\ntrack_1\ta\tb\t1/1.mp3\t3\tgenre---a",
        "-fma.csv": ",track,track\n,title,tags\ntrack_id,,\n2,T,['a']",
        "-sdd.csv": "caption_id,track_id,caption,path\n1,1,Slow.,1/1.mp3",
    }
    return {suffix: file.read_bytes() for suffix, file in files.items()} | {k: v.encode() for k, v in texts.items()}


@pytest.mark.slow
@settings(max_examples=400)
@given(data=st.data(), junk=st.binary(max_size=40), place=st.floats(0, 1), keeps_rest=st.booleans())
def test_arbitrary_bytes_get_an_error_that_names_the_file(samples, tmp_path_factory, data, junk, place, keeps_rest):
    suffix = data.draw(st.sampled_from(list(samples)))
    whole, at = samples[suffix], int(place * len(samples[suffix]))
    (folder := tmp_path_factory.getbasetemp() / f"junk of {suffix}").mkdir(exist_ok=True)
    (file := folder / f"junk{suffix}").write_bytes(whole[:at] + junk + whole[at + len(junk) :] * keeps_rest)
    with pytest.raises(InputError, match=file.name):
        read(file)


def test_an_id_finds_its_file_whatever_a_spreadsheet_did_to_its_zeros(tmp_path):
    for name in ("0012.mp3", "12b.mp3", "0300.wav"):
        (tmp_path / name).touch()
    book = openpyxl.Workbook()
    for row in (["Track ID", "Title"], [12, 1999], [300.0, "#N/A"]):
        book.active.append(row)
    book.active["A2"].number_format = "0000"
    book.save(tmp_path / "m.xlsx")
    assert [(e.path.name, e.source_id, e.title) for e in read(tmp_path / "m.xlsx")[0]] == [
        ("0012.mp3", "0012", "1999"),
        ("0300.wav", "300", None),
    ]


@pytest.mark.parametrize(
    ("files", "rows", "is_told", "cause"),
    [
        (["rock/01.mp3", "jazz/01.mp3"], ["01.mp3"], False, r"01\.mp3 could be .*jazz.* or .*rock"),
        (["01.mp3"], ["/x/rock/01.mp3", "/x/jazz/01.mp3"], True, "so could another row's path"),
        (["jazz/01.mp3"], ["rock/01.mp3"], False, "no such file"),
        (["old/01.mp3", "ok.mp3"], ["01.mp3"], False, "no such file"),
        (["b/01.mp3"], ["/x/a/01.mp3", "/x/mp3/ok.mp3"], True, "is not here, though"),
        (["7.mp3", "7.wav"], ["7"], False, "7 could be"),
        (["07.mp3"], ["7", "007"], False, "differs only in zeros"),
    ],
)
def test_a_row_never_gets_audio_that_may_be_anothers(tmp_path, files, rows, is_told, cause):
    for name in (*files, "mp3/ok.mp3"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "m.csv").write_text("\n".join(["path", *rows, "ok.mp3"]))
    [entry], [first, *_] = read(tmp_path / "m.csv", *[tmp_path] * is_told)
    assert (entry.path.name, first.subject) == ("ok.mp3", f"{tmp_path / 'm.csv'}, line 2")
    assert re.search(cause, first.message)


def test_of_two_ids_that_differ_in_zeros_only_the_exact_one_gets_the_file(tmp_path):
    (tmp_path / "7.mp3").touch()
    (tmp_path / "m.csv").write_text("id,caption\n007,Of another track.\n7,Slow.")
    [entry], [skipped] = read(tmp_path / "m.csv")
    assert (entry.caption, skipped.subject[-6:]) == ("Slow.", "line 2")


def test_a_repeated_json_key_loses_nothing_silently(music):
    (by_id := music / "by id.json").write_text('{\n"1": {"path": "007.wav"},\n"1": {"path": "other/007.ogg"}}')
    with pytest.raises(InputError, match=r"by id\.json: .* the key '1' twice"):
        read(by_id)
    (by_line := music / "twice.jsonl").write_text(
        '{"path": "007.wav", "caption": "Slow.", "caption": "Fast."}\n{"path": "other/007.ogg", "id": 1, "id": 1}'
    )
    [entry], [skipped] = read(by_line)
    assert (entry.path.name, skipped.subject[-6:], "'caption' twice" in skipped.message) == ("007.ogg", "line 1", True)


def test_one_librarys_audio_dir_never_gives_its_namesakes_to_another(tmp_path):
    for name in ("a/audio/01.ogg", "b/mp3/01.ogg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (file := tmp_path / "b" / "b.csv").write_text("path\n01.ogg")
    with pytest.raises(InputError, match="could be"):
        read(file, tmp_path / "a/audio")
    assert read(file, tmp_path / "a/audio", tmp_path / "b/mp3")[0][0].path == tmp_path / "b/mp3/01.ogg"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,artist,licence,caption\n007.wav,One, Two,CC0,\nother/007.ogg,,,", "5 cells under 4"),
        ('path\tcaption\n007.wav\t"Slow\nx.ogg\tFrom a 12"\nother/007.ogg\tFast', "a quote in this row"),
        ('path\tcaption\n007.wav\t"Slow\nother/007.ogg\t"Live" take', "a quote in this row"),
    ],
)
def test_a_row_whose_cells_have_slipped_is_skipped(music, text, cause):
    (file := music / "slipped.txt").write_text(text)
    [entry], [skipped] = read(file)
    assert (entry.path.name, skipped.subject[-6:], cause in skipped.message) == ("007.ogg", "line 2", True)


def test_a_second_licence_column_completes_the_first_or_puts_it_in_doubt(music):
    url = "https://creativecommons.org/licenses/by-nc/4.0/"
    (file := music / "licences.csv").write_text(
        f"path,license,license_url\n007.wav,CC,{url}\nother/007.ogg,CC BY,{url}"
    )
    assert [normalised(entry.licence) for entry in read(file)[0]] == ["CC BY-NC 4.0", None]


def test_two_path_columns_must_agree_and_a_description_is_no_caption(music):
    (file := music / "two.csv").write_text(
        "file_name,file_path,description\n007.ogg,other/007.ogg,Buy it\nx.wav,007.wav,\n"
    )
    [entry], [skipped] = read(file)
    assert (entry.path, entry.caption, "names another file" in skipped.message) == (music / "other/007.ogg", None, True)


def test_what_is_past_a_limit_is_refused_and_named(music, tmp_path, monkeypatch):
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**9 + 1)  # takes no space
    (wide := tmp_path / "wide.csv").write_text("path\n" + "," * (10**6 + 1))
    with zipfile.ZipFile(bomb := tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sheet.xml", bytes(2 * 10**6))
    monkeypatch.setattr("mtqa.formats.workbooks.MOST_BYTES", 10**6)
    for file, cause in (
        (huge, ": the file is over 1,000 MB"),
        (wide, ", line 2: the row has over"),
        (bomb, ": unpacked, it is over"),
    ):
        with pytest.raises(InputError, match=file.name + cause):
            read(file)
    (long := music / "long.jsonl").write_text(
        "\n".join(json.dumps({"path": "007.wav", "caption": "x" * n}) for n in (10**5, 10**5 + 1))
    )
    [entry], [skipped] = read(long)
    assert (len(entry.caption), skipped.message) == (10**5, "caption has 100,001 characters, and the limit is 100,000")


def test_two_sheets_of_tracks_are_not_guessed_between(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Old")):
        sheet.append(["path"])
    book.save(tmp_path / "m.xlsx")
    with pytest.raises(InputError, match="one sheet of tracks, and has 'Sheet', 'Old'"):
        read(tmp_path / "m.xlsx")
