"""Reading a library's labels of voice, language, tempo, key and lyrics."""

import csv
import json

import pytest

from mtqa.libraries import read_libraries
from mtqa.libraries.labels import LabelReader
from mtqa.libraries.source import Context
from mtqa.schemas.tracks import Labels
from tests.support import catalogues
from tests.support.ears import VERSE, labelled
from tests.support.music import tone, write_wav


@pytest.mark.parametrize(
    ("heading", "cells", "labels"),
    [
        ("vocals", ("yes", "TRUE", True, 1, 1.0, "1.0", "Vocal", "voice"), {"has_vocals": True}),
        ("vocals", ("no", "False", False, 0, "Instrumental", "none"), {"has_vocals": False}),
        ("vocals", ("Male", "m", "male vocals"), {"has_vocals": True, "voices": ("male vocals",)}),
        (
            "vocals",
            ("male; female", "Male & Female", "mixed"),
            {"has_vocals": True, "voices": ("male vocals", "female vocals")},
        ),
        ("instrumental", ("yes", True), {"has_vocals": False}),
        (
            "language",
            ("French", "FRENCH", "Français", "Franc\u0327ais", "fr", "fra", "fre", "fr-CA", "fr_FR"),
            {"languages": ("fr",)},
        ),
        ("language", ("en, es", "English and Spanish", "English/Spanish", ["en", "es"]), {"languages": ("en", "es")}),
        ("language", ("no", "Norwegian", "nb"), {"languages": ("no",)}),
        ("language", ("Instrumental", "zxx"), {"has_vocals": False}),
        ("bpm", ("120.5", "120,5", 120.5, "~120.5 BPM"), {"bpm": 120.5}),
        ("key", ("F# minor", "F♯m", "Gbm", "f sharp minor", "F#:min", "F#Min"), {"key": "F# minor"}),
        ("key", ("Bb major", "B♭ Maj", "A#M", "B-flat major"), {"key": "Bb major"}),
        ("lyrics", (VERSE,), {"has_vocals": True, "lyrics": VERSE}),
        ("lyrics", ("[Instrumental]",), {"has_vocals": False}),
    ],
)
def test_a_label_is_read_however_it_is_written(heading, cells, labels):
    assert {LabelReader().read("line 2", {heading: cell}) for cell in cells} == {Labels(**labels)}


@pytest.mark.parametrize(
    ("heading", "cell", "is_reported"),
    [
        ("vocals", "stems/vocals.wav", True),
        ("language", "Klingonese", True),
        ("bpm", "fast", True),
        ("bpm", "1200", True),
        ("key", "C", True),
        ("key", "7", True),
        ("lyrics", "lyrics/Séculaire feat. Nÿme - a b c.txt", True),
        ("lyrics", "No lyrics available for this track", True),
        ("lyrics", "This song is an instrumental", True),
        ("lyrics", "la " * 40_000, True),
        ("bpm", "0", False),
        ("language", "N/A", False),
        ("vocals", float("nan"), False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_cell_that_is_not_understood_is_no_evidence(heading, cell, is_reported):
    reader = LabelReader()
    assert reader.read("line 2", {heading: cell}) is None
    assert [f"the column {heading}" in line and "line 2" in line for line in reader.warnings("t.csv")] == [
        True
    ] * is_reported


def test_a_bad_or_repeated_label_costs_no_track(tmp_path):
    write_wav(tmp_path / "a.wav", tone(1))
    (tmp_path / "m.csv").write_text("Path;Language;Tempo;Language\na.wav;German;allegro;French\n")
    (tmp_path / "m.jsonl").write_text(json.dumps({"path": "a.wav", "language": "de", "tempo": {"mean": 3}}))
    for name in ("m.csv", "m.jsonl"):
        said = []
        entries, skipped = read_libraries([tmp_path / name], [], Context(say=said.append))
        assert ([entry.labels for entry in entries], skipped) == ([Labels(languages=("de",))], [])
        assert [name in line and "column tempo" in line for line in said] == [True]


def test_fmas_language_and_tags_are_labels_and_mtg_jamendos_tags_too(tmp_path):
    table = catalogues.fma(tmp_path / "fma")
    rows = list(csv.reader(table.open(newline="")))
    for row, cell in zip(rows, ("track", "language_code", "", "fr", "", "", ""), strict=True):
        row.append(cell)
    with table.open("w", newline="") as out:
        csv.writer(out).writerows(rows)
    entries, _ = read_libraries([table], [])
    assert [entry.labels for entry in entries] == [Labels(languages=("fr",)), None, None]

    tags = ("genre---hiphop", "instrument---acousticguitar", "instrument---voice", "mood/theme---country")
    assert set(labelled(*tags)["labels"].sounds) == {"hip-hop", "acoustic guitar", "guitar", "vocals"}
