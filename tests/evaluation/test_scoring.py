"""Reading answers, the metrics and their intervals, and `mtqa score`."""

import csv
import io
import json
import random

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats

import mtqa
from mtqa.metrics import grouped
from mtqa.questions.answers import read_answer
from mtqa.questions.matching import grade_answer
from mtqa.schemas.benchmark import Item
from tests.support.requests import sent

WORDS = ("faster", "slowing", "slowed", "drums", "while", "bright,", "is", "has", "piano", "3.5", "é")


def item(kind, answer="yes", one="rock_Go", another="rock_Go_On"):
    return Item(item_id="i", pair_id="p", track_a=one, track_b=another, type=kind, question="?", answer=answer)


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        (["Yes.", "**YES**", "true", 'Answer: "yes"', "<think>No, wait.</think>Yes", "Yes, it has no drums."], "yes"),
        (["Yes. I cannot hear any vocals.", '{"answer": "Yes"}', "I would say yes", "The statement is true."], "yes"),
        (["no", "No, Track B is.", "No because it is slower", "The answer is no.", "False", "No\n\nIt is not."], "no"),
        (["", " ", "_", "not sure", "Not sure, maybe yes", "No idea.", "nope", "None", "yesterday", "n/a"], None),
        (["yes no", "Yes or no", "yes/no", "no/yes", "No yes", "Yes and no.", "I can't say yes.", "no vocals"], None),
        (["<ERROR: no>", "<think>Yes", "It has a true bass line."], None),
        (["No, I'm not sure.", "No, I can't listen to audio.", "I don't think the answer is yes"], None),
        (["No there isn't", "While the key is unclear, the answer is no."], "no"),
    ],
)
def test_a_yes_or_no_is_read_fairly(replies, answer):
    assert {reply: read_answer(item("yes_no"), reply) for reply in replies} == dict.fromkeys(replies, answer)


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        (["Track A", "track1", "A", "(a)", "1.", "The first one.", "Audio 1", "rock_Go", "`ROCK_GO.wav`"], "Track A"),
        (["Track A is a faster song.", "Answer: A", r"rock\_Go", "Track rock_Go", r"\boxed{A}"], "Track A"),
        (["**Track B**", "The answer is track 2", "B.", "the second track", "rock_Go_On", "_Track B_"], "Track B"),
        (["Track B, which gives the track a driving feel.", "After listening to both tracks, Track B."], "Track B"),
        (["I choose B", "B is faster", "Answer: Track B\nExplanation: Track A is the slow one."], "Track B"),
        (["Track A (the 30-second clip)", "Track A, in B minor", "Track A, an R&B song"], "Track A"),
        (["Track A or maybe B", "Track A, B", "Track A is not the faster one.", "Answer: Track A\nTrack B"], None),
        (["Track A and Track B", "Tracks A and B", "Track A or B", "A B", "1, 2", "rock_Go rock_Go_On"], None),
        (["Track A is faster than Track B", "Both", "Neither track 1 nor the other", "Not Track A"], None),
        (["rock", "Go", "rock_", "Track", "_", "", "not sure", "<ERROR: rock_Go>", "A slow song", "track 12"], None),
    ],
)
def test_a_track_is_read_fairly(replies, answer):
    assert {reply: read_answer(item("short_answer"), reply) for reply in replies} == dict.fromkeys(replies, answer)


@given(st.lists(st.sampled_from(["yes", "no", "Track A", "B", "rock_Go", "_On", " ", ", ", "_", "not ", "2"])))
def test_no_reply_is_right_under_both_answers(parts):
    for kind, golds in (("yes_no", ("Yes", "no")), ("short_answer", ("rock_Go", "rock_Go_On"))):
        assert sum(grade_answer(item(kind, gold), "".join(parts))[1]["fair"] for gold in golds) <= 1


@pytest.fixture
def predictions(tmp_path):
    """Writes what `say(record)` answers to 400 pairs' questions."""

    def write(say, name="model", pairs=400):
        chance, records = random.Random(0), []
        for number in range(pairs):
            one, another = f"rnb_{number}Days", f"electronic_Crawl{number}"
            golds = {
                "yes_no": ["yes", "no"][number % 2],
                "short_answer": chance.choice([one, another]),
                "sentence": f"{one} {' '.join(chance.choices(WORDS, k=8))} {another}.",
            }
            asked = {"pair_id": None, "audio1": one, "audio2": another, "question": f"Which is it, {one} or {another}?"}
            records += [asked | {"qa_type": kind, "gold_answer": gold} for kind, gold in golds.items()]
        (file := tmp_path / f"{name}.json").write_text(json.dumps([r | {"prediction": say(r)} for r in records]))
        return file

    return write


def accuracies(file, matching="fair"):
    found = mtqa.score(file, matching=matching)
    return found.yes_no_accuracy, found.short_answer_accuracy


@pytest.mark.parametrize(
    ("say", "official"),
    [
        (lambda record: f"{record['audio1']} and {record['audio2']}", (0, 1)),
        (lambda record: "_", (0, 1)),
        (lambda record: "not sure", (0.5, 0)),
        (lambda record: None, (0, 0)),
        (lambda record: "<ERROR: timed out>", (0, 0)),
    ],
    ids=["both tracks", "an underscore", "not sure", "nothing", "an error"],
)
def test_gaming_scores_nothing_by_default_and_what_the_papers_runner_gives_on_request(predictions, say, official):
    file = predictions(say, pairs=20)
    assert (accuracies(file), accuracies(file, "exact"), accuracies(file, "official")) == ((0, 0), (0, 0), official)
    found = mtqa.score(file)
    assert found.unreadable == {"yes_no": 20, "short_answer": 20}
    assert any("--matching official" in warning for warning in found.warnings) == any(official)


def test_gold_answers_score_everything_and_random_ones_half(predictions, workspace):
    gold = predictions(lambda record: record["gold_answer"])
    assert [accuracies(gold, matching) for matching in ("fair", "exact", "official")] == [(1, 1)] * 3
    found = json.loads(workspace.cli("score", gold, "--json").stdout)
    assert list(found)[:4] == ["counts", "yes_no_accuracy", "short_answer_accuracy", "sentence"]
    assert found["sentence"] == pytest.approx(dict.fromkeys(["bleu", "rouge1", "rouge2", "rougeL"], 100))
    assert not workspace.root.exists()

    chance = random.Random(1)
    guessed = predictions(lambda r: chance.choice(["Yes.", "No."] if r["qa_type"] == "yes_no" else ["A", "track 2"]))
    assert (accuracies(guessed), accuracies(guessed, "exact")) == (pytest.approx((0.5, 0.5), abs=0.06), (0, 0))


def test_bleu_and_rouge_are_the_libraries_own(predictions):
    chance = random.Random(2)
    file = predictions(lambda record: " ".join(chance.choices(WORDS, k=chance.randrange(12))), pairs=150)
    golds, texts = zip(*((r["gold_answer"], r["prediction"]) for r in json.loads(file.read_text())[2::3]), strict=True)
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)
    rouges = list(map(scorer.score, golds, texts))
    expected = {name: 100 * np.mean([found[name].fmeasure for found in rouges]) for name in rouges[0]}

    found = mtqa.score(file)
    assert found.sentence == pytest.approx(expected | {"bleu": sacrebleu.corpus_bleu(texts, [golds]).score}, abs=1e-6)
    assert 0 < found.figures["bleu"].low < found.sentence["bleu"] < found.figures["bleu"].high


def test_an_interval_takes_a_pairs_questions_as_one_group():
    singles = [(str(number), number % 10 < 7) for number in range(200)]
    one, twice = grouped.accuracy(singles), grouped.accuracy(singles * 2)
    assert (one.low, one.high) == pytest.approx(stats.binomtest(140, 200).proportion_ci(method="wilson"), abs=1e-3)
    assert (twice.low, twice.high, twice.questions) == (one.low, one.high, 400)
    apart = grouped.accuracy([*singles, *((str(number), number // 20 < 7) for number in range(200))])
    assert apart.high - apart.low == pytest.approx((one.high - one.low) / 2**0.5, rel=0.02)

    values = np.random.default_rng(0).normal(size=30)
    mean = grouped.mean((str(number), value) for number, value in enumerate(values))
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize(("wins", "losses"), [(14, 6), (5, 5), (540, 470)])
def test_the_paired_test_is_mcnemars_on_single_questions_and_gains_nothing_from_copies(wins, losses):
    gaps = list(enumerate([1] * wins + [-1] * losses + [0] * 50))
    assert grouped.p_value(gaps) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, abs=0.01)
    assert grouped.p_value(gaps * 3) == pytest.approx(grouped.p_value(gaps))


def test_judges_score_sentences_and_a_failed_call_is_no_score(predictions, workspace, server):
    def judge(call):
        answer = sent(call)["answer"]
        if call.body["model"] == "gpt-6-luna" and answer.endswith("0."):
            return call.fails(400, "context_length_exceeded")
        score, kind = (2, "comparative_collapse") if answer.endswith(("1.", "2.")) else (4, "granularity_mismatch")
        call.reply |= {
            "correctness": score,
            "comparative_validity": score,
            "reasoning_quality": score,
            "error_kind": kind,
        }
        return None

    server.script = judge
    file = predictions(lambda r: "" if r["audio1"] == "rnb_9Days" else f"{r['audio1']} is {r['audio1'][4]}.", pairs=10)
    how = {"workspace": workspace.root, "judge": ["gpt-5.1", "gpt-6-luna"], "quiet": True}
    assert (mtqa.score(file, dry_run=True, **how).estimate.calls, server.take_counts()) == (18, {})
    found = mtqa.score(file, **how)

    first, second = found.figures["judge gpt-5.1"], found.figures["judge gpt-6-luna"]
    assert (first.value, first.questions) == (pytest.approx((2 * 2 + 7 * 4 + 1) / 10), 10)  # silence scores 1
    assert (second.value, second.questions) == (pytest.approx((2 * 2 + 6 * 4 + 1) / 9), 9)
    assert (found.judge["correctness_mean"], found.judge["n_scored"]) == (pytest.approx(3.3), 10)
    assert found.error_kinds["gpt-5.1"] == {"comparative_collapse": 2, "none": 1}
    assert "since gpt-6-luna's call failed: 1" in " ".join(found.warnings)
    assert not [call for call in server.calls if "rnb" in json.dumps(call.body)]
    assert (server.take_counts(), mtqa.score(file, **how).calls, server.take_counts()) == (
        {"grade": 18},
        0,
        {"grade": 1},
    )


def test_files_make_a_leaderboard_in_each_form_and_a_name_stays_text(predictions, workspace):
    good = predictions(lambda record: record["gold_answer"], "=[bold]a|b", pairs=30)
    bad = predictions(lambda record: "yes", "lazy", pairs=20)
    [board] = mtqa.leaderboard([bad, good]).leaderboards
    [difference] = board.differences
    assert (difference.one, difference.figure.value, difference.figure.questions) == (good.stem, 0.75, 40)
    assert difference.p_value < 0.001

    assert "=[bold]a|b" in workspace.cli("leaderboard", bad, good).stdout
    assert (
        "| =\\[bold\\]a\\|b |  | 30 | 100.0 (" in workspace.cli("leaderboard", bad, good, "--format", "markdown").stdout
    )
    rows = list(csv.DictReader(io.StringIO(workspace.cli("leaderboard", bad, good, "--format", "csv").stdout)))
    assert [(row["model"], float(row["yes_no"])) for row in rows] == [("'=[bold]a|b", 1), ("lazy", 0.5)]
    compared = workspace.cli("leaderboard", bad, good, "--compare", "lazy", good.stem, "--json").stdout
    assert len(json.loads(compared)["leaderboards"][0]["differences"]) == 6
    assert workspace.cli("leaderboard", bad, good, "--compare", "lazy", "absent").exit_code == 2


def test_a_benchmarks_own_file_is_not_taken_for_predictions(workspace, tmp_path):
    record = {"audio1": "a", "audio2": "b", "qa_type": "yes_no", "question": "?", "answer": "yes"}
    (file := tmp_path / "multi_qa.json").write_text(json.dumps([record]))
    result = workspace.cli("score", file)
    assert (result.exit_code, f"{file}, item 1: it has no prediction" in result.stderr) == (2, True)
