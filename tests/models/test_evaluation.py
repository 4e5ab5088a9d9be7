"""Evaluation on the real Qwen2-Audio and Music Flamingo classes, and the real BERTScore."""

import json

import bert_score
import numpy as np
import pytest
import transformers

import mtqa
from mtqa.audio.decode import RATE, load
from mtqa.audio.synthesis import render
from mtqa.demo_library.pieces import PIECES
from tests.models import tiny_flamingo, tiny_qwen
from tests.support.music import write_wav
from tests.support.requests import sent

SECONDS = {"long": 45, "short": 4, "middle": 12}
QUESTIONS = {
    "yes_no": "Is Track A faster than Track B? <|AUDIO|>",
    "short_answer": "Which?",
    "sentence": "Compare them.",
}


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    for piece, (name, seconds) in zip(PIECES, SECONDS.items(), strict=False):
        write_wav(folder / "audio" / f"{name}.wav", np.resize(render(piece), seconds * RATE))
    records = [
        {"audio1": one, "audio2": another, "qa_type": kind, "question": question, "answer": "no"}
        for one, another in (("long", "short"), ("short", "middle"))
        for kind, question in QUESTIONS.items()
    ]
    (file := folder / "multi_qa.json").write_text(json.dumps(records))
    tiny_qwen.save(folder / "qwen")
    for size in (1, 4):
        (folder / f"by{size}.toml").write_text(
            f'maker = "qwen2-audio"\nmodel = "./qwen"\nmax_new_tokens = 12\nbatch_size = {size}'
        )
    return file


def said(found):
    return [record["prediction"] for record in json.loads(found.files[0].read_text())]


def test_qwen_hears_both_clips_in_order_and_its_cut_is_recorded(benchmark, tmp_path, monkeypatch):
    given, process = [], transformers.Qwen2AudioProcessor.__call__
    monkeypatch.setattr(
        transformers.Qwen2AudioProcessor,
        "__call__",
        lambda self, **inputs: given.append(inputs) or process(self, **inputs),
    )
    how = {"model": benchmark.with_name("by1.toml"), "workspace": tmp_path / "one", "controls": True}
    found = mtqa.evaluate(benchmark, **how)

    tracks = {name: load(benchmark.parent / "audio" / f"{name}.wav")[: 30 * RATE] for name in SECONDS}
    orders = [
        tuple(next(name for name, own in tracks.items() if np.array_equal(own, clip)) for clip in inputs["audio"])
        for inputs in given[:6] + given[-4:]
    ]
    assert sorted(orders[:6]) == [("long", "short")] * 3 + [("short", "middle")] * 3
    assert sorted(orders[6:]) == [("middle", "short")] * 2 + [("short", "long")] * 2
    [score] = found.leaderboards[0].scores
    assert (score.cropped, score.heard, score.failed) == (1, pytest.approx(46 / 61), 0)
    assert said(found)[1] != said(found)[4]  # the same words, about other audio

    given.clear()
    assert (said(mtqa.evaluate(benchmark, **how)), given) == (said(found), [])
    batched = mtqa.evaluate(benchmark, model=benchmark.with_name("by4.toml"), workspace=tmp_path / "four")
    assert (said(batched), [len(inputs["audio"]) for inputs in given]) == (said(found), [8, 4])


@pytest.mark.parametrize("maker", ["qwen2-audio", "flamingo"])
def test_a_local_model_captions_for_the_cap_path(benchmark, workspace, server, tmp_path, maker):
    checkpoint = tiny_flamingo.save(tmp_path / "flamingo") if maker == "flamingo" else benchmark.with_name("qwen")
    (own := tmp_path / "own.toml").write_text(f'maker = "{maker}"\nmodel = "{checkpoint}"\nmax_new_tokens = 12')
    [score] = mtqa.evaluate(benchmark, model=own, comparator="gpt-5.1", workspace=workspace.root).leaderboards[0].scores
    assert (score.path, score.cropped, server.take_counts()) == ("Cap", maker != "flamingo", {"comparator": 6})
    assert len({sent(call)[side]["caption"] for call in server.calls for side in ("track_a", "track_b")}) == 3


def test_bertscore_is_the_packages_own_and_an_empty_answer_gets_nothing(tmp_path):
    golds = ["Track A is faster and brighter than Track B.", "Track B has a piano, while Track A has drums.", "Both."]
    texts = ["The first track is quicker.", "Track B features piano; Track A has percussion.", ""]
    asked = {"audio1": "a", "audio2": "b", "qa_type": "sentence", "question": "Compare them."}
    records = [asked | {"pair_id": g, "gold_answer": g, "prediction": t} for g, t in zip(golds, texts, strict=True)]
    (file := tmp_path / "predictions.json").write_text(json.dumps(records))

    found = mtqa.score(file, bertscore_model="FacebookAI/roberta-base")
    expected = bert_score.score(texts[:2], golds[:2], model_type="FacebookAI/roberta-base", num_layers=10)[2].sum() / 3
    assert found.sentence["bertscore_f1"] == pytest.approx(float(expected), abs=1e-4)
    assert "not the paper's roberta-large" in found.notes[0]
