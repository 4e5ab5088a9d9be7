"""`--recipe retrieval`, and the scoring of a run. People's grades in these tests are synthetic."""

import csv
import json
import random
import shutil
from statistics import fmean

import pytest
import pytrec_eval
from sklearn.metrics import cohen_kappa_score

import mtqa
from mtqa.audio.decode import RATE, load
from mtqa.errors import BudgetError, InputError
from mtqa.rules.retrieval import GRADER
from mtqa.schemas.retrieval import Condition
from tests.standin.replies import fingerprint
from tests.support.music import SHARED_MUSIC, captioned_library, folder_hashes, needs_real_music
from tests.support.page import visiting
from tests.support.songs import lines, write_song
from tests.support.workspaces import Place

SMALL = "[retrieval]\nseconds = 3\nqueries = 9\ncandidates = 4\n"


def trec_qrels(file):
    with file.open() as opened:
        return pytrec_eval.parse_qrel(opened)


def write_run(file, run):
    file.write_text("".join(f"{q} Q0 {c} 0 {score} test\n" for q, own in run.items() for c, score in own.items()))
    return file


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrieval")
    (folder / "small.toml").write_text(SMALL)
    write_song(folder / "stems" / "song", 1)
    place = Place(folder / "workspace")
    place.build(captioned_library(folder, 6), folder / "stems", recipe="retrieval", profile=folder / "small.toml")
    return place


@pytest.fixture
def place(finished, workspace):
    shutil.copytree(finished.root, workspace.root)
    workspace.folder = workspace.root / "dataset-retrieval"
    return workspace


def test_the_export_has_a_clip_for_each_song_and_the_same_grades_in_both_forms(place):
    import datasets

    corpus = lines(place.folder / "corpus" / "metadata.jsonl")
    assert [len(load(place.folder / "corpus" / row["file_name"])) for row in corpus] == [3 * RATE] * 7
    table = datasets.Dataset.from_json(str(place.folder / "qrels" / "lenient.jsonl"), cache_dir=str(place.root / "hf"))
    grades = {(row["query-id"], row["corpus-id"]): row["score"] for row in table}
    for name, least in (("lenient", 1), ("strict", 2)):
        qrels = trec_qrels(place.folder / "qrels" / f"{name}.trec")
        assert {(q, c): g for q, own in qrels.items() for c, g in own.items()} == {
            both: grade * (grade >= least) for both, grade in grades.items()
        }
    assert {query for query, _ in grades} == {row["query-id"] for row in lines(place.folder / "queries.jsonl")}

    before, results = folder_hashes(place.folder), place.sql("SELECT count(*) FROM results")
    again = place.build(recipe="retrieval")
    assert all(s.cached == s.done for s in again.stages if s.stage not in ("scan", "caption", "filter"))
    assert (folder_hashes(place.folder), place.sql("SELECT count(*) FROM results")) == (before, results)


@pytest.mark.parametrize(
    ("wanted", "excluded", "grade"),
    [
        ("ab", "", 3),
        ("ab", "X", 3),
        ("abX", "", 2),
        ("ab", "c", 2),
        ("aX", "", 1),
        ("a", "c", 1),
        ("X", "Y", 0),
        ("a?", "", None),
    ],
)
def test_the_rule_grades_by_the_share_of_conditions_and_a_broken_negation_is_never_a_three(wanted, excluded, grade):
    """The clip has what is in lower case."""
    facts = {name: [name.lower()] for name in "abcXY"}
    conditions = [Condition(text=name, attribute=name, is_negated=name in excluded) for name in wanted + excluded]
    assert GRADER.call((conditions, facts)).grade == grade


@pytest.mark.slow
def test_an_audio_model_grades_each_candidate_once_within_a_budget_and_beside_the_comparative_dataset(
    built, server, profile
):
    before, own = folder_hashes(built.dataset), profile(SMALL)

    def flatter(call):
        if call.stage == "relevance":
            call.reply["grade"] = 3

    server.script = flatter
    estimate = built.build(recipe="retrieval", profile=own, dry_run=True).estimate
    assert ({s.stage: s.calls for s in estimate.stages}, server.take_counts()) == (
        {"caption": 0, "query": 9, "relevance": 36},
        {},
    )
    with pytest.raises(BudgetError):
        built.build(recipe="retrieval", profile=own, budget=0.1, concurrency=1)
    summary = built.build(recipe="retrieval", budget=5)
    assert (server.take_counts(), summary.kept) == ({"query": 9, "relevance": 36}, 9)
    grades = built.sql("SELECT DISTINCT contains(query, 'without'), grade FROM qrels JOIN queries USING (query_id)")
    assert set(grades) == {(False, 3), (True, 3), (True, 2)}

    assert (built.build(recipe="retrieval").calls, server.take_counts()) == (0, {})
    assert (folder_hashes(built.dataset), mtqa.status(built.root).current.run_id) == (before, 2)
    printed = built.cli("explain", summary.items.example[0]).stdout
    assert printed.count("Raw reply") == 5
    assert "gpt-audio-1.5" in built.cli("status").stdout


def test_a_query_whose_grading_failed_is_not_published_half_judged(place, server, profile):
    spoilt = []

    def spoil(call):
        if call.stage == "relevance":
            spoilt[:] = spoilt or [fingerprint(call.body)]
            call.reply = "No idea." if spoilt == [fingerprint(call.body)] else call.reply | {"grade": 2}

    server.script = spoil
    summary = place.build(recipe="retrieval", profile=profile(f'{SMALL}[caption]\nmaker = "measured"'))
    assert (summary.rules, len(trec_qrels(place.folder / "qrels" / "strict.trec"))) == ({"grading_failed": 1}, 8)


def assert_scores_equal_pytrec_evals(folder, tmp_path):
    lenient, chance = trec_qrels(folder / "qrels" / "lenient.trec"), random.Random(0)
    clips = [row["corpus-id"] for row in lines(folder / "corpus" / "metadata.jsonl")]
    ideal = mtqa.score_run(write_run(tmp_path / "ideal.trec", lenient), gold=folder / "qrels" / "lenient.jsonl")
    assert (ideal.strict["nDCG@10"].value, ideal.lenient["nDCG@100"].value, ideal.unjudged[10]) == pytest.approx(
        (1, 1, 0)
    )

    run = {query: {clip: round(chance.random(), 1) for clip in clips} for query in lenient}
    found = mtqa.score_run(write_run(tmp_path / "run.txt", run), gold=folder / "qrels" / "lenient.trec")

    def mean(qrels, measure, **how):
        scores = pytrec_eval.RelevanceEvaluator(qrels, {measure}, **how).evaluate(run)
        return fmean(value for own in scores.values() for value in own.values())

    for name, figures in (("strict", found.strict), ("lenient", found.lenient)):
        qrels = trec_qrels(folder / "qrels" / f"{name}.trec")
        theirs = {"nDCG": "ndcg_cut", "MAP": "map_cut", "Recall": "recall", "P": "P"}
        expected = {f"{n}@{k}": mean(qrels, f"{measure}.{k}") for n, measure in theirs.items() for k in (10, 50, 100)}
        assert {measure: figure.value for measure, figure in figures.items()} == pytest.approx(expected)
    assert found.mrr.value == pytest.approx(mean(lenient, "recip_rank", relevance_level=3))
    assert found.unjudged[100] == pytest.approx(1 - fmean(map(len, lenient.values())) / len(clips))
    assert found.strict["nDCG@10"].value < 0.95


def test_an_ideal_run_scores_one_and_any_run_as_pytrec_eval_does(place, tmp_path):
    assert_scores_equal_pytrec_evals(place.folder, tmp_path)
    [first, *rest] = (qrels := trec_qrels(place.folder / "qrels" / "lenient.trec"))
    result = place.cli("score", write_run(tmp_path / "one.txt", {first: qrels[first]}), "--json")
    assert json.loads(result.stdout)["strict"]["nDCG@10"]["value"] == pytest.approx(1 / (1 + len(rest)))


@pytest.mark.slow
@needs_real_music
def test_real_music_builds_offline_and_against_a_server(workspace, server, profile, tmp_path):
    folder = workspace.root / "dataset-retrieval"
    summary = workspace.build(SHARED_MUSIC, recipe="retrieval")
    assert (summary.items.clips, [p.message[:9] for p in summary.problems]) == (42, ["too short"])
    assert {len(load(file)) for file in folder.rglob("*.wav")} == {30 * RATE}
    assert 20 < sum(row["has_negation"] for row in lines(folder / "queries.jsonl")) < 50
    assert workspace.sql("FROM qrels WHERE grade = 3 AND contains(reason, 'fails')") == []
    assert_scores_equal_pytrec_evals(folder, tmp_path)

    own = '[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\n[retrieval]\nqueries = 10\ncandidates = 12\n'
    workspace.build(recipe="retrieval", profile=profile(own))
    assert server.take_counts() == {"caption": 42, "query": 10, "relevance": 120}
    assert_scores_equal_pytrec_evals(folder, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q Q0 c 1 high tag\n", "line 1: each line must be a query"),
        ("q Q0 c 1 1 tag\nq Q0 c 2 0 tag\n", "line 2: the query q lists the clip c twice"),
        ("q Q0 c 1 1 tag\n", "none of its queries"),
    ],
)
def test_a_bad_run_is_refused(finished, tmp_path, text, message):
    (file := tmp_path / "run.txt").write_text(text)
    with pytest.raises(InputError, match=f"run.txt.*{message}"):
        mtqa.score_run(file, workspace=finished.root)


def test_grades_go_out_blind_come_back_and_give_the_quadratic_kappa(place, tmp_path):
    sheet, recipe = tmp_path / "grades.csv", ("--recipe", "retrieval")
    assert (
        place.cli("ratings", "export", sheet, *recipe, "--rater", "synthetic", "--audio", tmp_path / "a").exit_code == 0
    )
    with sheet.open(encoding="utf-8-sig") as opened:
        rows = list(csv.DictReader(opened))
    assert {row["grade"] for row in rows} == {""}
    assert {row["corpus_id"] for row in rows} == {file.name for file in (tmp_path / "a").glob("*.wav")}
    stored = {(f"q-{q}", f"{c}.wav"): g for q, c, g in place.sql("SELECT query_id, clip_id, grade FROM qrels")}
    machine = [stored[row["query_id"], row["corpus_id"]] for row in rows]
    people = [number % 4 if number % 3 == 0 else grade for number, grade in enumerate(machine)]

    def fill(grades):
        with sheet.open("w", newline="", encoding="utf-8") as out:
            table = csv.DictWriter(out, list(rows[0]), delimiter=";")
            table.writeheader()
            table.writerows(row | {"grade": grade} for row, grade in zip(rows, grades, strict=True))
        return place.cli("ratings", "import", sheet, *recipe)

    assert "line 3: the grade is '4'" in fill([0, 4, *people[2:]]).stderr
    assert place.sql("FROM grades") == []
    assert f"New ratings: {len(rows)}" in fill(people).stdout
    kappa = cohen_kappa_score(machine, people, weights="quadratic", labels=[0, 1, 2, 3])
    assert mtqa.align_grades(place.root).kappa == pytest.approx(kappa)
    assert f"κ {kappa:.2f}. These figures include synthetic" in place.cli("align", *recipe).stdout
    place.cli("export", *recipe)
    assert f"κ {kappa:.2f}" in (place.folder / "README.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_new_tracks_keep_the_queries_and_a_sheet_from_before_them_is_still_imported(place, tmp_path):
    before = place.sql("SELECT query_id FROM queries ORDER BY 1")
    rows = place.sql("SELECT query_id, clip_id AS corpus_id, 2 AS grade FROM qrels")
    (sheet := tmp_path / "g.csv").write_text(
        "query_id,corpus_id,grade\n" + "".join(f"{q},{c},{g}\n" for q, c, g in rows)
    )
    stems = mtqa.status(place.root).others[0].settings.libraries[1]
    place.build(captioned_library(tmp_path / "more", 14), stems, recipe="retrieval")
    assert place.sql("SELECT query_id FROM queries ORDER BY 1") == before
    place.build(captioned_library(tmp_path / "fewer", 2), recipe="retrieval")
    assert mtqa.import_ratings(sheet, workspace=place.root, rater="synthetic", recipe="retrieval").new == len(rows)
    assert "Run `mtqa export --recipe retrieval` to update it" in place.cli("status").stdout


def test_a_dropped_query_leaves_the_export_and_the_score(place):
    query = lines(place.folder / "queries.jsonl")[0]
    mtqa.override(query["query-id"], "drop", by="synthetic", note="<b>Vague.</b>", workspace=place.root)
    with visiting(place) as client:
        page = client.get(f"/items/retrieval/{query['query-id']}").text
    assert (page.count("<audio"), "&lt;b&gt;Vague." in page) == (4, True)
    run = shutil.copyfile(place.folder / "qrels" / "lenient.trec", place.root / "old.qrels")
    scored = mtqa.score_run(write_run(place.root / "run.trec", trec_qrels(run)), workspace=place.root)
    mtqa.export_dataset(workspace=place.root, recipe="retrieval")
    assert scored.queries == len(lines(place.folder / "queries.jsonl")) == len(trec_qrels(run)) - 1
