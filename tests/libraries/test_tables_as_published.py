"""Tables as datasets publish them, and as players, pandas and spreadsheets save them."""

import json
import zipfile

import numpy as np
import openpyxl
import pytest

import mtqa
from mtqa.audio.decode import RATE, load
from mtqa.errors import InputError
from mtqa.formats import workbooks
from mtqa.schemas.licences import address, normalised
from tests.support import catalogues
from tests.support.catalogues import touch
from tests.support.music import pitch, tone, write_wav


def table(folder, text, name="m.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def test_musiccaps_is_read_as_published(tmp_path, read):
    found = read(catalogues.musiccaps(tmp_path))
    assert [(e.source_id, e.caption, e.span, e.library) for e in found.entries] == [
        (own, f"Tone {n}.", (30, 34), "MusicCaps")
        for n, own in enumerate(("-0Gj8-vB1q4", "abcdefghijk", "ABCDEFGHIJ_"))
    ]
    assert (found.entries[0].tags, found.entries[0].url[-14:]) == (("low quality", "sad"), "?v=-0Gj8-vB1q4")


def test_an_id_that_a_spreadsheet_took_for_a_formula_is_read_or_named(tmp_path, read):
    file = catalogues.musiccaps(tmp_path)
    file.write_text(file.read_text().replace("\n-0Gj8", "\n=-0Gj8").replace("abcdefghijk", "#NAME?"))
    found = read(file)
    assert [entry.caption for entry in found.entries] == ["Tone 0.", "Tone 2."]
    assert ["for a formula" in own.message for own in found.skipped] == [True]


@pytest.mark.slow
def test_a_whole_file_is_cut_to_each_of_its_clips_once(workspace, tmp_path):
    whole = write_wav(tmp_path / "long.wav", np.concatenate([tone(n, 5) for n in (0, 10, 20)]))
    write_wav(tmp_path / "clip.wav", tone(30, 5.4))
    write_wav(tmp_path / "neither.wav", tone(40, 9))
    rows = "long.wav,5,10\nlong.wav,0:10,\nclip.wav,60,65\nneither.wav,60,65\nclip.wav,9,3\n"
    summary = workspace.build(table(tmp_path, f"path,from,to\n{rows}"), column={"start": "from", "end": "to"})

    files = sorted(map(type(whole), workspace.column("SELECT path FROM tracks")), key=pitch)
    assert [(pitch(file), len(load(file)) / RATE) for file in files] == [(240, 5), (370, 5), (500, 5.4)]
    assert np.array_equal(load(files[0]), load(whole)[5 * RATE : 10 * RATE])
    assert sorted(problem.message[:25] for problem in summary.problems) == [
        "a clip needs a start and ",
        "it lasts 9 s, so it is ne",
    ]
    cut_at = files[0].stat().st_mtime_ns
    assert (workspace.build().tracks, files[0].stat().st_mtime_ns) == (3, cut_at)


@pytest.mark.parametrize(
    ("cells", "span"),
    [("0;", None), ("0;-1", None), (";", None), ("2;", (2, None)), (";9,5", (0, 9.5)), ("00:00:02;1:00:10", (2, 3610))],
)
def test_a_clips_times_are_read_as_people_write_them(tmp_path, read, cells, span):
    touch(tmp_path, "a.wav")
    assert [entry.span for entry in read(table(tmp_path, f"path;start_s;end_s\na.wav;{cells}\n")).entries] == [span]


def test_a_column_named_mp3_path_is_the_path_even_beside_an_id(tmp_path, read):
    song, _ = touch(tmp_path, "f/song.mp3", "2.mp3")
    [entry] = read(table(tmp_path, "id\tgenre\tmp3_path\n2\tska\tf/song.mp3\n", "m.tsv")).entries
    assert (entry.path, entry.source_id, entry.genre) == (song, "2", "ska")


@pytest.mark.parametrize(
    "written",
    ["file://{}/My%20S%C3%B6ng.mp3", "FILE://localhost{}/My Söng.mp3", "file:///C:/Users/me/My%20S%C3%B6ng.mp3"],
)
def test_a_files_address_is_read_as_its_path(tmp_path, read, written):
    [song] = touch(tmp_path, "music/My Söng.mp3")
    file = table(tmp_path, f"Location\n{written.format(song.parent)}\n")
    assert [entry.path for entry in read(file, audio_dirs=(song.parent,) * ("C:" in written)).entries] == [song]


@pytest.mark.parametrize(
    ("name", "text"), [("m.csv", "id,genre\n101.0,ska\n7.0,dub\n"), ("m.json", '[{"id": 101.0}, {"id": 7.0}]')]
)
def test_ids_that_pandas_wrote_as_floats_are_whole_numbers(tmp_path, read, name, text):
    files = touch(tmp_path, "101.mp3", "007.mp3")
    assert [(e.path, e.source_id) for e in read(table(tmp_path, text, name)).entries] == [
        *zip(files, ("101", "7"), strict=True)
    ]


def test_an_id_that_names_a_file_as_it_stands_keeps_that_file(tmp_path, read):
    files = touch(tmp_path, "1.0.mp3", "1.mp3", "Live.Au.mp3", "2.mp3", "2.aiff")
    assert [e.path for e in read(table(tmp_path, "id\n1.0\n1\nLive.Au\n2\n")).entries] == files[:4]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx"])
def test_the_error_for_a_missing_column_suggests_the_flag_that_reads_it(tmp_path, read, suffix):
    [song] = touch(tmp_path, "a.wav")
    row = {"Стиль": "ska", "Audio clip": "a.wav", "genre": "wrong", "description": "Fast.", "Sung in": "French"}
    text = json.dumps(row) if suffix == ".jsonl" else f"{';'.join(row)}\n{';'.join(row.values())}"
    file = table(tmp_path, text, f"m{suffix}")
    if suffix == ".xlsx":
        book = openpyxl.Workbook()
        for cells in (row, row.values()):
            book.active.append(list(cells))
        book.save(file)
    with pytest.raises(InputError, match="--column 'path=Audio clip'"):
        read(file)

    [entry] = read(file, column=["path=Audio clip", "Genre=стиль", "caption=description", "language=Sung in"]).entries
    assert (entry.path, entry.genre, entry.caption, entry.labels.languages) == (song, "ska", "Fast.", ("fr",))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"column": "genre=stile"}, "no manifest of these libraries has that heading"),
        ({"column": "colour=style"}, "The fields are path, id, genre"),
        ({"column": "start=style"}, "needs a start and an end"),
        ({"column": "style"}, "takes a field and its heading"),
        ({"encoding": "klingon"}, "not an encoding of text"),
        ({"encoding": "base64"}, "not an encoding of text"),
    ],
)
def test_a_mistyped_flag_is_refused(tmp_path, options, cause):
    touch(tmp_path, "a.wav")
    with pytest.raises(InputError, match=cause):
        mtqa.preview(table(tmp_path, "path,style\na.wav,ska\n"), workspace=tmp_path, **options)


def test_song_describers_table_of_tags_has_no_header(tmp_path, read):
    file = catalogues.song_describer(tmp_path)
    tags = tmp_path / "song_describer_14_04_23.mtg-jamendo.tsv"
    tags.write_bytes(tags.read_bytes().partition(b"\n")[2])
    assert [entry.genre for entry in read(file).entries] == list(catalogues.GENRES)

    [song] = touch(tmp_path, "whole/00/100.mp3")
    assert [(entry.path, entry.tags) for entry in read(tags).entries] == [(song, ("genre---rock", "mood/theme---calm"))]


@pytest.mark.parametrize(
    "written",
    [
        "[\u2018lo-fi\u2019, \u2018rock\u2019n\u2019roll\u2019]",
        "['\u2018lo-fi\u2019', '\u201crock\u2019n\u2019roll\u201d']",
    ],
)
def test_fmas_tags_in_curly_quotes_are_read(tmp_path, read, written):
    file = catalogues.fma(tmp_path)
    file.write_text(file.read_text().replace("""['lo-fi', ""rock'n'roll""]""", written), encoding="utf-8")
    assert read(file).entries[0].tags == ("lo-fi", "rock\u2019n\u2019roll")


@pytest.mark.parametrize(
    ("written", "page"),
    [
        ("Attribution-Noncommercial 2.5 Switzerland", "by-nc/2.5/ch"),
        ("Attribution-Noncommercial-Share Alike 3.0 New Zealand", "by-nc-sa/3.0/nz"),
        ("Attribution-No Derivative Works 2.0 UK: England & Wales", "by-nd/2.0/uk"),
        ("Attribution 2.5 UK: Scotland", "by/2.5/scotland"),
        ("Attribution-Share Alike 3.0 Czech Republic", "by-sa/3.0/cz"),
        ("Attribution-NonCommercial-ShareAlike 3.0 (Will Not Appear in Vimeo Music Store)", "by-nc-sa/3.0"),
    ],
)
def test_fmas_licences_of_single_countries_are_known(written, page):
    name = normalised(written)
    assert address(name) == f"https://creativecommons.org/licenses/{page}/"
    assert normalised(name) == normalised(address(name)) == name


@pytest.mark.parametrize(
    ("far_rows", "genres"),
    [
        ([f'<row r="{n}"><c r="XFD{n}"><v>1</v></c></row>' for n in range(3, 2_003)], [None]),
        (
            ['<row r="2000000000"><c r="A2000000000" t="str"><v>a.wav</v></c><c t="str"><v>ska</v></c></row>'],
            [None, "ska"],
        ),
    ],
)
def test_a_workbook_is_read_by_its_filled_cells_however_far_they_lie(tmp_path, read, monkeypatch, far_rows, genres):
    touch(tmp_path, "a.wav")
    book = openpyxl.Workbook()
    for cells in (["path", "genre"], ["a.wav", None, "a note beside the table"]):
        book.active.append(cells)
    book.save(tmp_path / "near.xlsx")
    with zipfile.ZipFile(tmp_path / "near.xlsx") as near, zipfile.ZipFile(tmp_path / "m.xlsx", "w") as far:
        for name in near.namelist():
            far.writestr(name, near.read(name).replace(b"</sheetData>", "".join([*far_rows, "</sheetData>"]).encode()))
    cells, displayed = [], workbooks._displayed_text
    monkeypatch.setattr(workbooks, "_displayed_text", lambda cell: cells.append(cell) or displayed(cell))

    found = read(tmp_path / "m.xlsx")

    assert ([entry.genre for entry in found.entries], found.skipped) == (genres, [])
    assert len(cells) <= 5 + 2 * len(far_rows)
