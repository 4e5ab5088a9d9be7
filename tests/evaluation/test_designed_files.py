"""Files with options, groups, own types and other languages are read, scored and checked."""

import csv
import json

import pytest

import mtqa
from mtqa.errors import InputError
from mtqa.evaluation.baselines import Baselines
from mtqa.formats.benchmark_file import read_benchmark
from mtqa.metrics import overlap
from mtqa.schemas.measurements import Measures

OPTIONS = ("Piano, solo", "It's a guitar", "Drums")
TRACKS = ["one1", "two2", "three3"]
ROW = {"audio1": "one1", "audio2": "two2", "audio3": "three3", "question": "What leads Track C?", "answer": OPTIONS[1]}


def write(folder, *rows, name="questions.csv"):
    file = folder / name
    if file.suffix != ".csv":
        file.write_text("\n".join(map(json.dumps, rows)))
        return file
    with file.open("w", newline="", encoding="utf-8") as opened:
        writer = csv.DictWriter(opened, list({column: None for row in rows for column in row}))
        writer.writeheader()
        writer.writerows(rows)
    return file


@pytest.mark.parametrize(
    "cells",
    [
        {"options": json.dumps(OPTIONS), "type": "Multiple Choice"},
        {"options": repr(list(OPTIONS)), "answer": "b"},
        {"options": "['Piano, solo' \"It's a guitar\"\n 'Drums']", "answer": "(B)"},
        {"options": "['Piano, solo', 'It\\'s a guitar', Drums]", "answer": "B. It's a guitar"},
        {"choices": " | ".join(OPTIONS), "answer": "it's a guitar."},
        {"options": "A. Piano, solo\nB. It's a guitar\nC. Drums"},
        {"options": "(A) Piano, solo (B) It's a guitar (C) Drums"},
        {"options": json.dumps(dict(zip("ABC", OPTIONS, strict=True)))},
        dict(zip(("Option A", "Option B", "Option C", "Option D"), (*OPTIONS, ""), strict=True)),
        dict(zip(("choice_1", "choice_2", "choice_3"), OPTIONS, strict=True)),
        dict(zip("ABC", OPTIONS, strict=True)) | {"answer": "B"},
        {"question": "What leads Track C?\n(A) Piano, solo\n(B) It's a guitar\n(C) Drums"},
        {"options": ";".join(OPTIONS), "track_ids": "one1, two2, three3", "audio3": ""},
    ],
)
def test_options_are_read_as_spreadsheets_hold_them(tmp_path, cells):
    [item] = read_benchmark(write(tmp_path, ROW | cells))

    assert (item.type, item.question, list(item.heard)) == ("multiple_choice", ROW["question"], TRACKS)
    assert (item.options, item.answer) == (OPTIONS, OPTIONS[1])


def test_a_single_row_with_lists_is_one_question(tmp_path):
    row = {"track_ids": TRACKS, "question": "?", "options": OPTIONS, "answer": "C", "language": "de"}

    [item] = read_benchmark(write(tmp_path, row, name="one.jsonl"))

    assert (list(item.heard), item.answer, item.language) == (TRACKS, "Drums", "German")


@pytest.mark.parametrize(
    ("answer", "form"),
    [
        ("Yes", "yes_no"),
        ("three3", "pick_track"),
        ("B > C > A", "ordering"),
        ("Track A swings more than Track B does.", "sentence"),
    ],
)
def test_the_form_of_an_own_type_is_inferred_from_a_plain_answer(tmp_path, answer, form):
    [item] = read_benchmark(write(tmp_path, ROW | {"type": "Swing feel", "answer": answer}))

    assert (item.type, item.form) == ("swing_feel", form)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"options": "x|y|z"}, "none of its options"),
        ({"options": "x|y|z", "answer": "1"}, "count from 0 or from 1"),
        ({"options": "x|y|x", "answer": "y"}, "two of its options are the same"),
        ({"options": "x, y and z, w", "answer": "A"}, "needs 2 to 6 options, and it has 1"),
        ({"options": "t|u|v|w|x|y|z", "answer": "A"}, "it has 7"),
        ({"option_a": "x", "option_c": "z", "answer": "x"}, "option B is empty"),
        ({"type": "odd_one_out", "options": "x|y|z"}, "has options, but its form is pick_track"),
        ({"type": "swing", "answer": "Trak B"}, "unless a column `form`"),
        ({"type": "swing", "form": "essay"}, "the form is 'essay'"),
        ({"answer": "yes", "language": "Germn"}, "Did you mean German"),
        ({"answer": "yes", "audio5": "five5"}, "Track D is missing"),
        ({"answer": "yes", "track_ids": "two2|one1"}, "name different tracks"),
        ({"answer": "yes", "track_ids": "one1|two2|three3|4|5|6"}, "more than 5 tracks"),
    ],
)
def test_a_row_that_could_be_misread_is_refused_with_its_line_and_cause(tmp_path, cells, cause):
    with pytest.raises(InputError, match=f"questions.csv, line 2: .*{cause}"):
        read_benchmark(write(tmp_path, ROW | cells))


def test_rotated_replies_count_only_if_each_follows_the_right_option(tmp_path):
    asked = ROW | {"type": "closed", "options": "|".join(OPTIONS), "prediction": "B"}
    rows = [asked | {"rotated_predictions": replies} for replies in ('["C", "A"]', '["B", "B"]', '["Drums", "A"]')]

    found = mtqa.score(write(tmp_path, *rows))

    assert [found.figures[f"closed_questions{ending}"].value for ending in ("", "_rotated")] == [1, 1 / 3]
    with pytest.raises(InputError, match="has no rotated_predictions, though others have"):
        mtqa.score(write(tmp_path, *rows, asked))
    with pytest.raises(InputError, match="line 2: it has 1 rotated_predictions"):
        mtqa.score(write(tmp_path, asked | {"rotated_predictions": '["C"]'}))


def test_the_measured_baseline_answers_groups_and_options_from_the_measurements(tmp_path):
    rows = [
        {"question": "Order the tracks from the slowest to the fastest.", "answer": "A, B, C"},
        {"question": "Which is true?", "options": "one1 is the fastest.|two2 is the fastest.", "answer": "A"},
        {"question": "How do they differ in tempo?", "type": "sentence"},
        {"question": "Which track is the saddest?", "answer": "Track A"},
    ]
    items = read_benchmark(write(tmp_path, *(ROW | row for row in rows)))
    tempi = [Measures.model_construct(bpm=bpm) for bpm in (100, 130, 80)]

    order, option, sentence, mood = (Baselines(items, 0).measured(item, tempi) for item in items)

    assert (order, option, mood) == ("Track C, Track A, Track B", "two2 is the fastest.", None)
    assert sentence == "Track B has a faster tempo than Track A, and Track A has a faster tempo than Track C."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "gold", "near", "far"),
    [
        ("Russian", "Первая запись заметно быстрее второй.", "Первая запись заметно быстрее.", "Эти песни грустные."),
        ("Japanese", "最初の曲はテンポがとても速いです。", "最初の曲はテンポが速いです。", "どちらも悲しげな歌"),
        ("Chinese", "第一首的节奏比第二首快得多。", "第一首的节奏比第二首快。", "两个都很悲伤"),
    ],
)
def test_sentences_in_another_script_score_by_how_near_they_are(tmp_path, language, gold, near, far):
    def scored(prediction, **more):
        return mtqa.score(write(tmp_path, ROW | {"type": "sentence", "answer": gold, "prediction": prediction} | more))

    same, close, other = (scored(text, language=language).sentence for text in (gold, near, far))

    for metric in ("bleu", *overlap.ROUGES):
        assert same[metric] == pytest.approx(100)
        assert 100 > close[metric] > 40 > 15 > other[metric]
    assert "Name their language" in scored(near).warnings[0]


@pytest.mark.slow
def test_checking_a_file_finds_a_favoured_letter_and_says_what_it_cannot_read_in_german(tmp_path):
    rows = [
        {"track_ids": f"a{n}x|b{n}x|c{n}x", "question": "Was stimmt?", "options": f"Ton {n}|Bass|Chor", "answer": "C"}
        for n in range(30)
    ]

    found = mtqa.check(write(tmp_path, *(row | {"language": "German"} for row in rows)), workspace=tmp_path / "none")

    [always] = [solver for solver in found.solvers if solver.name == "always option C"]
    assert (always.right.share, always.chance, found.is_leaky, found.unit) == (1, pytest.approx(1 / 3), True, "group")
    assert any("did not run on German" in limit for limit in found.limits)
