"""Each export, and the card, of a benchmark that a profile designs. tests/models runs `datasets` and Inspect on it."""

import ast
import json

import pytest
import yaml

import mtqa
from mtqa.export import column_types
from mtqa.export.contents import write_lines
from mtqa.export.design import language_tag
from mtqa.formats.benchmark_file import read_benchmark
from mtqa.schemas.question_spec import QuestionSpec
from mtqa.store import access, reviews, runs
from mtqa.store.workspace import Workspace
from tests.support.exports import designed_build
from tests.support.music import pitch

GOLD = "SELECT item_id, track_ids, options, answer FROM benchmark"


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    return designed_build(tmp_path_factory.mktemp("designed"))


def lines(*files):
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]


@pytest.mark.slow
def test_hf_has_each_track_and_option_and_marks_the_mended_question(designed):
    rows = [(row, file.parent) for file in designed.dataset.glob("*/metadata.jsonl") for row in lines(file)]
    found = [(row["item_id"], row["track_ids"], row["options"], row["answer"]) for row, _ in rows]
    assert sorted(found) == designed.sql(f"{GOLD} ORDER BY 1")
    for row, _ in rows[::5]:
        heard = [pitch(*designed.dataset.glob(f"*/{row[f'audio_{side}_file_name']}")) for side in "abc"]
        assert heard == [designed.pitches[i] for i in row["track_ids"]]
    own = next(row for row, _ in rows if row["type"] == "class")
    assert (own["form"], own["language"]) == ("pick_track", "Norwegian")

    [mended] = [row for row, _ in rows if row["is_mended"]]
    assert (mended["mended_from"], mended["answer"]) == (designed.mended.mend.item_id, "Track C har sang")
    assert (mended["reasoning"], mended["judge"], mended["difficulty"]) == ("", None, None)
    pairs = designed.exported("pairs.jsonl")
    assert {len(pair["track_ids"]) for pair in pairs} == {3}
    assert "more_tracks" not in {*pairs[0], *mended}
    credited = (designed.dataset / "attribution.csv").read_text()
    assert all(i in credited for row, _ in rows for i in row["track_ids"])


@pytest.mark.slow
def test_inspect_letters_the_options_and_has_a_task_for_a_type_of_any_name(designed, tmp_path):
    folder = mtqa.export_dataset(tmp_path / "out", workspace=designed.root, format="inspect")
    samples = {sample["id"]: sample for sample in lines(*folder.glob("*.jsonl"))}
    for item_id, track_ids, options, answer in designed.sql(GOLD):
        *clips, asked = samples[item_id]["input"][0]["content"]
        assert [part["audio"] for part in clips[1::2]] == [f"audio/{i}.wav" for i in track_ids]
        target = samples[item_id]["target"]
        assert f"\n({target}) {answer}\n" in asked["text"] if options else target == answer
    assert [i for i, sample in samples.items() if sample["metadata"]["is_mended"]] == [designed.mended.after.item_id]
    tasks = [node for node in ast.parse((folder / "task.py").read_text()).body if isinstance(node, ast.FunctionDef)]
    assert {"multiple_choice", "own_class", "ordering", "own_pattern", "sentence"} < {node.name for node in tasks}


@pytest.mark.slow
def test_official_has_every_track_and_warns_of_what_the_authors_runner_cannot_score(designed, tmp_path):
    result = designed.cli("export", "--format", "official", "--out", tmp_path / "out")
    for said in (result.stderr, (tmp_path / "out" / "README.md").read_text()):
        assert "plays only audio1 and audio2" in said
        assert "cannot score multiple_choice, class, ordering, pattern." in said
    gold = {item_id: rest for item_id, *rest in designed.sql(GOLD)}
    records = [record for file in tmp_path.glob("out/questions/*") for record in json.loads(file.read_text())]
    for record, question in ((one, asked) for one in records for asked in one["qa_pairs"]):
        track_ids, options, _ = gold.pop(question["item_id"])
        assert [record[f"audio{number}"] for number in (1, 2, 3)] == track_ids
        assert question["answer"] in question["options"] if options else "options" not in question
        assert question["is_mended"] == (question["item_id"] == designed.mended.after.item_id)
    assert not gold


@pytest.mark.slow
def test_mtqa_reads_its_own_exports_back(designed, tmp_path):
    official = mtqa.export_dataset(tmp_path / "out", workspace=designed.root, format="official")
    with access.reading(Workspace(designed.root)) as connection:
        gold = {item.item_id: item for item in reviews.kept_items(runs.current_run(connection))}
    rows = [item for file in designed.dataset.glob("*/metadata.jsonl") for item in read_benchmark(file)]
    records = [item for file in official.glob("questions/*") for item in read_benchmark(file)]
    assert {item.item_id: item for item in rows} == gold
    assert {item.item_id: item for item in records} == {i: item.as_official() for i, item in gold.items()}


@pytest.mark.slow
def test_the_card_tells_the_design_and_keeps_a_users_text_as_text(designed):
    card = (designed.dataset / "README.md").read_text(encoding="utf-8")
    [(questions, groups)] = designed.sql("SELECT count(*), count(DISTINCT pair_id) FROM benchmark")
    assert yaml.safe_load(card.split("---")[1])["language"] == ["no"]
    for said in (
        f"{questions} questions on {groups} groups of three",
        "on three tracks and not on two",
        "are in Norwegian",
        rf"| One of Track A, Track B, Track C | Ask which \| track \<b\>swings\</b\> # the most. | {groups} | 33.3% |",
        f"| Built in. | {groups} | 16.7% |",
        r"| swing | How unevenly the \[eighth\](notes) are played. |",
        r"| plain\_language | A listener without musical training understands every word. | 1 |",
        "`audio_c` as Track C",
        "they changed 1 and dropped 0",
    ):
        assert said in card
    assert not any(untrue in card for untrue in ("all three of its", "short-answer", "mender", "private"))


@pytest.mark.parametrize(
    ("name", "tag"),
    [(None, "en"), ("Swiss German", "de"), ("pt-BR", "pt"), ("Canadian French", "fr")],
)
def test_the_cards_metadata_has_the_code_of_the_language(name, tag):
    assert language_tag(QuestionSpec(language=name)) == tag


@pytest.mark.parametrize(
    ("splits", "is_inferred"),
    [
        ([[None, None], [None]], True),
        ([[None, ["a"]], [["b"]]], True),
        ([[None, ["a"]], [None]], False),
        ([[None] * 9 + [["a"]]], False),
    ],
)
def test_json_is_trusted_only_where_datasets_finds_one_type_for_a_column(tmp_path, monkeypatch, splits, is_inferred):
    monkeypatch.setattr(column_types, "SAMPLED_BYTES", 200)
    files = [tmp_path / f"{number}.jsonl" for number in range(len(splits))]
    for file, values in zip(files, splits, strict=True):
        write_lines(file, ({"question": '"options":null', "options": value} for value in values))
    assert column_types.are_inferred(files, ["options"]) == is_inferred
