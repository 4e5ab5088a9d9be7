"""`mtqa evaluate`, on both paths."""

import json
import re
import shutil
import sys

import httpx
import pytest

import mtqa
from mtqa.errors import BudgetError, InputError, StoppedError
from mtqa.schemas.benchmark import Item
from tests.support.music import tone, write_wav
from tests.support.requests import pitch_and_seconds, sent
from tests.support.workspaces import Place, bill

pytestmark = pytest.mark.slow

AUDIO = "openai:gpt-audio-1.5"
ADAPTERS = {
    "__init__.py": "",
    "base.py": "class Base:\n    def caption(self, audio_path):\n        raise NotImplementedError\n",
    "mine.py": """
import os
from pathlib import Path

from tests.support.music import pitch

from .base import Base


class Mine(Base):
    max_seconds = 2

    def __init__(self):
        print("Loading.")

    def predict_multi(self, audio1_path, audio2_path, question, qa_type):
        with open(os.environ["CALL_LOG"], "a") as log:
            print(Path(audio1_path).name, Path(audio2_path).name, qa_type, question, file=log)
        if os.environ.get("FAIL_ON", "?!") in question:
            raise ValueError("out of tune")
        return Path(max(audio1_path, audio2_path, key=pitch)).stem


class Describer(Base):
    def caption(self, audio_path):
        return f"{pitch(audio_path)} Hz"
""",
}


@pytest.fixture
def published(tmp_path):
    """In the paper's layout: five pairs of tones, asked which is higher. `pop_T1` lasts 5 s."""
    names = [f"pop_T{number}" for number in range(6)]
    for number, name in enumerate(names):
        write_wav(tmp_path / "data" / "audio" / f"{name}.wav", tone(10 * number, 5 if number == 1 else 2))
    records = []
    for number in range(5):
        one, another = names[number : number + 2][:: (-1) ** number]
        asked = [
            ("yes_no", f"Is {one} higher than {another}?", "yes" if one > another else "no"),
            ("short_answer", f"Which is higher, {one} or {another}?", max(one, another)),
            ("sentence", "Compare their pitch.", f"{max(one, another)} is higher than {min(one, another)}."),
        ]
        questions = [{"type": kind, "question": question, "answer": answer} for kind, question, answer in asked]
        records.append({"audio1": one, "audio2": another, "qa_pairs": questions})
    (file := tmp_path / "data" / "questions" / "multi_qa.json").parent.mkdir()
    file.write_text(json.dumps(records))
    return file


@pytest.fixture
def evaluate(workspace):
    def run(file=None, **options):
        found = mtqa.evaluate(file, workspace=workspace.root, quiet=True, **options)
        return found, {score.name: score for board in found.leaderboards for score in board.scores}

    return run


@pytest.fixture
def adapters(tmp_path, monkeypatch):
    """A package like the official runner's, in the current folder. Gives what reads the log of its calls."""
    for name, text in ADAPTERS.items():
        (tmp_path / "adapters").mkdir(exist_ok=True)
        (tmp_path / "adapters" / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CALL_LOG", str(log := tmp_path / "calls.txt"))
    log.touch()
    yield lambda: log.read_text().splitlines()
    for name in [name for name in sys.modules if name.startswith("adapters")]:
        del sys.modules[name]


def heard(call):
    """Each clip's label, pitch and seconds; and the question."""
    _, *parts, question = call.body["messages"][0]["content"]
    clips = zip(parts[::2], parts[1::2], strict=True)
    return [(label["text"], *pitch_and_seconds(clip)) for label, clip in clips], question["text"]


def listen(call):
    if call.stage == "answer":
        clips, question = heard(call)
        higher = re.search(r"\((.*)\)", max(clips, key=lambda clip: clip[1])[0])[1]
        call.reply = f"**{higher}**" if question.startswith("Which") else str(question.startswith(f"Is {higher}"))


def test_after_the_demo_one_command_prints_a_leaderboard_of_the_baselines(demo, tmp_path):
    place = Place(shutil.copytree(demo.root, tmp_path / "demo"))
    printed = place.cli("evaluate").stdout
    assert re.search(r"measured +baseline +31 +100.0 +100.0.*majority +baseline.*random +baseline", printed, re.S)
    assert place.sql("SELECT count(*), avg(is_right::INT) FROM predictions WHERE model = 'measured'") == [(93, 1)]
    assert mtqa.status(place.root).current.run_id == 1

    [board] = mtqa.leaderboard(workspace=place.root).leaderboards
    file = place.root / "predictions" / "the-dataset" / "random.json"
    assert mtqa.score(file).figures == board.scores[2].figures
    mtqa.override(
        place.column("SELECT pair_id FROM benchmark")[0], "drop", by="synthetic", note=".", workspace=place.root
    )
    with mtqa.audit_page(place.root, port=0) as page, httpx.Client(base_url=page.url, trust_env=False) as client:
        html = client.get("/leaderboard?matching=exact").text
    assert (html.count('class="interval"'), html.count('<td class="whole-line">30<')) == (12, 3)


def test_the_server_gets_two_different_clips_in_the_right_order(published, evaluate, server):
    server.script = listen
    planned, _ = evaluate(published, model=AUDIO, controls=True, dry_run=True)
    assert (planned.estimate.calls, planned.leaderboards, server.take_counts()) == (35, [], {})
    found, scores = evaluate(published, model=AUDIO, controls=True)

    expected = [(r["audio1"], r["audio2"]) for r in json.loads(published.read_text())]
    orders = []
    for clips, _ in map(heard, server.calls):
        sides, names = zip(*(re.fullmatch(r"(.*) \((.*)\):", label).groups() for label, *_ in clips), strict=True)
        assert sides == ("Track A", "Track B")
        assert [clip[1] for clip in clips] in ([110 + 130 * int(name[-1]) for name in names], [0, 0])
        orders.append(names if clips[0][1] else None)
    assert (sorted(orders[:15]), orders[15:25]) == (sorted(expected * 3), [None] * 10)
    assert sorted(orders[25:]) == sorted([pair[::-1] for pair in expected] * 2)

    score = scores["gpt-audio-1.5"]
    assert (score.path, score.figures["closed"].value, score.heard, found.calls) == ("Multi", 1, 1, 35)
    controls = {name: figure.value for name, figure in score.controls.items()}
    assert controls == {"no_audio": 0.4, "listening": 0.6, "swapped": 1, "consistent": 1}
    server.stop()
    assert evaluate(published, model=AUDIO, controls=True)[1] == scores


def test_a_model_that_always_says_the_first_track_is_not_consistent(built, evaluate, server):
    server.script = lambda call: call.says("Track A")
    score = evaluate(model=AUDIO, controls=True, sample=6)[1]["gpt-audio-1.5"]
    assert (score.controls["consistent"].value, score.unreadable) == (0, {"yes_no": 6, "short_answer": 0})
    assert score.controls["swapped"].value + score.figures["closed"].value == pytest.approx(0.5)
    assert not [call for call in server.calls if "song" in json.dumps(heard(call))]


@pytest.mark.parametrize("question", ["Is Audio 1 faster?", "Is the former faster?", "Is A faster than Track B?"])
def test_a_question_that_goes_by_place_is_not_swapped(question):
    item = Item(item_id="", pair_id="", track_a="x", track_b="y", type="yes_no", question=question, answer="no")
    assert item.turned() is None


def test_the_start_of_a_reply_that_was_cut_off_is_its_answer(published, evaluate, server):
    server.script = lambda call: call.says("Yes. It is higher because", finish_reason="length")
    found, scores = evaluate(published, model=AUDIO, sample=1)
    assert (found.calls, scores["gpt-audio-1.5"].unreadable["yes_no"]) == (3, 0)


def test_nothing_is_cropped_silently_and_only_cropped_tracks_are_paid_again(published, evaluate, server, workspace):
    evaluate(published, model=AUDIO)
    server.calls.clear()
    found, scores = evaluate(published, model=AUDIO, max_seconds=3)
    assert {seconds for call in server.calls for *_, seconds in heard(call)[0]} == {2, 3}
    assert (found.calls, scores["gpt-audio-1.5, 3 s"].cropped, scores["gpt-audio-1.5"].cropped) == (6, 1, 0)
    assert "heard only the start of 1 of 6 tracks: 87%" in workspace.cli("score", found.files[0]).stdout


def test_an_evaluation_keeps_to_its_budget_resumes_and_grows_without_paying_twice(built, evaluate, server):
    how = {"model": "library", "comparator": "gpt-5.1", "judge": "gpt-6.1-terra"}
    with pytest.raises(BudgetError):
        evaluate(budget=0.09, **how)
    assert 0 < bill(server.billed) <= 0.09
    assert evaluate(sample=4, **how)[1]["library + gpt-5.1"].pairs == 4
    score = evaluate(**how)[1]["library + gpt-5.1"]
    assert (score.path, score.figures["judge gpt-6.1-terra"].questions) == ("Cap", score.pairs)
    assert len({json.dumps(call.body) for call in server.calls}) == len(server.calls)
    assert sum(used.calls for used in mtqa.status(built.root).usage) == 100 + len(server.calls)


def test_a_refusal_is_an_answer_and_a_failed_call_is_tried_again(published, evaluate, server):
    def fail(call):
        question = heard(call)[1]
        return call.says(None, refusal="No.") if "Is " in question else call.fails(400) if "T0" in question else None

    server.script = fail
    found, scores = evaluate(published, model=AUDIO)
    assert (scores["gpt-audio-1.5"].failed, scores["gpt-audio-1.5"].unreadable["yes_no"], found.calls) == (1, 5, 14)
    assert sum(r["prediction"].startswith("<ERROR:") for r in json.loads(found.files[0].read_text())) == 1
    server.script = None
    assert evaluate(published, model=AUDIO)[0].calls == 1


def test_the_cap_path_captions_each_track_once_and_shares_a_builds_captions(
    published, evaluate, server, workspace, profile
):
    how = {"model": AUDIO, "comparator": "gpt-6-luna"}
    assert evaluate(published, dry_run=True, **how)[0].estimate.calls == 6 + 15
    evaluate(published, **how)
    assert server.take_counts() == {"caption": 6, "comparator": 15}
    captions = {(side["name"], side["caption"]) for c in server.calls[6:] for side in list(sent(c).values())[:2]}
    pitches = {call.reply: pitch_and_seconds(call.body["messages"][0]["content"][1])[0] for call in server.calls[:6]}
    assert captions == {(f"pop_T{(hertz - 110) // 130}", caption) for caption, hertz in pitches.items()}

    write_wav(published.parents[1] / "audio" / "new.wav", tone(99))
    workspace.build(
        published.parents[1] / "audio", profile=profile('[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"')
    )
    assert server.take_counts()["caption"] == 1  # of the two that are long enough to build on


def test_a_class_for_the_official_runner_works_unchanged(
    published, workspace, evaluate, adapters, monkeypatch, tmp_path
):
    monkeypatch.setenv("FAIL_ON", "Is pop_T0")
    result = workspace.cli("evaluate", published, "--model", "adapters.mine:Mine", "--json")
    found = json.loads(result.stdout)
    [score] = found["leaderboards"][0]["scores"]
    assert (score["short_answer_accuracy"], score["failed"], score["cropped"]) == (1, 1, 1)
    assert re.search(r"mine\.py, line \d+\. ValueError: out of tune", found["problems"][0]["message"])
    assert "pop_T2.wav pop_T1.wav yes_no Is pop_T2 higher than pop_T1?" in adapters()

    monkeypatch.delenv("FAIL_ON")
    assert (evaluate(published, model="adapters.mine:Mine")[0].calls, len(adapters())) == (1, 16)
    with (tmp_path / "adapters" / "base.py").open("a") as source:
        source.write("CHANGED = True\n")
    monkeypatch.setenv("FAIL_ON", "")
    with pytest.raises(StoppedError, match="failed 8 times in a row"):
        evaluate(published, model="adapters.mine:Mine")


def test_a_class_gets_our_dataset_as_the_official_export_has_it(mixed, adapters, tmp_path):
    place = Place(shutil.copytree(mixed.root, tmp_path / "copy"))
    mtqa.evaluate(workspace=place.root, model="adapters.mine:Mine", quiet=True)
    folder = mtqa.export_dataset(tmp_path / "official", workspace=place.root, format="official")
    files = {file.stem: file.name for file in (folder / "audio").iterdir()}
    assert sorted(adapters()) == sorted(
        f"{files[record['audio1']]} {files[record['audio2']]} {asked['type']} {asked['question']}"
        for record in json.loads((folder / "questions" / "multi_qa.json").read_text())
        for asked in record["qa_pairs"]
    )
    chosen = place.sql(
        "SELECT track_a, track_b, chosen FROM predictions JOIN pairs USING (pair_id) WHERE type = 'short_answer'"
    )
    assert [side == "Track A" for *_, side in chosen] == [mixed.pitches[a] > mixed.pitches[b] for a, b, _ in chosen]


def test_a_class_captions_for_the_cap_path(published, evaluate, adapters, server):
    evaluate(published, model="adapters.mine:Describer", comparator="gpt-6-luna", sample=1)
    for side in list(sent(server.calls[0]).values())[:2]:
        assert side["caption"] == f"{110 + 130 * int(side['name'][-1])} Hz"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "adapters.mine:Describer"}, "add --comparator"),
        ({"model": "adapters.mine:Mine", "comparator": "gpt-6-luna"}, r"no working caption\(\)"),
        ({"model": "adapters.absent:Mine"}, "No module named 'adapters.absent'"),
        ({"model": "flamingo"}, "Add --comparator"),
        ({"model": "absent.toml"}, r"absent\.toml: cannot be read"),
        ({"model": AUDIO, "audio_dir": "adapters"}, "6 of its 6 tracks have no audio"),
        ({"matching": "loose"}, "matching"),
    ],
)
def test_a_mistake_is_named_before_any_call(published, evaluate, adapters, server, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(published, **options)
    assert server.take_counts() == {}


def test_a_pair_without_its_audio_is_left_out_and_guessing_needs_none(published, evaluate, server):
    (published.parents[1] / "audio" / "pop_T0.wav").write_bytes(b"damaged")
    found, scores = evaluate(published, model=AUDIO)
    assert (scores["gpt-audio-1.5"].pairs, "pop_T0.wav" in found.problems[0].subject) == (4, True)
    shutil.rmtree(published.parents[1] / "audio")
    scores = evaluate(published)[1]
    assert {name: score.pairs for name, score in scores.items()} == {"gpt-audio-1.5": 4, "majority": 5, "random": 5}
    assert scores["majority"].by_matching["exact"] == scores["majority"].by_matching["fair"]
