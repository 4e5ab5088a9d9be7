"""One contract for every kind of library, and what is particular to each."""

import csv
import sys
from collections import Counter

import pytest

import mtqa
from mtqa.audio.decode import as_wav, identify, load
from mtqa.errors import AudioError, InputError
from mtqa.libraries import KINDS, absolute_name, kind_of
from mtqa.schemas.licences import is_among, normalised
from tests.support import catalogues
from tests.support.music import SHARED_MUSIC, folder_hashes, needs_real_music, pitch, tone, write_wav

LAYOUTS = [(kind, write) for kind, writers in catalogues.BY_KIND.items() for write in writers]


@pytest.fixture
def preview(workspace):
    return lambda *libraries, **how: mtqa.preview(libraries, workspace=workspace.root, quiet=True, **how)


def test_every_kind_is_under_the_contract():
    assert {kind.__name__.rpartition(".")[2] for kind in KINDS} == catalogues.BY_KIND.keys()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "write"), LAYOUTS, ids=[write.__name__ for _, write in LAYOUTS])
def test_a_library_is_recognised_read_whole_credited_and_left_as_it_was(
    workspace, preview, tmp_path, kind, write, monkeypatch
):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    library = write(tmp_path / "library")
    before, reader = folder_hashes(tmp_path / "library"), kind_of(absolute_name(library))
    assert reader.__name__.endswith(kind)
    assert preview(library) == preview(library)

    summary = workspace.build(library)
    tracks = workspace.sql("SELECT path, title, genre, artist, licence FROM tracks ORDER BY title")
    assert [pitch(track[0]) for track in tracks] == [110, 240, 370]
    has_credits = kind != "jamendo_qa"
    assert [track[1:] for track in tracks] == [
        (f"Title{n}", genre, *((f"Artist{n}", "CC BY-NC-SA 3.0") if has_credits else (None, None)))
        for n, genre in enumerate(catalogues.GENRES)
    ]
    assert len(summary.problems) == (kind in ("mtg_jamendo", "fma"))  # one line for all that is absent
    assert folder_hashes(tmp_path / "library") == before

    assert set(workspace.column("SELECT library FROM tracks")) == {reader.NAME if reader.CREDIT else None}


@needs_real_music
@pytest.mark.slow
def test_every_row_and_tag_of_mtg_jamendos_split_is_read(preview, tmp_path):
    table = SHARED_MUSIC.parent / "formats" / "mtg-jamendo-split0-test.tsv"
    data = table.read_bytes()
    rows = {cells[0]: cells for cells in (line.split("\t") for line in data.decode().splitlines()[1:])}
    files = [
        tmp_path / "audio" / cells[3].replace(".mp3", ".low.mp3" if n % 2 else ".mp3")
        for n, cells in enumerate(rows.values())
    ]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()

    found = preview(table, audio_dir=tmp_path / "audio")
    assert (len(found.entries), found.skipped) == (data.count(b"\ntrack_"), [])
    assert Counter(tag.partition("---")[0] for entry in found.entries for tag in entry.tags) == {
        kind: data.count(f"\t{kind}---".encode()) for kind in ("genre", "instrument", "mood/theme")
    }
    assert [(e.path, list(e.tags)) for e in found.entries] == [
        (f, r[5:]) for f, r in zip(files, rows.values(), strict=True)
    ]

    for file in files[7:]:
        file.unlink()
    [absent] = preview(table, audio_dir=tmp_path / "audio").skipped
    assert absent.message.startswith("11,558 of its 11,565 tracks have no audio here")


@needs_real_music
def test_jamendolyrics_works_as_it_is(preview):
    table = SHARED_MUSIC / "jamendo" / "JamendoLyrics.csv"
    with table.open(encoding="utf-8") as text:
        rows = list(csv.DictReader(text))
    found = preview(table)
    assert [(e.artist, e.genre, e.url, e.path.exists()) for e in found.entries] == [
        (r["Artist"], r["Genre"], r["URL"], True) for r in rows
    ]
    assert {normalised(entry.licence) for entry in found.entries} == {"CC BY-NC-ND", "CC BY-NC-SA", "CC BY-SA"}


def test_song_describers_captions_are_joined_without_those_that_its_review_turned_down(preview, tmp_path):
    catalogues.song_describer(tmp_path / "sdd")
    extra = write_wav(tmp_path / "sdd" / "mine.wav", tone(1))
    found = preview(tmp_path / "sdd").entries
    assert ([entry.caption for entry in found], found[-1].path) == (["First.\nSecond.", "One.", "Two.", None], extra)


@pytest.mark.parametrize("write", [catalogues.fma, catalogues.mtg_jamendo, catalogues.song_describer])
def test_a_known_table_reads_the_same_after_a_spreadsheet_saved_it(preview, tmp_path, write):
    table = write(tmp_path)
    before = preview(table).entries
    with table.open(newline="") as text:
        rows = list(csv.reader(text, delimiter="\t" if table.suffix == ".tsv" else ","))
    rows[0] = [f" {heading.replace('_', ' ').title()}" for heading in rows[0]]
    with table.open("w", newline="", encoding="utf-16") as out:
        csv.writer(out, delimiter=";", quoting=csv.QUOTE_ALL).writerows([["My copy"], [], *rows])
    assert preview(table).entries == before


@pytest.mark.parametrize("named_in", range(3))
def test_a_column_added_to_fmas_table_changes_nothing(preview, tmp_path, named_in):
    table = catalogues.fma(tmp_path)
    before = preview(table).entries
    with table.open(newline="") as text:
        rows = list(csv.reader(text))
    added = ["notes" * (number == named_in) if number < 3 else "heard" for number in range(len(rows))]
    with table.open("w", newline="") as out:
        csv.writer(out).writerows([*row, cell] for row, cell in zip(rows, added, strict=True))
    assert preview(table).entries == before


def test_a_known_table_with_captions_added_is_a_manifest(preview, tmp_path):
    write_wav(tmp_path / "a.wav", tone(1))
    (table := tmp_path / "m.tsv").write_text(f"{catalogues.MTG_HEADER.strip()}\tcaption\n1\ta\tb\ta.wav\t3\tx\tSlow.")
    assert [entry.caption for entry in preview(table).entries] == ["Slow."]


def test_two_subsets_of_fma_side_by_side_are_not_guessed_between(preview, tmp_path):
    table = catalogues.fma(tmp_path)
    catalogues.mp3(tmp_path / "fma_large" / "000" / "000002.mp3", 7)
    assert "000/000002.mp3 could be" in preview(table).skipped[1].message
    first = preview(table, audio_dir=tmp_path / "fma_large").entries[0]
    assert (first.path.parts[-3], first.tags) == ("fma_large", ("lo-fi", "rock'n'roll"))


def test_names_with_an_underscore_are_not_taken_for_genres(preview, tmp_path):
    for name in ("take_1", "take_2", "rock_bottom"):
        write_wav(tmp_path / "audio" / f"{name}.wav", tone(1))
    assert {entry.genre for entry in preview(tmp_path / "audio").entries} == {None}


def test_captions_of_jamendo_qa_from_another_machine_get_their_audio_and_genre(preview, tmp_path):
    audio = catalogues.jamendo_audio(tmp_path / "here")
    lines = [
        f'{{"id": {n}, "path": "/mnt/theirs/wavs/{g}_Title{n}.wav", "caption": "C{n}"}}'
        for n, g in enumerate(catalogues.GENRES)
    ]
    (captions := tmp_path / "captions.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match="--audio-dir"):
        preview(captions)
    found = preview(captions, audio_dir=audio).entries
    assert [(e.genre, e.caption) for e in found] == [(genre, f"C{n}") for n, genre in enumerate(catalogues.GENRES)]
    captions.write_text("\n".join(lines).replace('"id": 0', '"genre": "mine"'))
    assert [entry.genre for entry in preview(captions, audio_dir=audio).entries] == ["mine", *catalogues.GENRES[1:]]


def test_a_shards_rows_stay_in_the_workspace_and_namesakes_stay_apart(workspace, preview, tmp_path):
    rows = [
        ("../../out.wav", as_wav(tone(1))),
        ("..\\out.wav", as_wav(tone(2))),
        ("é" * 300, as_wav(tone(3))),
        ("a.wav", None),
    ]
    shard = catalogues.write_shard(tmp_path / "odd [1]*.parquet", rows)
    found = preview(shard)
    assert [(e.path.is_relative_to(workspace.root), e.path.read_bytes()) for e in found.entries] == [
        (True, r[1]) for r in rows[:3]
    ]
    assert [item.subject for item in found.skipped] == [f"{shard}, row 4"]

    shard.write_bytes(shard.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"odd \[1\]\*\.parquet: not a Parquet file, or damaged"):
        preview(shard)


def test_a_loader_is_found_again_from_another_folder_and_its_failure_is_located(preview, tmp_path, monkeypatch):
    write_wav(tmp_path / "a.wav", tone(1))
    (tmp_path / "a_loader_of_ones_own.py").write_text(
        "def good():\n    return ['a.wav', 7]\ndef bad():\n    return {}['key']\n"
    )
    monkeypatch.chdir(tmp_path)
    name = absolute_name("a_loader_of_ones_own:good")
    monkeypatch.chdir("/")

    found = preview(name)
    assert (found.entries[0].path, found.skipped[0].subject) == (tmp_path / "a.wav", f"{name}, item 2")
    with pytest.raises(InputError, match=r"a_loader_of_ones_own\.py, line 4\. KeyError"):
        preview(name.replace(":good", ":bad"))
    with pytest.raises(InputError, match="No module named 'no_such_module'"):
        preview("no_such_module:tracks")


def test_a_track_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("mtqa.audio.decode.MAX_HOURS", 3 / 3600)
    for read in (identify, load):
        with pytest.raises(AudioError, match="too long"):
            read(write_wav(tmp_path / "long.wav", tone(1, seconds=9)))


@pytest.mark.parametrize(
    ("spellings", "licence"),
    [
        (["BY-ND", "cc by nd", "CC-BY-ND", "Attribution-NoDerivs", "ccbynd"], "CC BY-ND"),
        (
            [
                "CC  BY-NC-SA 3.0",
                catalogues.LICENCE,
                "CC-BY-NC-SA-3.0",
                "by-sa-nc v3",
                f"{catalogues.LICENCE}deed.fr",
                f"{catalogues.LICENCE}legalcode",
            ],
            "CC BY-NC-SA 3.0",
        ),
        (
            [
                "Attribution-Noncommercial-No Derivative Works 3.0 United States",
                "https://creativecommons.org/licenses/by-nc-nd/3.0/us/",
            ],
            "CC BY-NC-ND 3.0 US",
        ),
        (
            [
                "Creative Commons Attribution 4.0 International License.",
                "Attribution 4.0 (CC BY 4.0)",
                "CC BY 4.0 Deed",
            ],
            "CC BY 4.0",
        ),
        (["CC0-1.0", "CC0 1.0 Universal", "creativecommons.org/publicdomain/zero/1.0/"], "CC0"),
        (["Public Domain Mark 1.0"], "Public domain"),
        (["© 2011 A Label. All Rights Reserved"], "All rights reserved"),
        (
            [
                "",
                "CC",
                "Creative Commons",
                "Music by a band",
                "not CC BY",
                "CC BY 4.0 NC",
                "CC BY or CC0",
                "2012 A Label",
                "BY-ND-SA",
                "CC BY 4.0 (非商用)",
                "CC BY-NC creativecommons.org/licenses/by/4.0/",
            ],
            None,
        ),
    ],
)
def test_a_licence_has_one_spelling_and_none_is_guessed(spellings, licence):
    assert {normalised(text) for text in (*spellings, licence)} == {licence}


def test_admitting_a_licence_admits_its_versions_and_not_its_relatives():
    texts = ("CC BY", "CC BY 3.0 US", "CC BY-SA 3.0", "CC BY-NC", "mine", None)
    assert [is_among(text, ["CC BY"]) for text in texts] == [True, True, False, False, False, False]
    assert [is_among(text, ["CC BY 3.0", "unknown"]) for text in texts] == [False, True, False, False, True, True]
